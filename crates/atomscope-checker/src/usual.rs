//! The usual access, in a few comparisons and with no call: it covers one cell, whose history is
//! inline and is ordered by streams, barriers or program order alone. The outcome agrees with
//! [`add_inline`](crate::history::add_inline), but may keep a record that that would drop.

use std::ops::Range;

use atomscope_atomics::{Order, Scope};

use crate::arena::Cell;
use crate::checker::Checker;
use crate::clock::Tick;
use crate::event::{Access, Atomic, Effect, GroupId, Item, RegionId, SiteId};
use crate::group::Group;
use crate::record::{Class, Forms, Operation, Record};
use crate::shadow::PAGE_BYTES;
use crate::timeline::Timeline;

/// The shadow of a region this small stays in the processor's cache.
const CACHED_BYTES: u64 = 64 << 10;

/// A page of a region as the selected group sees it, for accesses of one width. It holds for as long as
/// the checker is told of nothing but arrivals, exits and accesses through windows.
#[derive(Clone, Copy)]
pub struct Window {
    region: RegionId,
    /// The page's offset in the region.
    pub start: u64,
    first_cell: usize,
    shift: u8,
    shared: bool,
    plane: usize,
    stale: Tick,
}

impl Window {
    pub const BYTES: u64 = PAGE_BYTES;
}

/// An access of a window's width, at an aligned offset in it, by a work-item of its group.
#[derive(Clone, Copy)]
pub struct Glimpse<'a> {
    pub window: &'a Window,
    pub offset: usize,
    pub site: SiteId,
    pub lane: u32,
}

impl Checker {
    /// `None` unless the access covers one cell, and nothing recent has touched its whole page.
    #[inline(always)]
    pub fn window(&self, group: GroupId, access: Access) -> Option<Window> {
        let region = self.shadow.regions.get(access.region.0 as usize)?;
        let page = region.pages.get((access.offset / PAGE_BYTES) as usize)?;
        let current = &self.groups.current;
        if group != self.groups.selected()
            || !page.has_cell(access.offset, access.bytes)
            || page.whole_tick >= current.horizon
        {
            return None;
        }
        let (plane, stale) = current.space(region.shared, &self.timeline);
        let (start, first_cell) = (access.offset - access.offset % PAGE_BYTES, page.cells.start);
        Some(Window {
            region: access.region,
            start,
            first_cell,
            shift: page.shift,
            shared: region.shared,
            plane,
            stale,
        })
    }

    /// Looks at an access through a window of its own.
    #[inline(always)]
    pub(crate) fn glimpse(
        &mut self,
        item: Item,
        access: Access,
        try_it: impl FnOnce(&mut Self, Glimpse) -> bool,
    ) -> bool {
        self.window(item.group, access).is_some_and(|window| {
            let offset = (access.offset - window.start) as usize;
            try_it(self, Glimpse { window: &window, offset, site: access.site, lane: item.index })
        })
    }

    /// Does what [`Self::read`] does if that is quick, and otherwise nothing. Returns whether it did.
    #[inline(always)]
    pub fn try_read(&mut self, glimpse: Glimpse) -> bool {
        self.try_access(glimpse, Operation::Read).is_some()
    }

    /// The same for [`Self::write`].
    #[inline(always)]
    pub fn try_write(&mut self, glimpse: Glimpse) -> bool {
        self.try_access(glimpse, Operation::Write { fenced: false }).is_some()
    }

    /// The same for [`Self::atomic`].
    #[inline(always)]
    pub fn try_atomic(&mut self, glimpse: Glimpse, atomic: Atomic) -> bool {
        let (Atomic { effect, order, scope }, Glimpse { window, offset, site, lane }) = (atomic, glimpse);
        if order != Order::Relaxed || self.groups.current.is_fenced(lane) {
            return false;
        }
        let access = Access {
            site,
            region: window.region,
            offset: window.start + offset as u64,
            bytes: 1 << window.shift,
        };
        let class = self.try_access(glimpse, Operation::Atomic { effect, scope, fenced: false });
        class.map(|class| self.log_signal(lane, access, atomic, class, window.shared)).is_some()
    }

    /// Where a byte's shadow is, if it has any and is worth fetching before an access.
    #[inline(always)]
    pub fn shadow_of(&mut self, region: RegionId, offset: u64) -> Option<*const u8> {
        let region =
            self.shadow.regions.get(region.0 as usize).filter(|region| region.bytes > CACHED_BYTES)?;
        let page = region.pages.get((offset / PAGE_BYTES) as usize)?;
        Some(self.shadow.arena.cell(page.cell_at(offset))?.as_ptr().cast())
    }

    /// The addresses that new shadow will take next, once there is much of it.
    pub fn coming_shadow(&self) -> Option<Range<usize>> {
        self.shadow.arena.coming()
    }

    /// Returns the access's class.
    #[inline(always)]
    fn try_access(&mut self, glimpse: Glimpse, operation: Operation) -> Option<Class> {
        let Window { first_cell, shift, plane, stale, .. } = *glimpse.window;
        let (formed, group) = (self.forms.usual(glimpse.site, operation)?, &self.groups.current);
        let stored = self.shadow.arena.cell(first_cell + (glimpse.offset >> shift))?;
        let new = Record::new(group.try_tick(glimpse.lane)?, glimpse.lane, formed.form);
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
        Some(formed.class)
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
