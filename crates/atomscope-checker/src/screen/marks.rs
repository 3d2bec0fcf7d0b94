//! The screen of global memory. Each cell has one *mark* of four bytes, which all threads share.
//!
//! From its highest bits down, a mark holds a group, a *visit*, a work-item and a state. A visit is a site between two
//! of the group's barriers, and a group numbers its visits as it makes them. So a comparison of two marks tells whether
//! they are of one group, and whether a barrier lies between them.
//!
//! A cell that several groups read keeps the lowest group's mark. No mark therefore depends on which thread came first.
//!
//! Marks change by compare-exchange, which takes longer than the rest of an access does. The commonest change, a *claim*
//! of an empty cell, may be a plain store instead. If two threads then claim one cell at once, one mark is lost. That
//! always shows, because cells never become empty again: the screen ends with more claims than marks, and must be undone.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const STATE_BITS: u32 = 2;
const STATE: u32 = (1 << STATE_BITS) - 1;
/// Others of its group have read the cell between the same barriers. With no state, only the mark's work-item has.
const READ_BY_ITEMS: u32 = 1;
const WRITTEN: u32 = 2;
/// It has the bit of [`READ_BY_ITEMS`], so that setting that bit changes nothing.
const READ_BY_GROUPS: u32 = 3;
/// The only state of an add of floats: a later one does not follow it.
const UNORDERED: u32 = 1;

/// How one screen's marks divide their bits.
#[derive(Clone, Copy)]
pub struct MarkFormat {
    visit_shift: u32,
    group_shift: u32,
    wave_width: u32,
}

/// How an add of floats stands to an earlier one on its cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meeting {
    InOrder,
    /// Only a wave sync could have ordered them, and marks do not tell.
    InWave,
    /// With the earlier one's mark, unless another add has met it so before.
    Unordered {
        earlier: Option<u32>,
    },
}

impl MarkFormat {
    /// With more work-items in one screen, a group would have too few visits.
    pub const MOST_ITEMS: u64 = 1 << 24;

    /// For so many groups of so many work-items. In a kernel with no wave sync, `wave_width` may be 1.
    pub fn new(groups: u64, items: u32, wave_width: u32) -> Self {
        Self {
            wave_width,
            visit_shift: STATE_BITS + items.next_power_of_two().ilog2(),
            group_shift: u32::BITS - groups.next_power_of_two().ilog2().max(1),
        }
    }

    /// The group's place among those of the screen.
    #[inline]
    pub fn group(self, mark: u32) -> u32 {
        mark >> self.group_shift
    }

    /// How many visits its group had made before.
    #[inline]
    pub fn visit(self, mark: u32) -> u32 {
        ((mark & !(u32::MAX << self.group_shift)) >> self.visit_shift) - 1
    }

    #[inline]
    pub fn item(self, mark: u32) -> u32 {
        (mark & !(u32::MAX << self.visit_shift)) >> STATE_BITS
    }

    /// Relaxed atomics do not race with each other, so the first one's mark stands for all. They have cells of their own,
    /// and must come one at a time, in the order of their groups.
    #[inline(always)]
    pub fn mark_atomic(cell: &AtomicU32, mark: u32) {
        if cell.load(Relaxed) == 0 {
            cell.store(mark, Relaxed);
        }
    }

    /// How an add of floats stands to an earlier one, given its group's [`GroupMarker::since_barrier`].
    #[inline(always)]
    pub fn meet(self, earlier: u32, later: u32, since_barrier: u32) -> Meeting {
        let items = self.item(earlier) ^ self.item(later);
        match self.group(earlier) == self.group(later) {
            true if earlier < since_barrier || items == 0 => Meeting::InOrder,
            true if items < self.wave_width => Meeting::InWave,
            _ => Meeting::Unordered { earlier: (earlier & UNORDERED == 0).then_some(earlier) },
        }
    }

    /// The same as [`Self::mark_atomic`] for an add of floats. It takes the place of one that it follows.
    #[inline(always)]
    pub fn mark_sum(self, cell: &AtomicU32, mark: u32, since_barrier: u32) -> Meeting {
        let old = cell.load(Relaxed);
        let meeting = if old == 0 { Meeting::InOrder } else { self.meet(old, mark, since_barrier) };
        match meeting {
            Meeting::InOrder => cell.store(mark, Relaxed),
            Meeting::Unordered { earlier: Some(_) } => cell.store(old | UNORDERED, Relaxed),
            _ => {}
        }
        meeting
    }

    /// A cell's mark without its state if it is a plain write's, and otherwise zero.
    #[inline(always)]
    pub fn if_written(mark: u32) -> u32 {
        if mark & STATE == WRITTEN { mark & !STATE } else { 0 }
    }

    /// The other way round.
    #[inline(always)]
    pub fn unless_written(mark: u32) -> u32 {
        mark & !STATE ^ Self::if_written(mark)
    }
}

/// What an access finds in its cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    /// Nothing that it could race with, and no write.
    NoWrite,
    /// A write that it follows. The reads since that write have marks of their own, in a second cell that only this
    /// group uses. A read must be given to that cell too, and a write must [`GroupMarker::clear`] it.
    OwnWrite,
    Doubt,
}

/// Which changes to marks take a compare-exchange.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Care {
    /// No other thread is running a group.
    Alone,
    ExceptClaims,
    /// Writes that claim one cell race anyway, so their collision wastes nothing.
    ExceptClaimsByWrites,
    #[default]
    Always,
}

/// Makes the running group's marks, and judges those that it finds.
#[derive(Clone, Default)]
pub struct GroupMarker {
    /// The group's marks lie from `first` to `last`.
    first: u32,
    last: u32,
    /// Those below this were made before its latest barrier.
    pub since_barrier: u32,
    /// Its latest visit. Its first is not `first`, since a mark of zero means that nothing has used the cell.
    visit: u32,
    visit_step: u32,
    care: Care,
    /// The marks of lower groups that other threads may be running.
    rivals: Range<u32>,
    pub claims: Cell<u64>,
    /// How often it has changed a mark of those, or of a higher group. With many, claims are likely to collide.
    pub contacts: Cell<u64>,
}

impl GroupMarker {
    /// A mark that [is settled](Self::is_settled) for every group but the first.
    pub const SETTLED: u32 = READ_BY_GROUPS;

    /// `rivals` are the lower groups that other threads may be running.
    pub fn new(format: MarkFormat, group: u32, care: Care, rivals: Range<u32>) -> Self {
        let (first, visit_step) = (group << format.group_shift, 1 << format.visit_shift);
        Self {
            first,
            last: first | !(u32::MAX << format.group_shift),
            since_barrier: first + visit_step,
            visit: first,
            visit_step,
            care,
            rivals: rivals.start << format.group_shift..rivals.end << format.group_shift,
            ..Self::default()
        }
    }

    /// `None` if the group has none left.
    pub fn new_visit(&mut self) -> Option<u32> {
        self.visit = self.visit.checked_add(self.visit_step).filter(|&visit| visit <= self.last)?;
        Some(self.visit)
    }

    /// Whether the visit, which is this group's or a lower one's, lasts still.
    #[inline(always)]
    pub fn is_current(&self, visit: u32) -> bool {
        visit >= self.since_barrier
    }

    #[inline(always)]
    pub fn mark(visit: u32, item: u32) -> u32 {
        visit | item << STATE_BITS
    }

    /// The group passes a barrier that orders global memory.
    pub fn barrier(&mut self) {
        self.since_barrier = self.visit.saturating_add(self.visit_step);
    }

    /// Whether lower groups have left a cell with this mark so that no read by this group or a higher one changes it.
    #[inline(always)]
    pub fn is_settled(&self, mark: u32) -> bool {
        mark & STATE == READ_BY_GROUPS && mark < self.first
    }

    /// Does what [`Self::read`] does if nothing has used the cell, or if it is settled. Returns whether it
    /// did. The visit need not be current.
    #[inline(always)]
    pub fn try_usual_read(&self, cell: &AtomicU32, visit: u32, item: u32) -> bool {
        match cell.load(Relaxed) {
            0 => self.is_current(visit) && self.claim(cell, Self::mark(visit, item), Care::ExceptClaims),
            old => self.is_settled(old),
        }
    }

    /// Whether the access follows every one that the old mark stands for.
    #[inline(always)]
    fn follows(&self, old: u32, mark: u32) -> bool {
        (self.first..=self.last).contains(&old)
            && old & STATE != READ_BY_GROUPS
            && (old < self.since_barrier || self.is_same_item(old, mark) && old & STATE != READ_BY_ITEMS)
    }

    #[inline(always)]
    fn is_same_item(&self, old: u32, mark: u32) -> bool {
        (old ^ mark) & (self.visit_step - 1) & !STATE == 0
    }

    /// It is a plain store unless the group takes more care than `plain_up_to`.
    #[inline(always)]
    fn replace(&self, cell: &AtomicU32, old: u32, new: u32, plain_up_to: Care) -> Result<u32, u32> {
        if self.care > plain_up_to {
            return cell.compare_exchange(old, new, Relaxed, Relaxed);
        }
        cell.store(new, Relaxed);
        Ok(old)
    }

    #[inline(always)]
    fn claim(&self, cell: &AtomicU32, mark: u32, plain_up_to: Care) -> bool {
        // Rust 1.95 miscompiles the shorter form that adds the outcome as a number, and then returns it to a branch.
        self.replace(cell, 0, mark, plain_up_to).inspect(|_| self.claims.set(self.claims.get() + 1)).is_ok()
    }

    #[inline(always)]
    pub fn read(&self, cell: &AtomicU32, mark: u32) -> Found {
        loop {
            let old = cell.load(Relaxed);
            let new = match old & STATE {
                _ if old == 0 && self.claim(cell, mark, Care::ExceptClaims) => return Found::NoWrite,
                _ if old == 0 => continue,
                WRITTEN if self.follows(old, mark) => return Found::OwnWrite,
                WRITTEN => return Found::Doubt,
                _ if old < self.first => old | READ_BY_GROUPS,
                _ if old > self.last => mark | READ_BY_GROUPS,
                READ_BY_GROUPS if old < self.since_barrier => mark | READ_BY_GROUPS,
                _ if old < self.since_barrier => mark,
                _ if self.is_same_item(old, mark) => old,
                _ => old | READ_BY_ITEMS,
            };
            if new == old {
                return Found::NoWrite;
            }
            self.contacts.set(self.contacts.get() + u64::from(old > self.last || self.rivals.contains(&old)));
            if self.replace(cell, old, new, Care::Alone).is_ok() {
                return Found::NoWrite;
            }
        }
    }

    /// Whether the access would find [`Found::OwnWrite`].
    #[inline(always)]
    pub fn follows_write(&self, cell: &AtomicU32, mark: u32) -> bool {
        let old = cell.load(Relaxed);
        old & STATE == WRITTEN && self.follows(old, mark)
    }

    /// For the second cell of [`Found::OwnWrite`], whose claims do not count.
    #[inline(always)]
    pub fn read_after_write(&self, reads: &AtomicU32, mark: u32) {
        Self { care: Care::Alone, ..self.clone() }.read(reads, mark);
    }

    /// Does what [`Self::write`] does if nothing has used the cell. Returns whether it did.
    #[inline(always)]
    pub fn try_first_write(&self, cell: &AtomicU32, mark: u32) -> bool {
        cell.load(Relaxed) == 0 && self.claim(cell, mark | WRITTEN, Care::ExceptClaimsByWrites)
    }

    #[inline(always)]
    pub fn write(&self, cell: &AtomicU32, mark: u32) -> Found {
        let old = cell.load(Relaxed);
        if old == 0 && self.claim(cell, mark | WRITTEN, Care::ExceptClaimsByWrites) {
            Found::NoWrite
        } else if old == 0 || !self.follows(old, mark) {
            Found::Doubt
        } else if old & STATE == WRITTEN {
            // No other group changes such a mark.
            cell.store(mark | WRITTEN, Relaxed);
            Found::OwnWrite
        } else {
            self.replace(cell, old, mark | WRITTEN, Care::Alone).map_or(Found::Doubt, |_| Found::NoWrite)
        }
    }

    /// A write takes the place of the reads since the last. Returns whether it follows them.
    #[inline(always)]
    pub fn clear(&self, reads: &AtomicU32, mark: u32) -> bool {
        let old = reads.load(Relaxed);
        let follows = old == 0 || self.follows(old, mark);
        if follows {
            reads.store(0, Relaxed);
        }
        follows
    }
}
