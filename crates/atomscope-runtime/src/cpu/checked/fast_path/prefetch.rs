//! Fetches the cells that a scattered atomic is about to use, and their shadow. None of it is an access.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use atomscope_checker::RegionId;
use atomscope_image::abi::EXPECTED_AT_ONCE;

use super::{CachedMachine, FastContext};
use crate::Address;
use crate::cpu::checked::machine::Machine;
use crate::cpu::checked::memory::raw::read_bits;

/// The shadow of an allocation this small stays in the processor's cache.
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

impl FastContext<'_> {
    /// What global memory holds, or zero where it may not be read. The detector is told nothing.
    #[inline(always)]
    pub fn peek(&mut self, address: Address, bytes: usize) -> u64 {
        let Machine { memory, sites, .. } = &mut self.cached.machine;
        let is_readable = |index: &_| memory.allocations.place(*index, address, bytes, false).is_some();
        let last = &mut sites[self.site].last_peeked;
        if !is_readable(last) {
            let Some(index) = memory.allocations.at(address).filter(is_readable) else { return 0 };
            *last = index;
        }
        // SAFETY: the bytes lie in a live allocation.
        unsafe { read_bits(address, bytes) }
    }

    /// Adds a cell to the batch, or with null ends it. Returns whether that is worth doing.
    #[inline(always)]
    pub fn expect(&mut self, address: Address) -> bool {
        let CachedMachine { machine, expected, .. } = &mut *self.cached;
        if address == 0 || expected.len() >= EXPECTED_AT_ONCE {
            self.cached.fetch_expected();
            return true;
        }
        let allocation = machine.memory.allocations.get(machine.sites[self.site].last_allocation);
        let Some(allocation) = allocation.filter(|allocation| allocation.bytes > CACHED_BYTES) else {
            return false;
        };
        let offset = address.wrapping_sub(allocation.start) as u64;
        expected.push(Expected { address, region: allocation.region, offset });
        true
    }
}

impl CachedMachine {
    /// Short loops let the processor wait for many misses at once.
    #[inline(never)]
    fn fetch_expected(&mut self) {
        let Self { machine: Machine { detector, .. }, expected, .. } = self;
        expected.iter().filter_map(|cell| detector.shadow_of(cell.region, cell.offset)).for_each(prefetch);
        expected
            .iter()
            .filter_map(|cell| detector.sum_shadow_of(cell.region, cell.offset))
            .for_each(prefetch);
        expected.drain(..).for_each(|cell| prefetch(cell.address as *const u8));
    }
}
