//! The commonest accesses of a screen, each in a few instructions and with no call.
//!
//! Each does what [`Worker::access`] or [`Worker::atomic`] would, or returns `None` having changed only what they will
//! change too. It takes an access of a constant size whose site is bound, and whose page is [ready](super::pages::Use).

use std::sync::atomic::AtomicU32;

use atomscope_atomics::{Arithmetic, Op};
use atomscope_checker::screen::{Found, GroupMarker, Meeting, Touch};
use atomscope_image::abi::{Loaded, Modes};

use super::arithmetic::{outcome_of, prefetch};
use super::atomics::AtomicMarks;
use super::bindings::{AtomicBinding, Binding, cell_bytes};
use super::job::Deed;
use super::list::Joining;
use super::pages::PAGE_BYTES;
use super::worker::Worker;
use crate::Address;
use crate::cpu::checked::memory::raw::{read_bits, write_bits};

impl Binding {
    /// The marks of an access at an address where the site [is quick](Self::is_quick_at). `which` is an index into
    /// [`Self::ready`].
    #[inline(always)]
    fn ready_cells<'a>(&self, which: usize, address: Address, bytes: usize) -> Option<&'a [AtomicU32]> {
        // Marking a cell makes the processor wait for it, and the bytes should be on their way meanwhile.
        prefetch(address);
        let offset = address - self.base;
        // SAFETY: the binding is this screen's, and holds the bytes. They are aligned, so they lie in one page.
        unsafe {
            let first = self.ready[which]?.get(offset)?.add(offset % PAGE_BYTES / cell_bytes(bytes));
            Some(std::slice::from_raw_parts(first.as_ptr(), bytes / cell_bytes(bytes)))
        }
    }
}

/// Like `Iterator::all`, which the compiler would leave as a call.
#[inline(always)]
fn all(cells: &[AtomicU32], test: impl Fn(&AtomicU32) -> bool) -> bool {
    test(&cells[0]) && (cells.len() == 1 || test(&cells[1]))
}

impl<'a> Worker<'a> {
    #[inline(always)]
    fn quick_binding(&self, site: u32, address: Address) -> Option<&Binding> {
        // SAFETY: there is a binding for each of the code's sites.
        Some(unsafe { self.bindings.get_unchecked(site as usize) })
            .filter(|binding| binding.is_quick_at(address))
    }

    #[inline(always)]
    fn counted(&mut self, is_done: bool) -> Option<()> {
        is_done.then(|| self.accesses += 1)
    }

    /// For the first read of a cell of global memory, and a read of what many others have read.
    #[inline(always)]
    pub fn try_usual_read(&mut self, item: u32, site: u32, address: Address, bytes: usize) -> Option<()> {
        let (binding, marker) = (self.quick_binding(site, address)?, &self.marker);
        let is_done = match binding.ready[0] {
            None => self.shared.is_read_by_group(address - binding.base, bytes),
            Some(_) => all(
                binding.ready_cells(0, address, bytes)?,
                #[inline(always)]
                |cell| marker.try_usual_read(cell, binding.visit, item),
            ),
        };
        self.counted(is_done)
    }

    #[inline(always)]
    pub fn is_bound_to_shared(&self, site: u32) -> bool {
        self.bindings.get(site as usize).is_some_and(|binding| binding.ready[0].is_none())
    }

    /// For a site that [is bound to shared memory](Self::is_bound_to_shared).
    #[inline(always)]
    pub fn try_in_shared(
        &mut self,
        item: u32,
        site: u32,
        address: Address,
        bytes: usize,
        touch: Touch,
    ) -> Option<()> {
        let offset = address - self.quick_binding(site, address)?.base;
        let is_done = self.shared.try_touch(offset, bytes, item, touch);
        self.counted(is_done)
    }

    #[inline(always)]
    pub fn try_in_global(
        &mut self,
        item: u32,
        site: u32,
        address: Address,
        bytes: usize,
        touch: Touch,
    ) -> Option<()> {
        let (binding, marker) = (self.quick_binding(site, address)?, &self.marker);
        let mark = GroupMarker::mark(Some(binding.visit).filter(|&visit| marker.is_current(visit))?, item);
        let is_done = all(
            binding.ready_cells(0, address, bytes)?,
            #[inline(always)]
            |cell| {
                Found::NoWrite
                    == if touch == Touch::Read { marker.read(cell, mark) } else { marker.write(cell, mark) }
            },
        );
        self.counted(is_done)
    }

    /// For an atomic that only [joins](super::list) one that is listed.
    #[inline(always)]
    pub fn try_join(
        &mut self,
        (item, site): (u32, u32),
        (address, bytes): (Address, usize),
        operand: u64,
        modes: Modes,
    ) -> Option<()> {
        let binding = self.bindings.get(site as usize).filter(|binding| binding.atomic.modes == modes)?;
        match binding.atomic.joining {
            Joining::ByFolding => self.list.try_fold(address, site, bytes, operand)?,
            Joining::AsAddend if self.marker.is_current(binding.visit) => {
                let mark = GroupMarker::mark(binding.visit, item);
                self.list.try_add(address, site, (bytes, operand), |earlier| {
                    matches!(
                        self.job.format.meet(earlier, mark, self.marker.since_barrier),
                        Meeting::Unordered { .. }
                    )
                })?;
            }
            _ => return None,
        }
        self.counted(true)
    }

    /// For an atomic of 4 or 8 bytes. `op` is its operation, if that is known here.
    #[inline(always)]
    pub fn try_atomic(
        &mut self,
        (item, site): (u32, u32),
        (address, bytes): (Address, usize),
        (op, values): (Option<Op>, [u64; 2]),
        modes: Modes,
    ) -> Option<Loaded> {
        let binding = self.quick_binding(site, address).filter(|binding| binding.atomic.modes == modes)?;
        let AtomicBinding { arithmetic, adds_floats, may_wait, .. } = binding.atomic;
        let (arithmetic, mark) = (
            Arithmetic { op: op.unwrap_or(arithmetic.op), ..arithmetic },
            GroupMarker::mark(binding.visit, item),
        );
        let marks = |cells, adds_floats| AtomicMarks {
            cells,
            mark,
            since_barrier: self.marker.since_barrier,
            site,
            adds_floats,
        };
        let is_shared = binding.ready[0].is_none();
        if if is_shared {
            adds_floats || arithmetic.op == Op::Store
        } else {
            !self.marker.is_current(binding.visit)
        } {
            return None;
        } else if op.is_none() && may_wait && !self.needs_results {
            let marks = marks(binding.ready_cells(0, address, bytes)?, adds_floats);
            self.list.try_push(address, values[0], arithmetic, marks)?;
            self.accesses += 1;
            return Some(Loaded { bits: 0, flag: 0 });
        } else if !is_shared && !self.is_up_to_date() {
            // SAFETY: the binding holds the cell.
            let found = unsafe { self.guess(arithmetic.op, address, bytes, values[1]) }?;
            let marks =
                marks(binding.ready_cells(1, address, bytes).filter(|_| self.job.has(Deed::Guess))?, false);
            if !self.list.has_guess(address, site, found) {
                self.list.try_push(address, found, arithmetic, marks)?;
            }
            self.accesses += 1;
            return Some(Loaded { bits: found, flag: 0 });
        }
        // SAFETY: the binding holds the cell, which is the group's own unless this chunk has the turn.
        let old = unsafe { read_bits(address, bytes) };
        let new = outcome_of(arithmetic, bytes, old, values)?;
        if is_shared {
            let offset = address - binding.base;
            self.shared.try_touch(offset, bytes, item, Touch::Atomic).then_some(())?;
        } else {
            let marks = marks(
                binding.ready_cells(usize::from(new.is_none()), address, bytes)?,
                adds_floats && new.is_some(),
            );
            self.mark_atomic(&marks);
        }
        self.accesses += 1;
        // SAFETY: as above.
        new.inspect(|&new| unsafe { write_bits(address, bytes, new) });
        Some(Loaded { bits: old, flag: (arithmetic.op.is_cas() && new.is_some()).into() })
    }
}
