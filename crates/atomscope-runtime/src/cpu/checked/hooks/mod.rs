//! The entry points that checked code calls.
//!
//! A load, a store or a four-byte atomic tries three hooks in turn, each a tail call from the last: the
//! fast path with the site's cache as it is, the fast path after refilling that cache, and the full check. A trial
//! has its own first two, which work on mirrors of memory. One hook does the first two for an eight-byte atomic; and so
//! in a launch that the user left out, without the detector.

mod accesses;
mod atomics;
mod bases;
mod breaches;
mod bulk;
mod chip_traps;
mod context;
mod faults;
mod mbarrier;
mod taints;
mod traps;
mod warpgroup;
mod weak;

use atomscope_image::abi::{CheckHooks, CopyStep, Group, Hooks, Loaded, Modes, OffsetWidth, Use, WordAtomic};
use atomscope_image::ascend::EncodedEvent;
use atomscope_image::asynchronous::AsyncCall;
use atomscope_report::observation::Problem;

pub use atomics::{order_numbered, scope_numbered};
pub use chip_traps::Traps;
pub use context::HookContext;
pub use faults::Details;

use super::fast_path::Tier;
use super::group_state::GroupState;
use super::homes::BasedAccess;
use crate::cpu::group::{self, Header};
use crate::cpu::kernel::services;

pub static HOOKS: Hooks = Hooks {
    print: services::print,
    trap: traps::trap,
    overflow: services::overflow,
    allocate,
    free,
    suspend: group::suspend,
    core,
    asynchronous,
};

pub static CHECK_HOOKS: CheckHooks = CheckHooks {
    load: [[load::<1>, load::<2>, load::<4>, load::<8>]; 2],
    store: [[store::<1>, store::<2>, store::<4>, store::<8>]; 2],
    word_atomic: [word_atomic::<0>, word_atomic::<1>, word_atomic::<2>, word_atomic::<3>],
    atomic: wide_atomic,
    ..FULL_CHECK_HOOKS
};

pub static TRIAL_HOOKS: CheckHooks = CheckHooks {
    load: [[trial_load::<1>, trial_load::<2>, trial_load::<4>, trial_load::<8>]; 2],
    store: [[trial_store::<1>, trial_store::<2>, trial_store::<4>, trial_store::<8>]; 2],
    word_atomic: [trial_atomic::<0>, trial_atomic::<1>, trial_atomic::<2>, trial_atomic::<3>],
    atomic: trial_wide_atomic,
    ..FULL_CHECK_HOOKS
};

pub static UNCHECKED_HOOKS: CheckHooks = CheckHooks {
    load: [[unchecked_load::<1>, unchecked_load::<2>, unchecked_load::<4>, unchecked_load::<8>]; 2],
    store: [[unchecked_store::<1>, unchecked_store::<2>, unchecked_store::<4>, unchecked_store::<8>]; 2],
    word_atomic: [unchecked_atomic::<0>, unchecked_atomic::<1>, unchecked_atomic::<2>, unchecked_atomic::<3>],
    atomic: unchecked_wide_atomic,
    ..FULL_CHECK_HOOKS
};

/// These never try the fast path.
pub static FULL_CHECK_HOOKS: CheckHooks = CheckHooks {
    load: [[load_in_full; 4]; 2],
    store: [[store_in_full; 4]; 2],
    word_atomic: [word_atomic_in_full; 4],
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

const WORD_ATOMICS: [WordAtomic; 4] =
    [WordAtomic::Load, WordAtomic::Store, WordAtomic::Cas, WordAtomic::Update];

fn halves(values: u64) -> [u64; 2] {
    [(values as u32).into(), values >> 32]
}

/// # Safety
/// Checked code has passed its group, and is waiting for the hook.
#[inline(always)]
unsafe fn state_of<'a>(group: *const Group) -> &'a mut GroupState {
    // SAFETY: the group's header points to its state, which nothing else borrows while a work-item runs.
    unsafe { &mut *(*group.cast::<Header>()).engine.cast::<GroupState>() }
}

unsafe extern "C" fn leaves_base(
    group: *const Group,
    item: u32,
    site: u32,
    extent: u32,
    base: u64,
    address: u64,
    bytes: u64,
    width: OffsetWidth,
) -> u32 {
    // SAFETY: only checked code calls a hook. It passes its runner's own header, which nothing borrows meanwhile.
    let (known, group) = unsafe { (&mut (*group.cast_mut()).extents[extent as usize], state_of(group)) };
    let site = group.site(site);
    let access = BasedAccess::new(base, address, bytes, width);
    group.machine.with(|machine| HookContext { machine, group, item, site }.leaves_base(access, known).into())
}

/// Defines hooks that start with the group, the work-item and the site, which the body gets as a
/// [`HookContext`].
macro_rules! full_hooks {
    ($(fn $name:ident($context:ident $(, $argument:ident: $type:ty)*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(never)]
        unsafe extern "C" fn $name(group: *const Group, item: u32, site: u32 $(, $argument: $type)*) $(-> $result)? {
            // SAFETY: only checked code calls a hook.
            let group = unsafe { state_of(group) };
            let site = group.site(site);
            group.machine.with(#[inline(always)] |machine| {
                let $context = &mut HookContext { machine, group, item, site };
                $body
            })
        }
    )*};
}

/// The same with a [`FastContext`](super::fast_path::FastContext). If the body gives `None`, the hook after
/// `else` gets the same arguments. As a tail call, that costs the accesses that succeed nothing.
macro_rules! fast_hooks {
    ($(fn $name:ident$(<$constant:ident>)?($context:ident $(, $argument:ident: $type:ty)*) $(-> $result:ty)? $body:block $(else $next:expr;)?)*) => {$(
        #[inline(never)]
        unsafe extern "C" fn $name$(<const $constant: usize>)?(group: *const Group, item: u32, site: u32 $(, $argument: $type)*) $(-> $result)? {
            // SAFETY: only checked code calls a hook.
            let state = unsafe { state_of(group) };
            let id = state.site(site);
            let outcome = state.machine.with_fast_path(state, item, id, #[inline(always)] |$context| $body);
            fast_hooks!(@finish outcome, (group, item, site $(, $argument)*) $(, $next)?)
        }
    )*};
    (@finish $outcome:ident, $arguments:tt) => { $outcome };
    (@finish $outcome:ident, $arguments:tt, $next:expr) => {
        match $outcome {
            Some(result) => result,
            // SAFETY: these are the arguments that checked code passed, and this hook's borrows have ended.
            None => unsafe { $next $arguments },
        }
    };
}

/// Defines the hooks of one [`Tier`], each with the hook that takes what it leaves.
macro_rules! tier {
    ($tier:expr; $load:ident else $next_load:expr, $store:ident else $next_store:expr, $atomic:ident else $next_atomic:expr) => {
        fast_hooks! {
            fn $load<BYTES>(context, address: *const u8) -> Loaded {
                context.try_load(address as usize, BYTES, $tier)
            } else $next_load;

            fn $store<BYTES>(context, address: *mut u8, bits: u64, origin: u32) {
                if origin == 0 { context.try_store(address as usize, BYTES, bits, $tier) } else { None }
            } else $next_store;

            fn $atomic<KIND>(context, address: *mut u8, values: u64, modes: Modes) -> Loaded {
                context.try_atomic(WORD_ATOMICS[KIND], address as usize, 4, halves(values), modes, $tier)
            } else $next_atomic;
        }
    };
}

tier!(Tier::Cached; load else load_refilling::<BYTES>, store else store_refilling::<BYTES>, word_atomic else word_atomic_refilling::<KIND>);
tier!(Tier::Refilling; load_refilling else load_in_full, store_refilling else store_in_full, word_atomic_refilling else word_atomic_in_full);
tier!(Tier::CachedMirrored; trial_load else trial_load_refilling::<BYTES>, trial_store else trial_store_refilling::<BYTES>, trial_atomic else trial_atomic_refilling::<KIND>);
tier!(Tier::Mirrored; trial_load_refilling else load_in_full, trial_store_refilling else store_in_full, trial_atomic_refilling else word_atomic_in_full);
tier!(Tier::Unchecked; unchecked_load else load_in_full, unchecked_store else store_in_full, unchecked_atomic else word_atomic_in_full);

/// Defines hooks for atomics that are no word. Those of eight bytes may take the fast path.
macro_rules! wide_atomics {
    ($($name:ident: $tier:expr),*) => {
        fast_hooks! {$(
            fn $name(context, address: *mut u8, values: *mut [u128; 2], modes: Modes) -> u64 {
                // SAFETY: as in `atomic`.
                let given = unsafe { values.read_unaligned() };
                let Loaded { bits, flag } = context.try_wide_atomic(address as usize, given, modes, $tier)?;
                // SAFETY: as in `atomic`.
                unsafe { values.cast::<u128>().write_unaligned(bits.into()) };
                Some(flag)
            } else atomic;
        )*}
    };
}

wide_atomics!(wide_atomic: Tier::Refilling, trial_wide_atomic: Tier::Mirrored, unchecked_wide_atomic: Tier::Unchecked);

fast_hooks! {
    fn fence(context, modes: Modes) {
        context.fence(modes)
    }

    fn peek(context, address: *const u8, bytes: u32) -> u64 {
        context.peek(address as usize, bytes as usize)
    }

    fn expect(context, address: *const u8) -> u32 {
        context.expect(address as usize).into()
    }
}

full_hooks! {
    fn load_in_full(context, address: *const u8) -> Loaded {
        context.load(address as usize)
    }

    fn store_in_full(context, address: *mut u8, bits: u64, origin: u32) {
        context.store(address as usize, bits, origin);
    }

    fn copy(context, store_site: u32, to: *mut u8, from: *const u8, bytes: u64) {
        let store_site = context.group.site(store_site);
        context.copy(store_site, to as usize, from as usize, bytes as usize);
    }

    fn fill(context, to: *mut u8, byte: u32, bytes: u64) {
        context.fill(to as usize, byte as u8, bytes as usize);
    }

    fn word_atomic_in_full(context, address: *mut u8, values: u64, modes: Modes) -> Loaded {
        let [operand, expected] = halves(values).map(u128::from);
        let (old, flag) = context.atomic(address as usize, operand, expected, modes);
        Loaded { bits: old as u64, flag }
    }

    fn atomic(context, address: *mut u8, values: *mut [u128; 2], modes: Modes) -> u64 {
        // SAFETY: the code passes two values of its own, perhaps less aligned than Rust's.
        unsafe {
            let [operand, expected] = values.read_unaligned();
            let (old, flag) = context.atomic(address as usize, operand, expected, modes);
            values.cast::<u128>().write_unaligned(old);
            flag
        }
    }

    fn copy_step(context, step: CopyStep, operand: u64, digest: u64) -> u64 {
        context.copy_step(step, operand, digest)
    }

    fn dependence(context, waits: u32) {
        match context.checked_item() {
            Some(item) if waits != 0 => context.machine.detector.await_primaries(item),
            Some(item) => context.machine.detector.trigger_dependents(item),
            None => {}
        }
    }

    fn core(context, event: &EncodedEvent) -> u64 {
        event.decode().is_some_and(|event| context.core_event(event)).into()
    }

    fn asynchronous(context, call: &AsyncCall) -> u64 {
        context.asynchronous(call)
    }

    fn out_of_object(context, offset: i64, bytes: u64) {
        context.report_outside_variable(offset, bytes);
    }

    fn scatter(context, list: *mut u64, capacity: u64, address: u64, digest: u64) {
        // SAFETY: these are the hook's arguments.
        if unsafe { super::scatters::overwrites_element(list, capacity, address, digest) } {
            context.report_at(address as usize, Problem::RepeatedAddress);
        }
    }

    fn uninitialized_use(context, origin: u32, purpose: Use) {
        context.report_use(origin, purpose);
    }

    fn uninitialized_operand(context, address: *mut u8, origin: u32) {
        context.taint_by_operand(address as usize, origin);
    }

    fn allocate(context, bytes: u64) -> *mut u8 {
        context.allocate(bytes as usize).unwrap_or(0) as *mut u8
    }

    fn free(context, address: *mut u8) {
        context.free(address as usize);
    }
}
