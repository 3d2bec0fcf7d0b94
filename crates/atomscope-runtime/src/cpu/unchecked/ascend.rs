//! The atomics of Ascend C in global memory. Copies use vector stores under a lock, which the others share.

use atomscope_atomics::{Space, host};
use atomscope_image::SiteKind;
use atomscope_image::abi::Group;
use atomscope_image::ascend::{EncodedEvent, Event};

use crate::cpu::kernel::Dispatch;

/// [`atomscope_image::abi::Hooks::core`].
pub unsafe extern "C" fn event(group: *const Group, _: u32, site: u32, event: &EncodedEvent) -> u64 {
    // SAFETY: derived code passes its group.
    let library = &unsafe { Dispatch::of(group) }.library;
    let arithmetic = |operation| library.manifest.target.arithmetic(operation, Space::Global);
    match (event.decode(), &library.sites[site as usize].kind) {
        (Some(Event::Atomic { cell, operand, expected }), SiteKind::Atomic(atomic)) => {
            let arithmetic = arithmetic(atomic.operation);
            // SAFETY: the submitter vouched for the kernel, and so for the cell.
            unsafe {
                host::perform_among_accumulates(arithmetic, cell, operand.into(), expected.into()) as u64
            }
        }
        (Some(Event::Copy { to, from, bytes, mode: Some(mode), .. }), _) => {
            let count = bytes / mode.ty.bytes() as usize;
            // SAFETY: as above; the device library has checked that the elements are aligned.
            unsafe { host::accumulate(arithmetic(mode.operation()), to, from, count) };
            0
        }
        _ => 0,
    }
}
