//! A site mostly goes on accessing the memory that it accessed last. Its cache keeps what was looked up.

use std::ptr::NonNull;

use atomscope_atomics::Arithmetic;
use atomscope_checker::ShadowCursor;

use crate::Address;
use crate::cpu::checked::memory::mirror::Mirror;

/// The default one holds no address.
#[derive(Clone, Copy, Default)]
#[repr(align(128))]
pub struct SiteCache {
    /// It is valid while [`super::CachedMachine::generation`] is this.
    pub generation: u64,
    /// An aligned access is within bounds if it starts fewer than `starts` bytes after `start`.
    pub start: Address,
    pub starts: usize,
    /// The bits that are clear in an aligned address.
    pub misaligned: u32,
    pub cursor: ShadowCursor,
    /// An atomic site's, in this memory's space.
    pub arithmetic: Option<Arithmetic>,
    /// The memory's bits for the bytes that are written, and for those that belong to a variable. `None`
    /// if all do.
    pub written: Option<NonNull<u8>>,
    pub valid: Option<NonNull<u8>>,
    /// Only in a trial.
    pub mirror: Option<NonNull<Mirror>>,
}

// A further byte would double its size, and with that the cost of each refill.
const _: () = assert!(size_of::<SiteCache>() == 128);

/// The bits of an aligned access of at most eight bytes, in their byte.
#[inline(always)]
fn mask(offset: usize, bytes: usize) -> u8 {
    (((1u32 << bytes) - 1) << (offset % 8)) as u8
}

impl SiteCache {
    /// # Safety
    /// The cache is valid, and the offset is one of its starts.
    #[inline(always)]
    pub unsafe fn all(bits: Option<NonNull<u8>>, offset: usize, bytes: usize) -> bool {
        // SAFETY: the bits cover the memory, and only a borrow of the machine or a full hook moves them.
        bits.is_none_or(
            |bits| unsafe { bits.add(offset / 8).read() } & mask(offset, bytes) == mask(offset, bytes),
        )
    }

    /// # Safety
    /// As for [`Self::all`].
    #[inline(always)]
    pub unsafe fn mark_written(&self, offset: usize, bytes: usize) {
        if let Some(bits) = self.written {
            // SAFETY: as in `all`.
            unsafe { *bits.add(offset / 8).as_ptr() |= mask(offset, bytes) };
        }
    }
}
