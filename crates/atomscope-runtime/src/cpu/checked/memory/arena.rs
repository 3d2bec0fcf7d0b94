//! Addresses that are far apart and never used twice, so that a stray pointer hits nothing.

use std::ops::Range;

use crate::cpu::host::page_bytes;
use crate::{Address, Allocation};

/// The least room between the host's allocations, and between a kernel's own, of which there may be millions.
pub const HOST_GAP_BYTES: usize = 256 << 10;
pub const HEAP_GAP_BYTES: usize = 64;
/// Address space is reserved this much at a time. Only the pages that are touched cost memory.
const CHUNK_BYTES: usize = 16 << 30;
/// Allocations from this size up may use huge pages.
const HUGE_BYTES: usize = 4 << 20;
/// An allocation has a gap of its own size on each side, within limits.
const WIDEST_GAP: usize = 64 << 20;

pub struct Arena {
    narrowest_gap: usize,
    chunks: Vec<Range<Address>>,
    unused: Range<Address>,
}

impl Arena {
    pub fn new(narrowest_gap: usize) -> Self {
        Self { narrowest_gap, chunks: Vec::new(), unused: 0..0 }
    }

    /// The memory is zeroed.
    pub fn allocate(&mut self, bytes: usize) -> Option<Address> {
        let gap = bytes.clamp(self.narrowest_gap, WIDEST_GAP);
        // Whole pages can be given back.
        let alignment = if gap >= page_bytes() { page_bytes() } else { Allocation::ALIGNMENT };
        let needed = bytes.checked_add(2 * gap + alignment)?;
        if self.unused.len() < needed {
            self.unused = reserve(needed.max(CHUNK_BYTES)).or_else(|| reserve(needed))?;
            self.chunks.push(self.unused.clone());
        }
        let address = (self.unused.start + gap).next_multiple_of(alignment);
        self.unused.start = address + bytes + gap;
        if bytes >= HUGE_BYTES {
            // SAFETY: the advice changes no contents. Scattered accesses would otherwise wait on page tables.
            unsafe { libc::madvise(address as *mut libc::c_void, bytes, libc::MADV_HUGEPAGE) };
        }
        Some(address)
    }

    pub fn reserves(&self, address: Address) -> bool {
        self.chunks.iter().any(|chunk| chunk.contains(&address))
    }
}

fn reserve(bytes: usize) -> Option<Range<Address>> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping disturbs nothing, and the advice changes no contents.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
        (start != libc::MAP_FAILED).then(|| {
            libc::madvise(start, bytes, libc::MADV_NOHUGEPAGE);
            start as Address..start as Address + bytes
        })
    }
}

/// Gives a freed allocation's pages back to the system. Its addresses stay mapped.
///
/// # Safety
/// An arena gave this address for this size, with gaps of at least `gap`.
pub unsafe fn discard(address: Address, bytes: usize, gap: usize) {
    if bytes.max(gap) >= page_bytes() {
        // SAFETY: such an allocation starts a page, and its last page ends within its gap.
        unsafe { libc::madvise(address as *mut _, bytes, libc::MADV_DONTNEED) };
    }
}
