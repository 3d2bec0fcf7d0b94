//! The entry points that checked code calls in a screen.

use std::ffi::c_char;

use atomscope_atomics::Op;
use atomscope_checker::screen::Touch;
use atomscope_image::abi::{CheckHooks, CopyStep, Group, Hooks, Loaded, Modes, OffsetWidth, Use};
use atomscope_image::ascend::EncodedEvent;
use atomscope_image::asynchronous::AsyncCall;

use super::Doubt;
use super::arithmetic::prefetch;
use super::atomics::AtomicCall;
use super::bindings::Binding;
use super::job::Deed;
use super::quick::Quick;
use super::worker::Worker;
use crate::Address;
use crate::cpu::checked::homes::{BasedAccess, Homes, Verdict};
use crate::cpu::checked::memory::raw::{read_bits, write_bits};
use crate::cpu::checked::scatters::overwrites_element;
use crate::cpu::group::{self, Header};

/// The marks of an allocation this small stay in the processor's cache.
const CACHED_BYTES: usize = 64 << 10;

pub static HOOKS: Hooks =
    Hooks { print, trap, overflow, allocate, free, suspend: group::suspend, core, asynchronous };

pub static CHECK_HOOKS: CheckHooks = CheckHooks {
    load: [
        [load::<1, false>, load::<2, false>, load::<4, false>, load::<8, false>],
        [load::<1, true>, load::<2, true>, load::<4, true>, load::<8, true>],
    ],
    store: [
        [store::<1, false>, store::<2, false>, store::<4, false>, store::<8, false>],
        [store::<1, true>, store::<2, true>, store::<4, true>, store::<8, true>],
    ],
    word_atomic: [word_in_full, word_in_full, word_cas, word_count],
    copy,
    fill,
    atomic,
    fence,
    copy_step,
    dependence,
    out_of_object,
    leaves_base,
    uninitialized_use,
    uninitialized_operand,
    peek,
    expect,
    scatter,
};

/// # Safety
/// Checked code has passed its group, and is waiting for the hook.
#[inline(always)]
unsafe fn worker_of<'a>(group: *const Group) -> &'a mut Worker<'a> {
    // SAFETY: the group's header points to its worker, which nothing else borrows while a work-item runs.
    unsafe { &mut *(*group.cast::<Header>()).engine.cast::<Worker>() }
}

/// # Safety
/// The bytes are valid.
#[inline(always)]
unsafe fn loaded(address: Address, bytes: usize) -> Loaded {
    // SAFETY: the caller vouches for them.
    Loaded { bits: unsafe { read_bits(address, bytes) }, flag: 0 }
}

/// From the arguments of [`CheckHooks::word_atomic`].
#[inline(always)]
fn word_call(item: u32, site: u32, address: *mut u8, values: u64, modes: Modes) -> AtomicCall {
    let (operand, expected) = (values & u64::from(u32::MAX), values >> u32::BITS);
    AtomicCall { item, site, address: address as Address, bytes: size_of::<u32>(), operand, expected, modes }
}

/// Defines hooks for what a screen leaves to the serial checker.
macro_rules! doubting_hooks {
    ($($doubt:expr => $(fn $name:ident($($type:ty),*) $(-> $result:ty)?),+;)*) => {$($(
        unsafe extern "C" fn $name(group: *const Group $(, _: $type)*) $(-> $result)? {
            // SAFETY: only checked code calls a hook.
            unsafe { worker_of(group) }.stop($doubt)
        }
    )+)*};
}

doubting_hooks! {
    Doubt::Kernel("prints") => fn print(*const c_char, *const u8) -> i32;
    Doubt::Kernel("may fail") => fn trap(u32, u32, *const c_char), fn overflow(u32, u32);
    Doubt::Kernel("uses the heap") => fn allocate(u32, u32, u64) -> *mut u8, fn free(u32, u32, *mut u8);
    Doubt::Kernel("has asynchronous copies") =>
        fn core(u32, u32, &EncodedEvent) -> u64,
        fn asynchronous(u32, u32, &AsyncCall) -> u64,
        fn copy_step(u32, u32, CopyStep, u64, u64) -> u64;
    Doubt::Kernel(Doubt::DEPENDENT_LAUNCH) => fn dependence(u32, u32, u32);
    Doubt::BAD_ACCESS => fn out_of_object(u32, u32, i64, u64);
    Doubt::UNINITIALISED => fn uninitialized_use(u32, u32, u32, Use), fn uninitialized_operand(u32, u32, *mut u8, u32);
}

/// Defines hooks that start with the group, the work-item and the site. The body gets the worker, and may call any
/// hook or touch any memory that the worker has vouched for.
macro_rules! hooks {
    ($(fn $name:ident$(<$($constant:ident: $kind:ty),*>)?($worker:ident of $group:pat, $item:pat, $site:pat $(, $argument:ident: $type:ty)*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(never)]
        unsafe extern "C" fn $name$(<$(const $constant: $kind),*>)?(group: *const Group, item: u32, site: u32 $(, $argument: $type)*) $(-> $result)? {
            // SAFETY: only checked code calls a hook. A body touches bytes only once its worker has found them valid.
            unsafe {
                let ($worker, $group, $item, $site) = (worker_of(group), group, item, site);
                $body
            }
        }
    )*};
}

/// Defines the further tries of a plain access whose site is quick at its address. Each is a function of its own, so that
/// it needs so few registers that it saves none.
macro_rules! tries {
    ($(fn $name:ident($worker:ident, $access:ident $(, $bits:ident)?) $(-> $result:ty)? { $test:expr => $then:expr, else $next:ident })*) => {$(
        #[inline(never)]
        unsafe extern "C" fn $name<const BYTES: usize>(
            worker: *mut Worker, item: u32, site: u32, address: Address, $($bits: u64,)? binding: *const Binding,
        ) $(-> $result)? {
            // SAFETY: the hook has passed its worker and the site's binding, which no quick access changes. The bytes are
            // touched only once the worker has found them valid.
            unsafe {
                let ($worker, $access) = (&mut *worker, Quick { binding: &*binding, item, address, bytes: BYTES });
                match $test {
                    Some(()) => $then,
                    None => $next::<BYTES>(worker, item, site, address, $($bits,)? binding),
                }
            }
        }
    )*};
}

tries! {
    fn load_shared(worker, access) -> Loaded {
        worker.try_in_shared(access, Touch::Read) => loaded(access.address, BYTES), else load_in_full
    }
    fn load_global(worker, access) -> Loaded {
        worker.try_in_global(access, Touch::Read) => loaded(access.address, BYTES), else load_own
    }
    fn load_own(worker, access) -> Loaded {
        worker.try_after_own_write(access, Touch::Read) => loaded(access.address, BYTES), else load_in_full
    }
    fn store_shared(worker, access, bits) {
        worker.try_in_shared(access, Touch::Write) => write_bits(access.address, BYTES, bits), else store_in_full
    }
    fn store_global(worker, access, bits) {
        worker.try_in_global(access, Touch::Write) => write_bits(access.address, BYTES, bits), else store_own
    }
    fn store_own(worker, access, bits) {
        worker.try_after_own_write(access, Touch::Write) => write_bits(access.address, BYTES, bits), else store_in_full
    }
}

/// # Safety
/// A hook has passed its worker.
#[inline(never)]
unsafe extern "C" fn load_in_full<const BYTES: usize>(
    worker: *mut Worker,
    item: u32,
    site: u32,
    address: Address,
    _: *const Binding,
) -> Loaded {
    // SAFETY: the caller vouches for the worker, and the worker for the bytes.
    unsafe {
        (*worker).require(item, site, address, BYTES as u64, Touch::Read);
        // If the compiler knew the flag, it would set it again after calls of this hook, which then were no tail calls.
        std::hint::black_box(loaded(address, BYTES))
    }
}

/// # Safety
/// As for [`load_in_full`].
#[inline(never)]
unsafe extern "C" fn store_in_full<const BYTES: usize>(
    worker: *mut Worker,
    item: u32,
    site: u32,
    address: Address,
    bits: u64,
    _: *const Binding,
) {
    // SAFETY: the caller vouches for the worker, and the worker for the bytes.
    unsafe {
        (*worker).require(item, site, address, BYTES as u64, Touch::Write);
        write_bits(address, BYTES, bits);
    }
}

// Each quick hook leaves the rest to the next in a tail call, which costs the accesses that succeed nothing.
hooks! {
    fn load<BYTES: usize, EXPECTS_SHARED: bool>(worker of _, item, site, address: *const u8) -> Loaded {
        let address = address as Address;
        let Some(binding) = worker.quick_binding(site, address).map(std::ptr::from_ref) else {
            return load_in_full::<BYTES>(worker, item, site, address, std::ptr::null());
        };
        let (access, is_shared) = (Quick { binding: &*binding, item, address, bytes: BYTES }, (*binding).is_in_shared());
        let usual = match (EXPECTS_SHARED, is_shared) {
            (true, true) => worker.try_usual_in_shared(access),
            (false, false) => worker.try_usual_in_global(access),
            _ => None,
        };
        match usual {
            Some(()) => loaded(address, BYTES),
            None if is_shared => load_shared::<BYTES>(worker, item, site, address, binding),
            None => load_global::<BYTES>(worker, item, site, address, binding),
        }
    }

    fn store<BYTES: usize, EXPECTS_SHARED: bool>(worker of _, item, site, address: *mut u8, bits: u64, origin: u32) {
        let address = address as Address;
        let binding = match worker.quick_binding(site, address).map(std::ptr::from_ref) {
            _ if origin != 0 => return worker.stop_for_uninitialised(),
            None => return store_in_full::<BYTES>(worker, item, site, address, bits, std::ptr::null()),
            Some(binding) => binding,
        };
        let (access, is_shared) = (Quick { binding: &*binding, item, address, bytes: BYTES }, (*binding).is_in_shared());
        let usual = match (EXPECTS_SHARED, is_shared) {
            (true, true) => worker.try_first_write_in_shared(access),
            (false, false) => worker.try_first_write_in_global(access),
            _ => None,
        };
        match usual {
            Some(()) => write_bits(address, BYTES, bits),
            None if is_shared => store_shared::<BYTES>(worker, item, site, address, bits, binding),
            None => store_global::<BYTES>(worker, item, site, address, bits, binding),
        }
    }

    fn copy(worker of _, item, site, store_site: u32, to: *mut u8, from: *const u8, bytes: u64) {
        if bytes > 0 {
            worker.require(item, site, from as Address, bytes, Touch::Read);
            worker.require(item, store_site, to as Address, bytes, Touch::Write);
            to.copy_from(from, bytes as usize);
        }
    }

    fn fill(worker of _, item, site, to: *mut u8, byte: u32, bytes: u64) {
        if bytes > 0 {
            worker.require(item, site, to as Address, bytes, Touch::Write);
            to.write_bytes(byte as u8, bytes as usize);
        }
    }

    fn word_count(worker of group, item, site, address: *mut u8, values: u64, modes: Modes) -> Loaded {
        match worker.try_count(&word_call(item, site, address, values, modes)) {
            Some(loaded) => loaded,
            None if !worker.may_join(site) => word_update(group, item, site, address, values, modes),
            None => word_join(group, item, site, address, values, modes),
        }
    }

    fn word_join(worker of group, item, site, address: *mut u8, values: u64, modes: Modes) -> Loaded {
        match worker.try_join(&word_call(item, site, address, values, modes)) {
            Some(loaded) => loaded,
            None => word_update(group, item, site, address, values, modes),
        }
    }

    fn word_update(worker of group, item, site, address: *mut u8, values: u64, modes: Modes) -> Loaded {
        match worker.try_atomic(&word_call(item, site, address, values, modes), None) {
            Some(loaded) => loaded,
            None => word_in_full(group, item, site, address, values, modes),
        }
    }

    fn word_cas(worker of group, item, site, address: *mut u8, values: u64, modes: Modes) -> Loaded {
        match worker.try_atomic(&word_call(item, site, address, values, modes), Some(Op::Cas)) {
            Some(loaded) => loaded,
            None => word_in_full(group, item, site, address, values, modes),
        }
    }

    fn word_in_full(worker of _, item, site, address: *mut u8, values: u64, modes: Modes) -> Loaded {
        let outcome = worker.atomic(&word_call(item, site, address, values, modes));
        worker.or_stop(outcome)
    }

    fn atomic(worker of _, item, site, address: *mut u8, values: *mut [u128; 2], modes: Modes) -> u64 {
        let [operand, expected] = values.read_unaligned().map(|value| value as u64);
        let call = |bytes| AtomicCall { item, site, address: address as Address, bytes, operand, expected, modes };
        let bytes = worker.job.view.sites[worker.site(site)].bytes as usize;
        let quick = match (bytes == 8).then(|| call(8)) {
            Some(call) => match worker.try_join(&call) {
                None => worker.try_atomic(&call, None),
                joined => joined,
            },
            None => None,
        };
        let outcome = quick.map_or_else(|| worker.atomic(&call(bytes)), Ok);
        let Loaded { bits, flag } = worker.or_stop(outcome);
        values.cast::<u128>().write_unaligned(bits.into());
        flag
    }

    fn fence(worker of _, _, _, _modes: Modes) {
        worker.or_stop(worker.job.note(Deed::Fence));
    }

    fn leaves_base(worker of group, _, site, extent: u32, base: u64, address: u64, bytes: u64, width: OffsetWidth) -> u32 {
        let (view, shared_start) = (worker.job.view, worker.shared_start);
        let shared_at = |address: Address| {
            (address.wrapping_sub(shared_start) < view.launch.dispatch.shared_bytes).then_some(shared_start)
        };
        let homes = Homes { launch: view.launch, allocations: view.allocations, shared_at: &shared_at };
        match homes.judge(BasedAccess::new(base, address, bytes, width), view.sites.parameters(worker.site(site))) {
            Verdict::Within(home) => (*group.cast_mut()).extents[extent as usize] = home,
            // That extent could hide a later fault, and then which groups this thread had run would matter.
            Verdict::BaseIsElsewhere(_) => {}
            Verdict::OutsideBuffer | Verdict::Outside(_) => worker.stop(Doubt::BAD_ACCESS),
        }
        0
    }

    fn scatter(worker of _, _, _, list: *mut u64, capacity: u64, address: u64, digest: u64) {
        if overwrites_element(list, capacity, address, digest) {
            worker.stop(Doubt::BAD_ACCESS);
        }
    }

    fn peek(worker of _, _, _, address: *const u8, bytes: u32) -> u64 {
        if worker.can_peek(address as Address, bytes as usize) { read_bits(address as Address, bytes as usize) } else { 0 }
    }

    fn expect(worker of _, _, site, address: *const u8) -> u32 {
        worker.expect(site, address as Address).into()
    }
}

impl Worker<'_> {
    /// Returns only if the access may be made.
    #[inline(always)]
    fn require(&mut self, item: u32, site: u32, address: Address, bytes: u64, touch: Touch) {
        let outcome = self.access(item, site, address, bytes as usize, touch);
        self.or_stop(outcome);
    }

    #[cold]
    extern "C" fn stop_for_uninitialised(&self) {
        self.stop(Doubt::UNINITIALISED)
    }

    #[inline(always)]
    fn can_peek(&mut self, address: Address, bytes: usize) -> bool {
        if !self.peeked.contains(&address) {
            let allocation =
                self.job.view.allocations.at(address).map(|index| &self.job.view.allocations[index]);
            self.peeked = allocation.map_or(0..0, |it| it.start..it.start + it.reach(false));
        }
        self.peeked.contains(&address) && bytes <= self.peeked.end - address
    }

    /// Fetches a cell that an atomic is about to use, and its marks. A list looks ahead by itself.
    #[inline(always)]
    fn expect(&self, site: u32, address: Address) -> bool {
        let binding = &self.bindings[site as usize];
        if binding.range.len() <= CACHED_BYTES || binding.atomic.may_wait || !binding.range.contains(&address)
        {
            return false;
        }
        prefetch(address);
        binding.prefetch_marks(address);
        true
    }
}
