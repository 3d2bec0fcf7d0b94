//! The atomics of Ascend C in global memory. Copies use vector stores under a lock, which the others share.

use atomscope_atomics::{Space, host};
use atomscope_image::SiteKind;
use atomscope_image::abi::Group;
use atomscope_image::ascend::{Event, Mode};

use crate::cpu::Dispatch;

/// [`atomscope_image::abi::Hooks::core`].
pub unsafe extern "C" fn event(group: *const Group, _: u32, site: u32, event: u32, words: &[u64; 6]) -> u64 {
    // SAFETY: derived code passes its group.
    let library = &unsafe { Dispatch::of(group) }.library;
    let arithmetic = |operation| library.manifest.target.arithmetic(operation, Space::Global);
    match (Event::from_number(event.into()), &library.sites[site as usize].kind, *words) {
        (Some(Event::Atomic), SiteKind::Atomic(atomic), [cell, operand, expected, ..]) => {
            let arithmetic = arithmetic(atomic.operation);
            // SAFETY: the submitter vouched for the kernel, and so for the cell.
            unsafe {
                host::perform_among_accumulates(arithmetic, cell as *mut u8, operand.into(), expected.into())
                    as u64
            }
        }
        (Some(Event::Copy), _, [to, from, bytes, _, mode, _]) => {
            let Some(mode) = Mode::from_word(mode) else { return 0 };
            let count = bytes as usize / mode.ty.bytes() as usize;
            // SAFETY: as above; the device library has checked that the elements are aligned.
            unsafe {
                host::accumulate(arithmetic(mode.operation()), to as *mut u8, from as *const u8, count)
            };
            0
        }
        _ => 0,
    }
}
