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

/// For an atomic whose result nothing uses.
pub const NO_RESULT: Loaded = Loaded { bits: 0, flag: 0 };

/// The arguments of an atomic's hook.
pub struct AtomicCall {
    pub item: u32,
    pub site: u32,
    pub address: Address,
    pub bytes: usize,
    pub operand: u64,
    pub expected: u64,
    pub modes: Modes,
}

impl AtomicCall {
    /// Writes the new value, if there is one, and gives the hook's result.
    ///
    /// # Safety
    /// The cell is valid, and no other thread applies an atomic to it.
    #[inline(always)]
    pub unsafe fn conclude(&self, op: Op, old: u64, new: Option<u64>) -> Loaded {
        // SAFETY: the caller vouches for the cell.
        new.inspect(|&new| unsafe { write_bits(self.address, self.bytes, new) });
        Loaded { bits: old, flag: (op.is_cas() && new.is_some()).into() }
    }
}

impl<'a> Worker<'a> {
    pub fn atomic(&mut self, call: &AtomicCall) -> Result<Loaded, Doubt> {
        if !self.locate(call.item, call.site, call.address, call.bytes, Touch::Atomic)? {
            return Err(Doubt::Kernel("has an atomic in private memory"));
        }
        let atomic = self.bind_modes(call.site, call.modes)?;
        self.accesses += 1;
        match self.bindings[call.site as usize].tracked() {
            Some(_) => self.global_atomic(call, atomic),
            None => self.shared_atomic(call, atomic),
        }
    }

    fn shared_atomic(&mut self, call: &AtomicCall, atomic: AtomicBinding) -> Result<Loaded, Doubt> {
        let (offset, site) = (call.address - self.shared_start, self.site(call.site));
        self.touch_shared(offset, call.bytes, call.item, atomic.touch())?;
        // SAFETY: the binding holds the cell, which is the group's own.
        let old = unsafe { read_bits(call.address, call.bytes) };
        let new = reference_outcome(atomic.arithmetic, old, [call.operand, call.expected])?;
        if new.is_some()
            && atomic.adds_floats
            && let Some(earlier) = self.shared.add_floats(offset, call.item, site)
        {
            self.job.note(Deed::UnorderedSumInShared)?;
            [earlier, site].into_iter().for_each(|site| self.sums.note_unordered(site));
        }
        // SAFETY: as above.
        Ok(unsafe { call.conclude(atomic.arithmetic.op, old, new) })
    }

    fn global_atomic(
        &mut self,
        call: &AtomicCall,
        AtomicBinding { arithmetic, may_wait, .. }: AtomicBinding,
    ) -> Result<Loaded, Doubt> {
        self.shorten_list()?;
        if may_wait && !self.needs_results {
            let marks = self.marks_for(call, true)?;
            self.list.push(call.address, call.operand, arithmetic, marks);
            return Ok(NO_RESULT);
        }
        // SAFETY: the binding holds the cell.
        if let Some(found) = unsafe { self.guess(call, arithmetic.op) } {
            let marks = self.marks_for(call, false)?;
            self.job.note(Deed::Guess)?;
            self.list.push(call.address, found, arithmetic, marks);
            return Ok(Loaded { bits: found, flag: 0 });
        }
        self.take_turn_for_result(arithmetic.op.is_cas())?;
        // SAFETY: the binding holds the cell, and this chunk has the turn.
        let old = unsafe { read_bits(call.address, call.bytes) };
        let new = reference_outcome(arithmetic, old, [call.operand, call.expected])?;
        let marks = self.marks_for(call, new.is_some())?;
        self.mark_atomic(&marks);
        // SAFETY: as above.
        Ok(unsafe { call.conclude(arithmetic.op, old, new) })
    }

    /// For a site that is bound to global memory. It also makes the page ready for the atomic.
    fn marks_for(
        &mut self,
        &AtomicCall { item, site, address, bytes, .. }: &AtomicCall,
        writes: bool,
    ) -> Result<AtomicMarks<'a>, Doubt> {
        let binding = &self.bindings[site as usize];
        let offset = address - binding.base;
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
    pub unsafe fn guess(
        &self,
        &AtomicCall { address, bytes, expected, .. }: &AtomicCall,
        op: Op,
    ) -> Option<u64> {
        let may_guess = op.is_cas() && !self.has_turn && self.job.detail.guesses;
        // SAFETY: the caller vouches for the cell. Another thread may be writing it, and then either value will do.
        may_guess
            .then(|| unsafe { read_bits(address, bytes) })
            .filter(|&found| found != low_bytes(expected, bytes))
    }

    /// A chunk whose result `may_be_rare` does not yet stop the others from running ahead.
    pub fn take_turn_for_result(&mut self, may_be_rare: bool) -> Result<(), Doubt> {
        let may_be_rare = may_be_rare && self.job.detail.guesses;
        let counts = !may_be_rare || !self.has_turn;
        if !std::mem::replace(&mut self.needs_results, true) && counts {
            self.job.note_wait(may_be_rare);
        }
        if self.is_up_to_date() { Ok(()) } else { self.take_turn() }
    }
}
