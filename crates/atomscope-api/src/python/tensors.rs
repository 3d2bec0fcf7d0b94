//! PyTorch's CPU tensors, standing in for those on a GPU.
//!
//! Kernels use a tensor's storage in place. PyTorch's own operations run on the host at once, where on a GPU they
//! would take their turn in a stream. So every command is complete before its call returns, but that wait orders
//! nothing for the checker, which therefore still finds races between streams.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use atomscope_runtime::{Address, Declaration, Grain};

use super::with_callers;
use crate::common::refusal::{refuse, refuse_on_panic};
use crate::common::{Result, context};

static ARE_IN_USE: AtomicBool = AtomicBool::new(false);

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
    if context::current().is_ok_and(|slot| slot.device.is_checked()) {
        // SAFETY: the caller's promise.
        unsafe { words(address, bytes) }.fill(Declaration::UNWRITTEN_WORD);
    }
}

/// Lets kernels use a storage.
///
/// # Safety
/// The storage lives until it is withdrawn. If it `was_empty`, it has been marked.
#[unsafe(no_mangle)]
unsafe extern "C" fn __atomscope_python_offer_tensor(address: Address, bytes: usize, was_empty: bool) {
    ARE_IN_USE.store(true, Relaxed);
    let offer = || -> Result {
        let device = &context::current()?.device;
        // Two storages can view one buffer.
        if device.allocation_at(address).is_some_and(|known| known.contains(address, bytes)) {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { device.register(address, bytes, Grain::Coarse) }?;
        device.declare(address, bytes, Declaration::Tensor);
        // SAFETY: only an aligned storage is marked.
        let contents =
            if was_empty && device.is_checked() { unsafe { words(address, bytes) } } else { &mut [] };
        let is_unwritten = |word: &u32| *word == Declaration::UNWRITTEN_WORD;
        for run in contents.chunk_by(|left, right| is_unwritten(left) == is_unwritten(right)) {
            if is_unwritten(&run[0]) {
                device.declare(run.as_ptr().addr(), size_of_val(run), Declaration::Unwritten);
            }
        }
        Ok(())
    };
    if with_callers(|| refuse_on_panic("a tensor's registration", offer)).is_err() {
        refuse("a tensor whose storage overlaps that of another only in part is not supported");
    }
}

#[unsafe(no_mangle)]
extern "C" fn __atomscope_python_withdraw_tensor(address: Address) {
    if let Some(context) = context::Context::started().filter(|_| !atomscope_runtime::is_forked()) {
        // It fails only for a storage that lay within another.
        _ = context.current().device.unregister(address);
    }
}
