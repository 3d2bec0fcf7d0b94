//! Fetches the cells that a scattered atomic is about to use, and their shadow. None of it is an access.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use atomscope_checker::RegionId;
use atomscope_image::abi::EXPECTED_AT_ONCE;

use super::access::{Probe, read_bits};
use super::machine::Machine;
use crate::Address;

/// The shadow of a region this small stays in the processor's cache.
const CACHED_BYTES: usize = 64 << 10;

pub struct Expected {
    address: Address,
    region: RegionId,
    offset: u64,
}

fn prefetch(line: *const u8) {
    // SAFETY: a prefetch never faults, and changes nothing.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(line.cast()) };
}

impl Probe<'_> {
    /// What global memory holds, or zero where it may not be read. The checker is told nothing.
    #[inline(always)]
    pub fn peek(&mut self, address: Address, bytes: usize) -> u64 {
        let hot = &self.machine.sites.hot[self.site.0 as usize];
        if self.in_region(hot.peeked_region, address, bytes, false).is_none() {
            let index = self
                .machine
                .regions
                .at(address)
                .filter(|&index| self.in_region(index, address, bytes, false).is_some());
            let Some(index) = index else { return 0 };
            self.machine.sites.hot[self.site.0 as usize].peeked_region = index;
        }
        // SAFETY: the bytes lie in a live region.
        unsafe { read_bits(address, bytes) }
    }

    /// Adds a cell to the batch, or with null ends it. Returns whether that is worth doing.
    #[inline(always)]
    pub fn expect(&mut self, address: Address) -> bool {
        let Machine { sites, regions, expected, .. } = &mut *self.machine;
        if address == 0 || expected.len() >= EXPECTED_AT_ONCE {
            self.fetch_expected();
            return true;
        }
        let region = regions.all.get(sites.hot[self.site.0 as usize].region);
        let Some(region) = region.filter(|region| region.bytes > CACHED_BYTES) else { return false };
        expected.push(Expected {
            address,
            region: region.id,
            offset: address.wrapping_sub(region.start) as u64,
        });
        true
    }

    /// Short loops let the processor wait for many misses at once.
    #[inline(never)]
    fn fetch_expected(&mut self) {
        let Machine { checker, expected, .. } = &mut *self.machine;
        expected.iter().filter_map(|cell| checker.shadow_of(cell.region, cell.offset)).for_each(prefetch);
        expected.drain(..).for_each(|cell| prefetch(cell.address as *const u8));
    }
}
