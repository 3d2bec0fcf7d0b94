//! The commonest accesses of a screen, each in a few instructions and with no call.
//!
//! Each does what [`Worker::access`] or [`Worker::atomic`] would, or returns `None` having changed only what they will
//! change too. It takes an access of a constant size whose site is bound, and whose page is [ready](super::pages::Use).

use std::sync::atomic::AtomicU32;

use atomscope_atomics::{Arithmetic, Op};
use atomscope_checker::screen::{Found, GroupMarker, Meeting, Touch};
use atomscope_image::abi::Loaded;

use super::arithmetic::{outcome_of, prefetch};
use super::atomics::{AtomicCall, AtomicMarks, NO_RESULT};
use super::bindings::{AtomicBinding, Binding, cell_bytes};
use super::job::Deed;
use super::list::Joining;
use super::pages::{PAGE_BYTES, Plane};
use super::worker::Worker;
use crate::Address;
use crate::cpu::checked::memory::raw::read_bits;

/// A plain access of a constant size.
#[derive(Clone, Copy)]
pub struct Quick<'a> {
    pub binding: &'a Binding,
    pub item: u32,
    pub address: Address,
    pub bytes: usize,
}

impl Quick<'_> {
    #[inline(always)]
    fn offset(self) -> usize {
        self.address - self.binding.base
    }
}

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
    pub fn quick_binding(&self, site: u32, address: Address) -> Option<&Binding> {
        // SAFETY: there is a binding for each of the code's sites.
        Some(unsafe { self.bindings.get_unchecked(site as usize) })
            .filter(|binding| binding.is_quick_at(address))
    }

    #[inline(always)]
    fn counted(&mut self, is_done: bool) -> Option<()> {
        is_done.then(|| self.accesses += 1)
    }

    /// This and the next six are for a binding that [is quick](Binding::is_quick_at) at the address. These two take the
    /// first read of a cell, and a read of what many others have read.
    #[inline(always)]
    pub fn try_usual_in_shared(&mut self, access: Quick) -> Option<()> {
        let is_done = self.shared.try_usual_read(access.offset(), access.bytes, access.item);
        self.counted(is_done)
    }

    #[inline(always)]
    pub fn try_usual_in_global(&mut self, Quick { binding, item, address, bytes }: Quick) -> Option<()> {
        let is_done = all(
            binding.ready_cells(0, address, bytes)?,
            #[inline(always)]
            |cell| self.marker.try_usual_read(cell, binding.visit, item),
        );
        self.counted(is_done)
    }

    /// These two take a write to cells that nothing has used, or in shared memory, not since the last barrier.
    #[inline(always)]
    pub fn try_first_write_in_shared(&mut self, access: Quick) -> Option<()> {
        let is_done = self.shared.try_first_write(access.offset(), access.bytes, access.item);
        self.counted(is_done)
    }

    #[inline(always)]
    pub fn try_first_write_in_global(&mut self, access: Quick) -> Option<()> {
        let mark = self.current_mark(access)?;
        let is_done = all(
            access.binding.ready_cells(0, access.address, access.bytes)?,
            #[inline(always)]
            |cell| self.marker.try_first_write(cell, mark),
        );
        self.counted(is_done)
    }

    #[inline(always)]
    pub fn try_in_shared(&mut self, access: Quick, touch: Touch) -> Option<()> {
        let is_done = self.shared.try_touch(access.offset(), access.bytes, access.item, touch);
        self.counted(is_done)
    }

    /// For cells that the screen has not written.
    #[inline(always)]
    pub fn try_in_global(&mut self, access: Quick, touch: Touch) -> Option<()> {
        let (marker, mark) = (&self.marker, self.current_mark(access)?);
        let is_done = all(
            access.binding.ready_cells(0, access.address, access.bytes)?,
            #[inline(always)]
            |cell| {
                Found::NoWrite
                    == if touch == Touch::Read { marker.read(cell, mark) } else { marker.write(cell, mark) }
            },
        );
        self.counted(is_done)
    }

    /// For cells that this group has written, as in a loop that adds to an element of its output.
    #[inline(always)]
    pub fn try_after_own_write(&mut self, access: Quick, touch: Touch) -> Option<()> {
        let (marker, mark, offset) = (&self.marker, self.current_mark(access)?, access.offset());
        let page = access.binding.tracked().filter(|_| !access.binding.is_read_only)?.page_at(offset)?;
        let (writes, reads) = (page.plane(Plane::Plain)?, page.plane(Plane::ReadsSinceWrite));
        let width = cell_bytes(access.bytes);
        for index in (offset % PAGE_BYTES / width..).take(access.bytes / width) {
            let (write, reads) = (writes.get(index)?, reads.and_then(|reads| reads.get(index)));
            marker.follows_write(write, mark).then_some(())?;
            if touch == Touch::Read {
                marker.read_after_write(reads?, mark);
            } else {
                marker.write(write, mark);
                reads.is_none_or(|reads| marker.clear(reads, mark)).then_some(())?;
            }
        }
        self.counted(true)
    }

    #[inline(always)]
    fn current_mark(&self, Quick { binding, item, .. }: Quick) -> Option<u32> {
        self.marker.is_current(binding.visit).then(|| GroupMarker::mark(binding.visit, item))
    }

    #[inline(always)]
    pub fn may_join(&self, site: u32) -> bool {
        !self.needs_results
            && self.bindings.get(site as usize).is_some_and(|it| it.atomic.joining != Joining::Never)
    }

    /// The commonest case of [`Self::try_join`].
    #[inline(always)]
    pub fn try_count(
        &mut self,
        &AtomicCall { site, address, operand, modes, .. }: &AtomicCall,
    ) -> Option<Loaded> {
        let atomic = &self.bindings.get(site as usize)?.atomic;
        (atomic.joining == Joining::ByAdding && atomic.is_for(modes)).then_some(())?;
        self.list.try_add_integer(address, site, operand)?;
        self.counted(true).map(|()| NO_RESULT)
    }

    /// For an atomic that only [joins](super::list) one that is listed.
    #[inline(always)]
    pub fn try_join(
        &mut self,
        &AtomicCall { item, site, address, bytes, operand, modes, .. }: &AtomicCall,
    ) -> Option<Loaded> {
        let binding = self.bindings.get(site as usize).filter(|binding| binding.atomic.is_for(modes))?;
        match binding.atomic.joining {
            Joining::ByAdding => self.list.try_add_integer(address, site, operand)?,
            Joining::ByFolding => self.list.try_fold(address, site, bytes, operand)?,
            Joining::AsAddend if self.marker.is_current(binding.visit) => {
                let (format, mark) = (self.job.format, GroupMarker::mark(binding.visit, item));
                // The cell may hold this work-item's mark from another site, which the add would replace.
                let is_unordered = |earlier| {
                    format.group(earlier) != format.group(mark)
                        || self.sums.has_one_site()
                            && matches!(
                                format.meet(earlier, mark, self.marker.since_barrier),
                                Meeting::Unordered { .. }
                            )
                };
                self.list.try_add_float(address, site, (bytes, operand), is_unordered)?;
            }
            _ => return None,
        }
        self.counted(true).map(|()| NO_RESULT)
    }

    /// For an atomic of 4 or 8 bytes. `op` is its operation, if that is known here.
    #[inline(always)]
    pub fn try_atomic(&mut self, call: &AtomicCall, op: Option<Op>) -> Option<Loaded> {
        let binding = self
            .quick_binding(call.site, call.address)
            .filter(|binding| binding.atomic.is_for(call.modes))?;
        let AtomicBinding { arithmetic, may_wait, .. } = binding.atomic;
        let arithmetic = Arithmetic { op: op.unwrap_or(arithmetic.op), ..arithmetic };
        let loaded = if binding.is_in_shared() {
            self.try_shared_atomic(call, arithmetic)
        } else if op.is_none() && may_wait && !self.needs_results {
            let marks = self.ready_marks(call, true)?;
            self.list.try_push(call.address, call.operand, arithmetic, marks).map(|()| NO_RESULT)
        } else if self.is_up_to_date() {
            // Which marks a compare-exchange needs depends on its cell, and one that fails is mostly tried again.
            if op.is_some() {
                binding.prefetch_marks(call.address);
            }
            // SAFETY: the binding holds the cell, and this chunk has the turn.
            unsafe {
                call.try_perform(
                    arithmetic,
                    #[inline(always)]
                    |writes| {
                        let marks = self.ready_marks(call, writes)?;
                        self.mark_atomic(&marks);
                        Some(())
                    },
                )
            }
        } else {
            self.try_guess(call, arithmetic)
        };
        self.counted(loaded.is_some()).and(loaded)
    }

    /// This and the next two are for a site that is quick at the call's address.
    #[inline(always)]
    fn try_shared_atomic(&mut self, call: &AtomicCall, arithmetic: Arithmetic) -> Option<Loaded> {
        let Binding { base, atomic, .. } =
            self.bindings.get(call.site as usize).filter(|it| !it.atomic.adds_floats)?;
        let (offset, touch) = (call.address - base, atomic.touch());
        // SAFETY: the binding holds the cell, which is the group's own.
        unsafe {
            call.try_perform(
                arithmetic,
                #[inline(always)]
                |_| self.shared.try_touch(offset, call.bytes, call.item, touch).then_some(()),
            )
        }
    }

    #[inline(always)]
    fn try_guess(&mut self, call: &AtomicCall, arithmetic: Arithmetic) -> Option<Loaded> {
        // SAFETY: the binding holds the cell.
        let found = unsafe { self.guess(call, arithmetic.op) }.filter(|_| self.job.has(Deed::Guess))?;
        if !self.list.has_guess(call.address, call.site, found) {
            let marks = self.ready_marks(call, false)?;
            self.list.try_push(call.address, found, arithmetic, marks)?;
        }
        Some(Loaded { bits: found, flag: 0 })
    }

    #[inline(always)]
    fn ready_marks(
        &self,
        &AtomicCall { item, site, address, bytes, .. }: &AtomicCall,
        writes: bool,
    ) -> Option<AtomicMarks<'a>> {
        let binding =
            self.bindings.get(site as usize).filter(|binding| self.marker.is_current(binding.visit))?;
        Some(AtomicMarks {
            cells: binding.ready_cells(usize::from(!writes), address, bytes)?,
            mark: GroupMarker::mark(binding.visit, item),
            since_barrier: self.marker.since_barrier,
            site,
            adds_floats: writes && binding.atomic.adds_floats,
        })
    }
}

impl AtomicCall {
    /// `mark` hears whether it writes, and may refuse.
    ///
    /// # Safety
    /// The cell is valid, and no other thread applies an atomic to it.
    #[inline(always)]
    unsafe fn try_perform(
        &self,
        arithmetic: Arithmetic,
        mark: impl FnOnce(bool) -> Option<()>,
    ) -> Option<Loaded> {
        // SAFETY: the caller vouches for the cell.
        unsafe {
            let old = read_bits(self.address, self.bytes);
            let new = outcome_of(arithmetic, self.bytes, old, [self.operand, self.expected])?;
            mark(new.is_some())?;
            Some(self.conclude(arithmetic.op, old, new))
        }
    }
}
