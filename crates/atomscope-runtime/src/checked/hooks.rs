//! The entry points that checked code calls.

use atomscope_checker::SiteId;
use atomscope_image::abi::{CheckHooks, Group, Hooks, Loaded, Modes, WordAtomic};
use atomscope_image::ascend::EncodedEvent;

use super::access::Probe;
use super::machine::Live;
use super::usual::Case;
use crate::cpu::dispatch;
use crate::group::{self, Header};

pub static HOOKS: Hooks = Hooks {
    print: dispatch::print,
    trap: dispatch::trap,
    overflow: dispatch::overflow,
    allocate,
    free,
    suspend: group::suspend,
    core,
};

pub static CHECK_HOOKS: CheckHooks = CheckHooks {
    load: [load::<1>, load::<2>, load::<4>, load::<8>],
    store: [store::<1>, store::<2>, store::<4>, store::<8>],
    word_atomic: [word_atomic::<0>, word_atomic::<1>, word_atomic::<2>, word_atomic::<3>],
    ..CORE_HOOKS
};

/// No access of an Ascend core is a usual one: its pipes must hear of each.
pub static CORE_HOOKS: CheckHooks = CheckHooks {
    load: [load_in_full; 4],
    store: [store_in_full; 4],
    word_atomic: [word_atomic_in_full; 4],
    copy,
    fill,
    atomic,
    fence,
    out_of_object,
    uninitialized_use,
    peek,
    expect,
};

const WORD_ATOMICS: [WordAtomic; 4] =
    [WordAtomic::Load, WordAtomic::Store, WordAtomic::Cas, WordAtomic::Update];

fn halves(values: u64) -> [u32; 2] {
    [values as u32, (values >> 32) as u32]
}

/// Defines hooks that start with the group, the work-item and the site, which the body gets as a probe.
/// Unless they are marked as usual ones, they outdate every lens.
macro_rules! hooks {
    (usual: $usual:literal; $(fn $name:ident$(<$constant:ident>)?($probe:ident $(, $argument:ident: $type:ty)*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(never)]
        unsafe extern "C" fn $name$(<const $constant: usize>)?(group: *const Group, item: u32, site: u32 $(, $argument: $type)*) $(-> $result)? {
            // SAFETY: checked code passes its group, whose header points to a `Live`. While a work-item
            // runs, nothing else borrows that or the machine.
            let $probe = &mut unsafe {
                let live = &mut *(*group.cast::<Header>()).engine.cast::<Live>();
                Probe { machine: &mut *live.machine, site: SiteId(live.site_base + site), live, group, item }
            };
            if !$usual {
                $probe.machine.epoch += 1;
            }
            $body
        }
    )*};
}

/// Leaves an access that is not a usual one to another hook. As a tail call, it costs the usual ones nothing.
macro_rules! otherwise {
    ($probe:ident, $hook:expr, $($argument:ident),*) => {
        // SAFETY: these are the arguments that checked code passed, and the probe is not used again.
        unsafe { $hook($probe.group, $probe.item, $probe.site.0 - $probe.live.site_base $(, $argument)*) }
    };
}

/// Defines the hooks for one [`Case`], each with the hook that takes what it leaves.
macro_rules! usual_hooks {
    ($case:expr; $load:ident or $next_load:expr, $store:ident or $next_store:expr, $atomic:ident or $next_atomic:expr) => {
        hooks! {
            usual: true;

            fn $load<BYTES>(probe, address: *const u8) -> Loaded {
                match probe.try_load(address as usize, BYTES, $case) {
                    Some(bits) => Loaded { bits, flag: 0 },
                    None => otherwise!(probe, $next_load, address),
                }
            }

            fn $store<BYTES>(probe, address: *mut u8, bits: u64, uninitialized: u32) {
                if uninitialized != 0 || probe.try_store(address as usize, BYTES, bits, $case).is_none() {
                    otherwise!(probe, $next_store, address, bits, uninitialized);
                }
            }

            fn $atomic<KIND>(probe, address: *mut u8, values: u64, modes: Modes) -> Loaded {
                match probe.try_atomic(WORD_ATOMICS[KIND], address as usize, halves(values), modes, $case) {
                    Some(loaded) => loaded,
                    None => otherwise!(probe, $next_atomic, address, values, modes),
                }
            }
        }
    };
}

usual_hooks!(Case::Commonest; load or load_usual::<BYTES>, store or store_usual::<BYTES>, word_atomic or word_atomic_usual::<KIND>);
usual_hooks!(Case::Any; load_usual or load_in_full, store_usual or store_in_full, word_atomic_usual or word_atomic_in_full);

hooks! {
    usual: true;

    fn peek(probe, address: *const u8, bytes: u32) -> u64 {
        probe.peek(address as usize, bytes as usize)
    }

    fn expect(probe, address: *const u8) -> u32 {
        probe.expect(address as usize).into()
    }
}

hooks! {
    usual: false;

    fn load_in_full(probe, address: *const u8) -> Loaded {
        probe.load(address as usize)
    }

    fn store_in_full(probe, address: *mut u8, bits: u64, uninitialized: u32) {
        probe.store(address as usize, bits, uninitialized == 0);
    }

    fn copy(probe, store_site: u32, to: *mut u8, from: *const u8, bytes: u64) {
        let store_site = SiteId(probe.live.site_base + store_site);
        probe.copy(store_site, to as usize, from as usize, bytes as usize);
    }

    fn fill(probe, to: *mut u8, byte: u32, bytes: u64) {
        probe.fill(to as usize, byte as u8, bytes as usize);
    }

    fn word_atomic_in_full(probe, address: *mut u8, values: u64, modes: Modes) -> Loaded {
        let [operand, expected] = halves(values).map(u128::from);
        let (old, exchanged) = probe.atomic(address as usize, operand, expected, modes);
        Loaded { bits: old as u64, flag: exchanged.into() }
    }

    fn atomic(probe, address: *mut u8, values: *mut [u128; 2], modes: Modes) -> u32 {
        // SAFETY: the code passes two values of its own, perhaps less aligned than Rust's.
        unsafe {
            let [operand, expected] = values.read_unaligned();
            let (old, exchanged) = probe.atomic(address as usize, operand, expected, modes);
            values.cast::<u128>().write_unaligned(old);
            exchanged.into()
        }
    }

    fn fence(probe, modes: Modes) {
        probe.fence(modes);
    }

    fn core(probe, event: &EncodedEvent) -> u64 {
        event.decode().is_some_and(|event| probe.core_event(event)).into()
    }

    fn out_of_object(probe, offset: i64, bytes: u64) {
        probe.report_out_of_object(offset, bytes);
    }

    fn uninitialized_use(probe) {
        let address = probe.machine.unwritten_reads.get(&probe.site).copied();
        probe.report_uninitialized(address);
    }

    fn allocate(probe, bytes: u64) -> *mut u8 {
        probe.allocate(bytes as usize).unwrap_or(0) as *mut u8
    }

    fn free(probe, address: *mut u8) {
        probe.free(address as usize);
    }
}
