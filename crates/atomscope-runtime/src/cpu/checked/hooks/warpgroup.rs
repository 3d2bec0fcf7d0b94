//! What `wgmma` reads in shared memory.

use atomscope_checker::Transfer;
use atomscope_image::matrix::LANES;
use atomscope_image::warpgroup::WARPS;

use super::HookContext;
use crate::Address;
use crate::cpu::matrix::descriptor::{CHUNK_BYTES, SharedFactor};
use crate::cpu::matrix::warpgroup::WarpgroupProduct;

impl HookContext<'_> {
    /// For the first work-item of the warpgroup. On a chip its waves do not meet, so each must be entitled to all of B
    /// and to its own rows of A. A wave's first lane stands for it.
    pub fn read_factors(&mut self, WarpgroupProduct { a, b, .. }: &mut WarpgroupProduct) {
        let (first, items) = (self.item, self.group.launch.dispatch.group_items);
        let (reads, of_b) = (self.begin_product(), runs(&b.chunks));
        for (warp, issuer) in (first..items).step_by(LANES).take(WARPS).enumerate() {
            self.item = issuer;
            self.join_product(&reads);
            let of_a = runs(a.chunks.chunks(a.chunks.len().max(WARPS) / WARPS).nth(warp).unwrap_or_default());
            self.note_runs(&of_a);
            if warp == 0 { self.note_runs(&of_b) } else { reads.repeat(|| self.note_runs(&of_b)) }
        }
        self.item = first;
        [a, b].into_iter().for_each(|factor| self.read_factor(factor));
    }

    fn note_runs(&mut self, runs: &[(Address, usize)]) {
        for &(address, bytes) in runs {
            if let Some(place) = self.locate(address, bytes, false) {
                self.note_copied(place, Transfer::Read, |_| false);
            }
        }
    }

    /// A chunk that is out of bounds has been reported, and stays zero.
    fn read_factor(&mut self, factor: &mut SharedFactor) {
        for (index, &chunk) in factor.chunks.iter().enumerate() {
            let Some(place) = self.locate_again(chunk, CHUNK_BYTES) else { continue };
            let range = index * CHUNK_BYTES..(index + 1) * CHUNK_BYTES;
            // SAFETY: `locate_again` vouches for the bytes.
            factor.bytes[range.clone()]
                .copy_from_slice(unsafe { &*(place.address as *const [u8; CHUNK_BYTES]) });
            if let Some(origins) = self.read_origins(place, chunk) {
                factor.origins.resize(factor.bytes.len(), 0);
                factor.origins[range].copy_from_slice(&origins);
            }
        }
    }
}

/// The start and length of each stretch of neighbouring chunks.
fn runs(chunks: &[Address]) -> Vec<(Address, usize)> {
    let mut sorted = chunks.to_vec();
    sorted.sort_unstable();
    sorted.dedup();
    sorted
        .chunk_by(|left, right| left + CHUNK_BYTES == *right)
        .map(|run| (run[0], run.len() * CHUNK_BYTES))
        .collect()
}
