//! PyTorch's CPU tensors, standing in for those on a GPU.
//!
//! Kernels use a tensor's storage in place. PyTorch's own operations run on the host at once, where on a GPU they
//! would take their turn in a stream. So every command is complete before its call returns, but that wait orders
//! nothing for the checker, which therefore still finds races between streams.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use atomscope_runtime::{Address, Declaration, Device, Grain, is_forked};

use super::with_callers;
use crate::common::handles::{Handle, fresh};
use crate::common::refusal::{refuse, refuse_on_panic};
use crate::common::{Result, context, lock};

static ARE_IN_USE: AtomicBool = AtomicBool::new(false);
/// Each storage's length and number, by its address.
static OFFERED: Mutex<BTreeMap<Address, (usize, Handle)>> = Mutex::new(BTreeMap::new());

pub fn are_in_use() -> bool {
    ARE_IN_USE.load(Relaxed)
}

/// # Safety
/// The range is writable memory, aligned to 4 bytes.
unsafe fn words<'a>(address: Address, bytes: usize) -> &'a mut [u32] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(address as *mut u32, bytes / size_of::<u32>()) }
}

/// Fills a storage that `torch.empty` has made, so that what PyTorch then writes can be told from the rest.
///
/// # Safety
/// As for [`words`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __atomscope_python_mark_empty(address: Address, bytes: usize) {
    if checked_device().is_some() {
        // SAFETY: the caller's promise.
        unsafe { words(address, bytes) }.fill(Declaration::UNWRITTEN_WORD);
    }
}

/// Lets kernels use a storage. Returns the number by which to withdraw it.
///
/// # Safety
/// No kernel uses the storage after it has been freed.
#[unsafe(no_mangle)]
unsafe extern "C" fn __atomscope_python_offer_tensor(address: Address, bytes: usize) -> Handle {
    ARE_IN_USE.store(true, Relaxed);
    let offer = || -> Result<Handle> {
        let (device, mut offered) = (&context::current()?.device, lock(&OFFERED));
        // Live storages never overlap, so any that is in the way has been freed or moved unseen.
        let earlier = offered
            .range(..address + bytes)
            .rev()
            .take_while(|(start, (length, _))| *start + length > address);
        for start in Vec::from_iter(earlier.map(|(&start, _)| start)) {
            offered.remove(&start);
            _ = device.unregister(start);
        }
        // SAFETY: the caller's promise.
        unsafe { device.register(address, bytes, Grain::Coarse) }?;
        device.declare(address, bytes, Declaration::Tensor);
        Ok(offered.entry(address).or_insert((bytes, fresh())).1)
    };
    // In a forked child there is no device, and any launch will say so.
    let offer = || if is_forked() { Ok(0) } else { offer() };
    with_callers(|| refuse_on_panic("a tensor's registration", offer)).unwrap_or_else(|_| {
        refuse("a tensor whose storage overlaps other registered memory is not supported")
    })
}

#[unsafe(no_mangle)]
extern "C" fn __atomscope_python_withdraw_tensor(address: Address, number: Handle) {
    let Some(context) = context::Context::started().filter(|_| !is_forked()) else { return };
    let mut offered = lock(&OFFERED);
    if offered.get(&address).is_some_and(|&(_, latest)| latest == number) {
        offered.remove(&address);
        // A reset of the device may have come first.
        _ = context.current().device.unregister(address);
    }
}

/// Tells the checker which parts of a marked storage are still unwritten, as a kernel is first about to get it.
///
/// # Safety
/// As for [`words`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __atomscope_python_declare_unwritten(address: Address, bytes: usize) {
    let Some(device) = checked_device() else { return };
    let is_unwritten = |word: &u32| *word == Declaration::UNWRITTEN_WORD;
    // SAFETY: the caller's promise.
    let words = unsafe { words(address, bytes) };
    for run in words.chunk_by(|left, right| is_unwritten(left) == is_unwritten(right)) {
        if is_unwritten(&run[0]) {
            device.declare(run.as_ptr().addr(), size_of_val(run), Declaration::Unwritten);
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn __atomscope_python_declare_address_known(address: Address, bytes: usize) {
    if let Some(device) = checked_device() {
        device.declare(address, bytes, Declaration::AddressKnown);
    }
}

fn checked_device() -> Option<&'static Device> {
    context::current().ok().map(|slot| &slot.device).filter(|device| device.is_checked() && !is_forked())
}
