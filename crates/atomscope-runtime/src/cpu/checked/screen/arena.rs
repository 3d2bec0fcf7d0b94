//! The memory for a screen's marks and saved bytes. Page faults would cost more than the checking does, so it comes
//! from one mapping with huge pages, and its start serves screen after screen.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};

use super::Doubt;
use crate::Address;
use crate::cpu::host::page_bytes;

/// Address space only.
const MOST_BYTES: u64 = 1 << 36;
const KEPT_BYTES: usize = 48 << 20;
/// A small screen takes no huge page.
const SMALL_BYTES: usize = 1 << 20;
/// A thread takes as much as it has taken so far, within these bounds.
const BATCH_BYTES: (usize, usize) = (64 << 10, 2 << 20);

pub struct Arena {
    mapping: MmapRaw,
    used: AtomicUsize,
}

impl Arena {
    pub fn new(memory_limit: u64) -> Option<Self> {
        let bytes = (memory_limit.min(MOST_BYTES) as usize).max(KEPT_BYTES);
        let mapping = MmapRaw::from(MmapOptions::new().len(bytes).no_reserve_swap().map_anon().ok()?);
        // Where there are no huge pages, small ones serve.
        _ = mapping.advise_range(Advice::HugePage, SMALL_BYTES, bytes - SMALL_BYTES);
        Some(Self { mapping, used: AtomicUsize::new(0) })
    }

    pub fn reset(&mut self) {
        let used = std::mem::take(self.used.get_mut()).min(self.mapping.len());
        // SAFETY: nothing borrows the arena.
        unsafe { self.discard(self.mapping.as_ptr().addr()..self.mapping.as_ptr().addr() + used) };
    }

    /// Gives the whole pages among the bytes back to the system, unless later screens are likely to use them.
    ///
    /// # Safety
    /// They are the arena's, and nothing uses them again before it is reset.
    pub unsafe fn discard(&self, bytes: Range<Address>) {
        let [start, end] =
            [bytes.start, bytes.end].map(|address| (address - self.mapping.as_ptr().addr()).max(KEPT_BYTES));
        let (start, end) = (start.next_multiple_of(page_bytes()), end - end % page_bytes());
        if start < end {
            // SAFETY: the caller vouches that their contents do not matter.
            _ = unsafe { self.mapping.unchecked_advise_range(UncheckedAdvice::DontNeed, start, end - start) };
        }
    }
}

/// One thread's share of an arena.
#[derive(Default)]
pub struct Supply {
    free: Range<Address>,
    taken: usize,
}

impl Supply {
    /// The bytes have any contents, and are the caller's until the arena is reset. All of a supply's sizes must be
    /// multiples of the alignment that they need, and no larger than a batch.
    pub fn take(&mut self, arena: &Arena, bytes: usize) -> Result<*mut u8, Doubt> {
        if self.free.len() < bytes {
            let batch = self.taken.clamp(BATCH_BYTES.0, BATCH_BYTES.1);
            let offset = arena.used.fetch_add(batch, Relaxed);
            if offset + batch > arena.mapping.len() {
                return Err(Doubt::NO_ROOM);
            }
            let start = arena.mapping.as_mut_ptr() as Address + offset;
            (self.free, self.taken) = (start..start + batch, self.taken + batch);
        }
        self.free.start += bytes;
        Ok((self.free.start - bytes) as *mut u8)
    }
}
