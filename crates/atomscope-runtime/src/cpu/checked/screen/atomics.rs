//! A work-item's atomics in a screen. Those in global memory are applied in their chunk's [turn](super::turns).

use std::sync::atomic::AtomicU32;

use atomscope_atomics::{Op, Order, Scope};
use atomscope_checker::screen::{GroupMarker, MarkFormat, Touch};
use atomscope_image::abi::{Loaded, Modes};

use super::Doubt;
use super::arithmetic::reference_outcome;
use super::bindings::AtomicBinding;
use super::job::Deed;
use super::pages::Use;
use super::worker::Worker;
use crate::Address;
use crate::cpu::checked::hooks::scope_numbered;
use crate::cpu::checked::memory::raw::{low_bytes, read_bits, write_bits};

/// What an atomic in global memory leaves in its cells.
#[derive(Clone, Copy)]
pub struct AtomicMarks<'a> {
    pub cells: &'a [AtomicU32],
    pub mark: u32,
    pub since_barrier: u32,
    pub site: u32,
    pub adds_floats: bool,
}

impl<'a> Worker<'a> {
    /// `values` are the operand and the expected value. The result is zero if nothing uses it.
    pub fn atomic(
        &mut self,
        item: u32,
        site: u32,
        address: Address,
        values: [u64; 2],
        modes: Modes,
    ) -> Result<Loaded, Doubt> {
        let bytes = self.job.view.sites[self.site(site)].bytes as usize;
        if !self.locate(item, site, address, bytes, Touch::Atomic)? {
            return Err(Doubt::Kernel("has an atomic in private memory"));
        }
        let AtomicBinding { arithmetic, adds_floats, may_wait, .. } = self.bind_modes(site, modes)?;
        let binding = &self.bindings[site as usize];
        let (offset, tracked) = (address - binding.base, binding.tracked());
        self.accesses += 1;
        if may_wait && !self.needs_results {
            self.shorten_list()?;
            let marks = self.marks_for(item, site, (offset, bytes), true)?;
            self.list.push(address, values[0], arithmetic, marks);
            return Ok(Loaded { bits: 0, flag: 0 });
        } else if tracked.is_some() {
            self.shorten_list()?;
            // SAFETY: the binding holds the cell.
            if let Some(found) = unsafe { self.guess(arithmetic.op, address, bytes, values[1]) } {
                let marks = self.marks_for(item, site, (offset, bytes), false)?;
                self.job.note(Deed::Guess)?;
                self.list.push(address, found, arithmetic, marks);
                return Ok(Loaded { bits: found, flag: 0 });
            }
            self.take_turn_for_result(arithmetic.op.is_cas())?;
        } else {
            // Only a write may find its cell unwritten.
            self.touch_shared(
                offset,
                bytes,
                item,
                if arithmetic.op == Op::Store { Touch::Write } else { Touch::Atomic },
            )?;
        }
        // SAFETY: the binding holds the cell, which is the group's own unless this chunk has the turn.
        let old = unsafe { read_bits(address, bytes) };
        let new = reference_outcome(arithmetic, old, values)?;
        if tracked.is_some() {
            let marks = self.marks_for(item, site, (offset, bytes), new.is_some())?;
            self.mark_atomic(&marks);
        } else if new.is_some()
            && adds_floats
            && let Some(earlier) = self.shared.add_floats(offset, item, self.site(site))
        {
            self.job.note(Deed::UnorderedSumInShared)?;
            [earlier, self.site(site)].into_iter().for_each(|site| self.sums.note_unordered(site));
        }
        // SAFETY: as above.
        new.inspect(|&new| unsafe { write_bits(address, bytes, new) });
        Ok(Loaded { bits: old, flag: (arithmetic.op.is_cas() && new.is_some()).into() })
    }

    /// For a site that is bound to global memory. It also makes the page ready for the atomic.
    fn marks_for(
        &mut self,
        item: u32,
        site: u32,
        (offset, bytes): (usize, usize),
        writes: bool,
    ) -> Result<AtomicMarks<'a>, Doubt> {
        let binding = &self.bindings[site as usize];
        let (tracked, what) =
            (binding.tracked().expect("it is in global memory"), binding.atomic.use_when(writes));
        // In an allocation that is itself misaligned, it could lie in two pages.
        if !offset.is_multiple_of(bytes) {
            return Err(Doubt::BAD_ACCESS);
        }
        let page = self.page_of(tracked, offset, bytes)?;
        self.require_initialised(page, offset, bytes)?;
        writes.then(|| self.pages.save(page)).transpose()?;
        let (cells, mark) = (
            self.pages.cells(page, what.plane(), offset, bytes)?,
            GroupMarker::mark(self.visit(site)?, item),
        );
        tracked.make_ready(page, what);
        Ok(AtomicMarks {
            cells,
            mark,
            since_barrier: self.marker.since_barrier,
            site,
            adds_floats: what == Use::Sum,
        })
    }

    fn bind_modes(&mut self, site: u32, modes: Modes) -> Result<AtomicBinding, Doubt> {
        let (binding, scope) = (&mut self.bindings[site as usize], scope_numbered(modes.scope.into()));
        let is_relaxed = modes.order | modes.failure_order == Order::Relaxed as u8;
        let is_plain = match binding.tracked() {
            None => scope >= Scope::Group,
            Some(_) if !is_relaxed => false,
            Some(_) => scope == Scope::Device || scope == Scope::System && !binding.is_host_visible,
        };
        if !is_plain {
            return Err(Doubt::Kernel("has an atomic with an order, or with a scope that matters"));
        } else if binding.tracked().is_some() {
            self.job.note(if scope == Scope::Device { Deed::DeviceAtomic } else { Deed::SystemAtomic })?;
        } else if !is_relaxed {
            // To overlook the order that it gives within its group can only add doubts.
            self.job.note(Deed::Fence)?;
        }
        binding.atomic.modes = modes;
        Ok(binding.atomic)
    }

    #[inline(always)]
    pub fn mark_atomic(
        &mut self,
        &AtomicMarks { cells, mark, since_barrier, site, adds_floats }: &AtomicMarks,
    ) {
        for cell in cells {
            if !adds_floats {
                MarkFormat::mark_atomic(cell, mark);
            } else {
                self.sums.note(self.site(site), self.job.format.mark_sum(cell, mark, since_barrier));
            }
        }
    }

    /// What a compare-exchange finds if it would fail now, and its chunk need not wait to be sure. In a table whose keys
    /// stay once they are set, that is always right, and it is tested in the chunk's turn.
    ///
    /// # Safety
    /// The cell is valid.
    #[inline(always)]
    pub unsafe fn guess(&self, op: Op, address: Address, bytes: usize, expected: u64) -> Option<u64> {
        let may_guess = op.is_cas() && !self.has_turn && self.job.detail.guesses;
        // SAFETY: the caller vouches for the cell. Another thread may be writing it, and then either value will do.
        may_guess
            .then(|| unsafe { read_bits(address, bytes) })
            .filter(|&found| found != low_bytes(expected, bytes))
    }

    /// A chunk whose result `may_be_rare` does not yet stop the others from running ahead.
    pub fn take_turn_for_result(&mut self, may_be_rare: bool) -> Result<(), Doubt> {
        let may_be_rare = may_be_rare && self.job.detail.guesses;
        if !std::mem::replace(&mut self.needs_results, true) && !(may_be_rare && self.has_turn) {
            self.job.note_wait(may_be_rare);
        }
        if self.is_up_to_date() { Ok(()) } else { self.take_turn() }
    }
}
