//! A work-item's own memory, where a pointer of unknown space may lead a hook.

use atomscope_image::Execution;
use atomscope_image::abi::{Item, PrivateShadow};

use crate::Address;
use crate::cpu::group;
use crate::cpu::kernel::Dispatch;

/// Whether the bytes are in the work-item's frame or stack, or the launch's arguments. `stack_top` lies just above the
/// frames of a kernel that has no stack of its own.
///
/// # Safety
/// The item is the launch's, and is running.
pub unsafe fn holds(
    dispatch: &Dispatch,
    item: *const Item,
    stack_top: Address,
    address: Address,
    bytes: usize,
) -> bool {
    // SAFETY: the caller vouches for the item.
    let (frame, top) = unsafe {
        let has_stack = dispatch.execution == Execution::Stack;
        ((*item).frame as Address, if has_stack { group::stack_top(&*item) } else { stack_top })
    };
    let arguments = dispatch.launch.arguments.as_ptr_range();
    let ranges = [
        &raw const top as Address..top,
        frame..frame + dispatch.frame_bytes(),
        arguments.start as Address..arguments.end as Address,
    ];
    ranges.iter().any(|range| range.contains(&address) && bytes <= range.end - address)
}

/// A part of a private variable's shadow.
pub struct PrivatePart {
    shadow: *const PrivateShadow,
    offset: usize,
    bytes: usize,
}

impl PrivatePart {
    /// `None` unless the bytes lie in a variable that is on the work-item's list.
    ///
    /// # Safety
    /// The item is waiting for a hook, which the result does not outlive.
    pub unsafe fn find(item: *const Item, address: Address, bytes: usize) -> Option<Self> {
        // SAFETY: its list holds only the shadows of functions that have not returned.
        unsafe {
            std::iter::successors((*item).private_shadows.as_ref(), |shadow| shadow.next.as_ref()).find_map(
                |shadow| {
                    let offset = address.checked_sub(shadow.start.addr())?;
                    (offset + bytes <= shadow.bytes as usize).then_some(Self { shadow, offset, bytes })
                },
            )
        }
    }

    /// The places of a byte's bits and origin.
    pub fn at(&self, byte: usize) -> (*mut u8, *mut u32) {
        // SAFETY: a listed shadow lives until its function returns.
        let (PrivateShadow { bits, origins, .. }, offset) = (unsafe { &*self.shadow }, self.offset + byte);
        (bits.wrapping_add(offset), origins.wrapping_add(offset / PrivateShadow::GRANULE))
    }

    pub fn is_initialised(&self) -> bool {
        // SAFETY: the part holds these bytes.
        unsafe { std::slice::from_raw_parts(self.at(0).0, self.bytes) }.iter().all(|&bits| bits == 0)
    }

    pub fn initialise(&self) {
        // SAFETY: as above.
        unsafe { self.at(0).0.write_bytes(0, self.bytes) };
    }
}
