//! The usual access, in a few comparisons and with no call: it covers one cell, whose history is
//! inline and is ordered by streams, barriers or program order alone. The outcome agrees with
//! [`add_inline`](crate::history::add_inline), but may keep a record that that would drop.

use atomscope_atomics::{Order, Scope};

use crate::arena::Cell;
use crate::checker::Checker;
use crate::clock::Tick;
use crate::event::{Access, Atomic, Effect, Item};
use crate::group::Group;
use crate::record::{Class, Forms, Operation, Record};
use crate::shadow::PAGE_BYTES;
use crate::timeline::Timeline;

/// The shadow of a region this small stays in the processor's cache.
const CACHED_BYTES: u64 = 64 << 10;

impl Checker {
    /// Does what [`Self::read`] does if that is quick, and otherwise nothing. Returns whether it did.
    #[inline(always)]
    pub fn try_read(&mut self, item: Item, access: Access) -> bool {
        self.try_access(item, access, Operation::Read).is_some()
    }

    /// The same for [`Self::write`].
    #[inline(always)]
    pub fn try_write(&mut self, item: Item, access: Access) -> bool {
        self.try_access(item, access, Operation::Write { fenced: false }).is_some()
    }

    /// The same for [`Self::atomic`].
    #[inline(always)]
    pub fn try_atomic(&mut self, item: Item, access: Access, atomic: Atomic) -> bool {
        let Atomic { effect, order, scope } = atomic;
        if order != Order::Relaxed
            || item.group != self.groups.selected()
            || self.groups.current.is_fenced(item.index)
        {
            return false;
        }
        let done = self.try_access(item, access, Operation::Atomic { effect, scope, fenced: false });
        done.map(|(class, shared)| self.log_signal(item.index, access, atomic, class, shared)).is_some()
    }

    /// Says that an access is coming, so that its shadow can be fetched meanwhile.
    #[inline(always)]
    pub fn expect(&mut self, access: Access) {
        let page = self
            .shadow
            .regions
            .get(access.region.0 as usize)
            .filter(|region| region.bytes > CACHED_BYTES)
            .and_then(|region| region.pages.get((access.offset / PAGE_BYTES) as usize));
        if let Some(stored) = page.and_then(|page| self.shadow.arena.cell(page.cell_at(access.offset))) {
            std::hint::black_box(stored[0][0]);
        }
    }

    /// Returns the access's class, and whether it is in shared memory.
    #[inline(always)]
    fn try_access(&mut self, item: Item, access: Access, operation: Operation) -> Option<(Class, bool)> {
        let formed = self.forms.usual(access.site, operation)?;
        let group = &self.groups.current;
        let region = self.shadow.regions.get(access.region.0 as usize)?;
        let page = region.pages.get((access.offset / PAGE_BYTES) as usize)?;
        if item.group != self.groups.selected()
            || !page.has_cell(access.offset, access.bytes)
            || page.whole_tick >= group.horizon
        {
            return None;
        }
        let stored = self.shadow.arena.cell(page.cell_at(access.offset))?;
        let (plane, stale) = group.space(region.shared, &self.timeline);
        let new = Record::new(group.try_tick(item.index)?, item.index, formed.form);
        let usual = Usual {
            timeline: &self.timeline,
            forms: &self.forms,
            group,
            plane,
            stale,
            new,
            class: formed.class,
        };
        let cell = Cell::load(stored);
        let after = match operation {
            Operation::Read => usual.after_read(cell),
            Operation::Write { .. } => usual.after_write(cell),
            Operation::Atomic { effect, scope, .. } => usual.after_atomic(cell, effect, scope),
            Operation::Copy(_) => None,
        };
        after?.store(stored);
        Some((formed.class, region.shared))
    }
}

/// A cheap and partial [`Viewpoint`](crate::viewpoint::Viewpoint).
struct Usual<'a> {
    timeline: &'a Timeline,
    forms: &'a Forms,
    group: &'a Group,
    plane: usize,
    stale: Tick,
    new: Record,
    class: Class,
}

/// Each `after_` gives the cell after the access, if it is plain that there is no race. The older
/// record of a spilled cell is a marker, which is neither stale nor known.
impl Usual<'_> {
    #[inline(always)]
    fn after_write(&self, Cell([older, newer]): Cell) -> Option<Cell> {
        let is_over = |record| self.is_stale(record) || self.knows(record);
        (is_over(older) && is_over(newer)).then_some(self.alone())
    }

    #[inline(always)]
    fn after_read(&self, cell: Cell) -> Option<Cell> {
        let Cell([older, newer]) = cell;
        let has_older = !self.is_stale(older);
        if has_older && !self.knows(older) {
            return None;
        }
        if self.is_stale(newer) {
            return Some(self.alone());
        }
        if self.forms.try_class(newer)? != self.class {
            return (!has_older && self.knows(newer)).then_some(Cell([newer, self.new]));
        }
        self.after_its_like(cell)
    }

    #[inline(always)]
    fn after_atomic(&self, cell: Cell, effect: Effect, scope: Scope) -> Option<Cell> {
        let Cell([older, newer]) = cell;
        let (has_older, observes) = (!self.is_stale(older), self.class.observes());
        if !has_older && self.is_stale(newer) {
            return Some(self.alone());
        }
        let chains = observes && effect != Effect::Load;
        let may_be_observed = |class: Class| class.is_signal() || class.is_atomic();
        if has_older && (!self.knows(older) || may_be_observed(self.forms.try_class(older)?)) {
            return (chains && self.is_peer(older, scope) && self.is_peer(newer, scope))
                .then_some(self.alone());
        }
        if chains && self.is_peer(newer, scope) {
            return Some(Cell([older, self.new]));
        }
        if self.forms.try_class(newer)? != self.class {
            return (!has_older && (self.is_peer(newer, scope) || self.knows(newer)))
                .then_some(Cell([newer, self.new]));
        }
        if !observes && scope >= Scope::Device && self.is_buried_in_my_command(newer) {
            return Some(cell);
        }
        if self.is_within(newer, scope.min(self.group.narrowest)) { self.after_its_like(cell) } else { None }
    }

    /// The newer record is of the access's class, so one of the two may stand in for the other.
    #[inline(always)]
    fn after_its_like(&self, cell: Cell) -> Option<Cell> {
        let Cell([older, newer]) = cell;
        if self.knows(newer) {
            return Some(Cell([older, self.new]));
        }
        let is_covered = if self.group.owns(newer.tick()) {
            self.group.is_sealed(newer.lane(), newer.tick(), self.plane)
        } else {
            self.is_buried_in_my_command(newer)
        };
        is_covered.then_some(cell)
    }

    /// Whether it is an atomic that every atomic of this launch reaches if it reaches this one.
    #[inline(always)]
    fn is_peer(&self, record: Record, scope: Scope) -> bool {
        self.is_within(record, scope.min(self.group.narrowest))
            && matches!(self.forms.try_class(record), Some(class) if class.is_atomic_of(scope))
    }

    #[inline(always)]
    fn alone(&self) -> Cell {
        Cell([Record::default(), self.new])
    }

    #[inline(always)]
    fn is_stale(&self, record: Record) -> bool {
        record.tick() < self.stale
    }

    #[inline(always)]
    fn knows(&self, record: Record) -> bool {
        record.tick() < self.group.horizon
            || self.group.owns(record.tick())
                && (record.tick() < self.group.floor(self.plane) || record.lane() == self.new.lane())
    }

    #[inline(always)]
    fn is_buried_in_my_command(&self, record: Record) -> bool {
        if self.group.buried_siblings.contains(&record.tick()) {
            return true;
        }
        let Some(group) = self.timeline.try_group_at(record.tick()) else { return false };
        group.has_buried(record.tick()) && group.command == self.group.command
    }

    #[inline(always)]
    fn is_within(&self, record: Record, scope: Scope) -> bool {
        if self.group.owns(record.tick()) {
            return scope >= Scope::Group;
        }
        if self.group.siblings.contains(&record.tick()) {
            return scope >= Scope::Device;
        }
        let Some(group) = self.timeline.try_group_at(record.tick()) else { return false };
        scope >= Scope::Device && group.command == self.group.command
    }
}
