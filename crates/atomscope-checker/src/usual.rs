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
use crate::knowledge::{Planes, Sync};
use crate::log::{Entry, What, cell_key};
use crate::record::{Class, Formed, Forms, Operation, Recent, Record};
use crate::shadow::PAGE_BYTES;
use crate::timeline::Timeline;

/// A region as the selected group sees it, for one site's accesses of one width. It holds for as long as
/// the checker is told of nothing but arrivals, exits and accesses through windows.
#[derive(Clone, Copy, Default)]
pub struct Window {
    region: u32,
    site: u32,
    forms: Recent,
    /// The log's name for the region's first byte.
    key: u64,
    plane: u8,
    stale: Tick,
    /// The offset of the page that was accessed last, and its first cell.
    page: u64,
    first_cell: usize,
}

/// Far from every offset.
const NO_PAGE: u64 = 1 << 63;

/// An access by a work-item of a window's group. All of a window's are equally aligned.
pub struct Glimpse<'a> {
    pub window: &'a mut Window,
    pub offset: u64,
    pub bytes: u64,
    pub lane: u32,
}

impl Checker {
    /// `None` unless the group is the one that the checker last heard of.
    #[inline(always)]
    pub fn window(&self, group: GroupId, site: SiteId, region: RegionId) -> Option<Window> {
        let (shared, current) = (self.shadow.regions.get(region.0 as usize)?.shared, &self.groups.current);
        let (plane, stale) = current.space(shared, &self.timeline);
        (group == self.groups.selected() && !self.fast_path_is_off).then_some(Window {
            region: region.0,
            site: site.0,
            forms: self.forms.recent(site)?,
            key: cell_key(region.0, shared.then_some(current.index), 0),
            plane: plane as u8,
            stale,
            page: NO_PAGE,
            first_cell: 0,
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
        let Access { site, region, offset, bytes } = access;
        self.window(item.group, site, region).is_some_and(|mut window| {
            try_it(self, Glimpse { window: &mut window, offset, bytes, lane: item.index })
        })
    }

    /// Does what [`Self::read`] does if that is quick, and otherwise nothing. Returns whether it did.
    #[inline(always)]
    pub fn try_read(&mut self, mut glimpse: Glimpse) -> bool {
        self.try_access(&mut glimpse, Operation::Read).is_some()
    }

    /// The same for [`Self::write`].
    #[inline(always)]
    pub fn try_write(&mut self, mut glimpse: Glimpse) -> bool {
        self.try_access(&mut glimpse, Operation::Write { fenced: false }).is_some()
    }

    /// The same for [`Self::atomic`].
    #[inline(always)]
    pub fn try_atomic(&mut self, mut glimpse: Glimpse, Atomic { effect, order, scope }: Atomic) -> bool {
        let (group, lane) = (&self.groups.current, glimpse.lane);
        if order != Order::Relaxed || group.is_fenced(lane) || !self.log.has_room() {
            return false;
        }
        let tick = group.tick(lane);
        let next = if effect == Effect::Load { Some(tick) } else { self.timeline.try_tick_after(tick) };
        let Some(next) = next else { return false };
        let Some(class) = self.try_access(&mut glimpse, Operation::Atomic { effect, scope, fenced: false })
        else {
            return false;
        };
        self.log.push_into_room(Entry {
            subject: glimpse.window.key + glimpse.offset,
            tick,
            site: SiteId(glimpse.window.site),
            lane: lane as u16,
            what: What::Signal { effect, used: class.observes() },
            sync: Sync { order, scope, planes: Planes::default() },
        });
        if effect != Effect::Load {
            self.groups.current.advance_to(lane, next);
        }
        true
    }

    /// Where a byte's shadow is, if it has any.
    #[inline(always)]
    pub fn shadow_of(&mut self, region: RegionId, offset: u64) -> Option<*const u8> {
        let region = self.shadow.regions.get(region.0 as usize)?;
        let page = region.pages.get((offset / PAGE_BYTES) as usize)?;
        Some(self.shadow.arena.cell(page.cell_at(offset))?.as_ptr().cast())
    }

    /// The addresses that new shadow will take next, once there is much of it.
    pub fn coming_shadow(&self) -> Option<Range<usize>> {
        self.shadow.arena.coming()
    }

    /// `None` unless the access covers one cell, and nothing recent has touched its whole page.
    #[inline(always)]
    fn find_cell(&self, glimpse: &mut Glimpse) -> Option<usize> {
        let Glimpse { ref mut window, offset, bytes, .. } = *glimpse;
        if offset.wrapping_sub(window.page) >= PAGE_BYTES {
            let page =
                self.shadow.regions.get(window.region as usize)?.pages.get((offset / PAGE_BYTES) as usize)?;
            if !page.has_cell(offset, bytes) || page.whole_tick >= self.groups.current.horizon {
                return None;
            }
            (window.page, window.first_cell) = (offset - offset % PAGE_BYTES, page.cells.start);
        }
        Some(window.first_cell + ((offset - window.page) >> bytes.trailing_zeros()) as usize)
    }

    /// Returns the access's class.
    #[inline(always)]
    fn try_access(&mut self, glimpse: &mut Glimpse, operation: Operation) -> Option<Class> {
        let stored = self.find_cell(glimpse).and_then(|index| self.shadow.arena.cell(index))?;
        let (window, lane) = (&*glimpse.window, glimpse.lane);
        let (formed, group) = (window.forms.usual(operation)?, &self.groups.current);
        let new = Record::new(group.try_tick(lane)?, lane, formed.form);
        let usual = Usual { timeline: &self.timeline, forms: &self.forms, group, window, new, formed };
        let cell = Cell::load(stored);
        if cell.0.iter().all(|&record| usual.is_stale(record)) {
            usual.alone().store(stored);
            return Some(formed.class);
        }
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
    window: &'a Window,
    new: Record,
    formed: &'a Formed,
}

/// Each `after_` gives a cell that is not all stale after the access, if it is plain that there is no race.
/// The older record of a spilled cell is a marker, which is neither stale nor known.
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
        if self.forms.try_class(newer)? != self.formed.class {
            return (!has_older && self.knows(newer)).then_some(Cell([newer, self.new]));
        }
        self.after_its_like(cell)
    }

    #[inline(always)]
    fn after_atomic(&self, cell: Cell, effect: Effect, scope: Scope) -> Option<Cell> {
        let Cell([older, newer]) = cell;
        let (has_older, observes) = (!self.is_stale(older), self.formed.class.observes());
        let chains = observes && effect != Effect::Load;
        let may_be_observed = |class: Class| class.is_signal() || class.is_atomic();
        if has_older && (!self.knows(older) || may_be_observed(self.forms.try_class(older)?)) {
            return (chains && self.is_peer(older, scope) && self.is_peer(newer, scope))
                .then_some(self.alone());
        }
        if chains && self.is_peer(newer, scope) {
            return Some(Cell([older, self.new]));
        }
        if self.forms.try_class(newer)? != self.formed.class {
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
            self.group.is_sealed(newer.lane(), newer.tick(), self.window.plane.into())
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
        record.tick() < self.window.stale
    }

    #[inline(always)]
    fn knows(&self, record: Record) -> bool {
        record.tick() < self.group.horizon
            || self.group.owns(record.tick())
                && (record.tick() < self.group.floor(self.window.plane.into())
                    || record.lane() == self.new.lane())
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
