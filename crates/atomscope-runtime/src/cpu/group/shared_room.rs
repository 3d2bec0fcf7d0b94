//! Where a cluster's shared memory lies in the host's.
//!
//! A kernel sees the low 32 bits of a pointer as its shared address. On a chip that is a small number, and a program
//! may count on it when it packs one into a descriptor of `wgmma`. Code with that instruction gets such addresses here.

use atomscope_image::asynchronous::SHARED_ALIGNMENT;
use memmap2::{MmapMut, MmapOptions};

use super::frames::Buffer;
use crate::Error;
use crate::cpu::kernel::Dispatch;

const WINDOW_BYTES: usize = 1 << 32;

pub enum SharedRoom {
    Anywhere(Buffer),
    /// The mapping is large enough to hold the start of a window. Only the pages that are touched take memory.
    AtSmallAddresses {
        _mapping: MmapMut,
        start: *mut u8,
    },
}

impl SharedRoom {
    /// Zeroed.
    pub fn new(dispatch: &Dispatch, bytes: usize) -> Self {
        if dispatch.library.has_warpgroup_products {
            match MmapOptions::new().len(WINDOW_BYTES + SHARED_ALIGNMENT + bytes).no_reserve_swap().map_anon()
            {
                Ok(mut mapping) => {
                    let first = mapping.as_mut_ptr();
                    // As on a chip, no variable has the address 0.
                    let start =
                        first.map_addr(|address| address.next_multiple_of(WINDOW_BYTES) + SHARED_ALIGNMENT);
                    return Self::AtSmallAddresses { _mapping: mapping, start };
                }
                Err(error) => dispatch.refuse(Error::OutOfResources(format!(
                    "`wgmma` needs 4 GiB of address space for each live block: {error}"
                ))),
            }
        }
        Self::Anywhere(Buffer::new(bytes))
    }

    pub fn start(&self) -> *mut u8 {
        match self {
            Self::Anywhere(buffer) => buffer.start(),
            Self::AtSmallAddresses { start, .. } => *start,
        }
    }
}
