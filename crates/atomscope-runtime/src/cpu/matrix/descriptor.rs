//! Where a descriptor says that a factor of `wgmma` lies in shared memory.

use atomscope_image::warpgroup::DEPTH_BYTES;

use crate::Address;

/// The bytes that are always neighbours, whatever the layout.
pub const CHUNK_BYTES: usize = 16;
/// A chip's shared memory is smaller than this, and a descriptor has no further bits of an address.
const ADDRESS_MASK: usize = (1 << 18) - 1;

/// A factor in shared memory. Its *lines* are A's rows, or B's columns.
#[derive(Default)]
pub struct SharedFactor {
    /// The address of each chunk. Those of every eight lines follow each other.
    pub chunks: Vec<Address>,
    /// Their contents, once they have been read.
    pub bytes: Vec<u8>,
    /// The [origin](atomscope_image::abi::Item::taint) of each byte. It is empty if all are initialised.
    pub origins: Vec<u32>,
    is_transposed: bool,
}

impl SharedFactor {
    /// `shared` is the start of the group's shared memory, which is aligned as a swizzle's pattern is.
    pub fn new(descriptor: u64, lines: usize, is_transposed: bool, shared: Address) -> Self {
        let [start, leading, stride] =
            [0, 16, 32].map(|bit| (descriptor >> bit & 0x3fff) as usize * CHUNK_BYTES);
        // A swizzle permutes the chunks within so many bytes, by the bits of the address from the eighth on.
        let span = [CHUNK_BYTES, 128, 64, 32][(descriptor >> 62) as usize];
        let (pattern_start, chunks_in_span) = ((descriptor >> 49 & 7) as usize, span / CHUNK_BYTES);
        let locate = |index: usize| {
            let (eight, within) = (index / 16, index % 16);
            let offset = match (is_transposed, chunks_in_span) {
                (false, 1) => eight * stride + within / 2 * span + within % 2 * leading,
                (false, _) => eight * stride + within / 2 * span + within % 2 * CHUNK_BYTES,
                (true, 1) => eight * stride + within % 8 * span + within / 8 * leading,
                (true, _) => {
                    let across = eight / chunks_in_span * leading + eight % chunks_in_span * CHUNK_BYTES;
                    across + within % 8 * span + within / 8 * stride
                }
            };
            let address = start + offset;
            let swizzled =
                address ^ ((address / 128).wrapping_sub(pattern_start) % chunks_in_span * CHUNK_BYTES);
            // On the CPU a shared address is the low part of a pointer, so it does not count from zero.
            shared + (swizzled.wrapping_sub(shared) & ADDRESS_MASK)
        };
        let chunks = (0..lines * DEPTH_BYTES / CHUNK_BYTES).map(locate).collect();
        Self { chunks, bytes: vec![0; lines * DEPTH_BYTES], origins: Vec::new(), is_transposed }
    }

    /// # Safety
    /// The chunks are valid to read.
    pub unsafe fn read_unchecked(&mut self) {
        for (bytes, &chunk) in self.bytes.as_chunks_mut::<CHUNK_BYTES>().0.iter_mut().zip(&self.chunks) {
            // SAFETY: the caller vouches for it.
            *bytes = unsafe { (chunk as *const [u8; CHUNK_BYTES]).read() };
        }
    }

    /// Where an element of this size starts in `bytes`. Only 16-bit elements are ever transposed.
    #[inline]
    pub fn offset(&self, line: usize, step: usize, size: usize) -> usize {
        match self.is_transposed {
            true => line / 8 * 8 * DEPTH_BYTES + step * CHUNK_BYTES + line % 8 * size,
            false => line * DEPTH_BYTES + step * size,
        }
    }
}
