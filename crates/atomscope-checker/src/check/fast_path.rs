//! The fast path: an access in a few comparisons, and with no call unless it adds floats.
//!
//! It takes an access that covers exactly one cell, whose history is inline and is ordered by streams,
//! barriers or program order alone. It never finds a race: at the first doubt it changes nothing, and the
//! caller goes on to the full check. It applies the rules of [`crate::shadow`]'s `forget` where they are
//! cheap to test, so it may keep a record that the full check would drop. [`super::thorough`] takes more.

use std::ops::Range;

use atomscope_atomics::{Order, Scope};

use super::thorough::full_accessor;
use crate::detector::Detector;
use crate::diagnosis::log::{CellKey, Entry, What};
use crate::event::{Access, Atomic, Effect, GroupId, Item, RegionId, SiteId};
use crate::order::domain::{Domain, Domains};
use crate::order::group::Group;
use crate::order::thread_clocks::Sync;
use crate::order::tick::Tick;
use crate::order::timeline::Timeline;
use crate::shadow::access_kind::{AccessKind, AccessKinds, Class, Operation, RecentKinds};
use crate::shadow::arena::Cell;
use crate::shadow::record::Record;
use crate::shadow::{PAGE_BYTES, Region};

/// A region as the selected group sees it, for one site's accesses of one width.
///
/// It stays valid for as long as the detector is told of nothing but arrivals, exits, fences and accesses through
/// cursors. The caller must make a new one after any other call.
#[derive(Clone, Copy, Default)]
pub struct ShadowCursor {
    pub(super) region: RegionId,
    site: SiteId,
    kinds: RecentKinds,
    /// The log's name for the region's first byte.
    pub(super) key: CellKey,
    pub(super) domain: Domain,
    /// The site adds floats.
    sums: bool,
    pub(super) retired_before: Tick,
    /// The offset of the page that was accessed last, and its first cell.
    page: u64,
    first_cell: usize,
}

/// Far from every offset.
const NO_PAGE: u64 = 1 << 63;

/// An access by a work-item of a cursor's group. All of a cursor's are equally aligned.
pub struct FastAccess<'a> {
    pub cursor: &'a mut ShadowCursor,
    pub offset: u64,
    pub bytes: u64,
    pub item: u32,
    /// Whether the caller can afford a call, and more code: see [`super::thorough`].
    pub is_thorough: bool,
}

impl Detector {
    /// `None` unless the group is the one that the detector last heard of, and the fast path is on.
    #[inline(always)]
    pub fn cursor(&self, group: GroupId, site: SiteId, region: RegionId) -> Option<ShadowCursor> {
        let &Region { shared, owner, .. } = self.shadow.regions.get(region.0 as usize)?;
        let (domain, retired_before) = self.groups.current.space(shared, &self.timeline);
        (group == self.groups.selected() && self.has_fast_path).then_some(ShadowCursor {
            region,
            site,
            kinds: self.kinds.recent(site)?,
            key: CellKey::new(region, owner, 0),
            domain,
            sums: self.sums.summing(site).is_some(),
            retired_before,
            page: NO_PAGE,
            first_cell: 0,
        })
    }

    /// Tries an access through a cursor that is made for it alone.
    #[inline(always)]
    pub(crate) fn try_fast_path(
        &mut self,
        item: Item,
        access: Access,
        try_it: impl FnOnce(&mut Self, FastAccess) -> bool,
    ) -> bool {
        let Access { site, region, offset, bytes } = access;
        self.cursor(item.group, site, region).is_some_and(|mut cursor| {
            try_it(
                self,
                FastAccess { cursor: &mut cursor, offset, bytes, item: item.index, is_thorough: true },
            )
        })
    }

    /// Does what [`Self::read`] does if that is quick, and otherwise nothing. Returns whether it did.
    #[inline(always)]
    pub fn try_read(&mut self, mut access: FastAccess) -> bool {
        self.try_access(&mut access, Operation::Read).is_some()
    }

    /// The same for [`Self::write`].
    #[inline(always)]
    pub fn try_write(&mut self, mut access: FastAccess) -> bool {
        self.try_access(&mut access, Operation::Write { fenced: false }).is_some()
    }

    /// The same for [`Self::atomic`].
    #[inline(always)]
    pub fn try_atomic(&mut self, mut access: FastAccess, Atomic { effect, order, scope }: Atomic) -> bool {
        let (group, item) = (&self.groups.current, access.item);
        if order != Order::Relaxed || group.is_fenced(item) || !self.log.has_room() {
            return false;
        }
        let tick = group.tick(item);
        let next = if effect == Effect::Load { Some(tick) } else { self.timeline.try_tick_after(tick) };
        let Some(next) = next else { return false };
        let Some(kind) = self.try_access(&mut access, Operation::Atomic { effect, scope, fenced: false })
        else {
            return false;
        };
        self.log.push_into_room(Entry {
            subject: (access.cursor.key + access.offset).0,
            tick,
            site: access.cursor.site,
            item: item as u16,
            what: What::Signal { effect, used: kind.class.observes(), is_blind: kind.is_reduction },
            sync: Sync { order, scope, domains: Domains::default() },
        });
        if effect == Effect::Update && access.cursor.sums {
            let ShadowCursor { site, region, .. } = *access.cursor;
            self.note_sum(
                item,
                Access { site, region, offset: access.offset, bytes: access.bytes },
                kind,
                order,
            );
        }
        if effect != Effect::Load {
            self.groups.current.advance_to(item, next);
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
    fn find_cell(&self, access: &mut FastAccess) -> Option<usize> {
        let FastAccess { ref mut cursor, offset, bytes, .. } = *access;
        if offset.wrapping_sub(cursor.page) >= PAGE_BYTES {
            let page = self
                .shadow
                .regions
                .get(cursor.region.0 as usize)?
                .pages
                .get((offset / PAGE_BYTES) as usize)?;
            if !page.has_cell(offset, bytes) || page.whole_tick >= self.groups.current.stream_ordered_before {
                return None;
            }
            (cursor.page, cursor.first_cell) = (offset - offset % PAGE_BYTES, page.cells.start);
        }
        Some(cursor.first_cell + ((offset - cursor.page) >> bytes.trailing_zeros()) as usize)
    }

    #[inline(always)]
    fn try_access(&mut self, access: &mut FastAccess, operation: Operation) -> Option<AccessKind> {
        match self.find_cell(access) {
            Some(index) => self.try_cell(index, access, operation),
            None if access.is_thorough && !matches!(operation, Operation::Atomic { .. }) => {
                self.try_halves(access, operation)
            }
            None => None,
        }
    }

    #[inline(always)]
    pub(super) fn try_cell(
        &mut self,
        index: usize,
        access: &FastAccess,
        operation: Operation,
    ) -> Option<AccessKind> {
        let stored = self.shadow.arena.cell(index)?;
        let (cursor, item) = (&*access.cursor, access.item);
        let (kind, group) = (cursor.kinds.for_fast_path(operation)?, &self.groups.current);
        let new = Record::new(group.try_tick(item)?, item, kind.id);
        let accessor =
            FastAccessor { timeline: &self.timeline, kinds: &self.kinds, group, cursor, new, kind };
        let cell = Cell::load(stored);
        if cell.0.iter().all(|&record| accessor.is_retired(record)) {
            accessor.alone().store(stored);
            return Some(*kind);
        }
        let after = match operation {
            _ if access.is_thorough && cell.spill().is_some() => {
                let accessor = full_accessor(&self.timeline, &self.kinds, group, cursor, new, kind.class);
                if self.shadow.spills.get(cell)?.try_shift(&accessor) {
                    return Some(*kind);
                }
                None
            }
            Operation::Read => accessor.after_read(cell),
            Operation::Write { .. } => accessor.after_write(cell),
            Operation::Atomic { effect, scope, .. } => accessor.after_atomic(cell, effect, scope),
            Operation::Copy(_) => None,
        };
        match after {
            Some(after) => after.store(stored),
            None if access.is_thorough && self.try_adding(index, cursor, access.offset, new, kind.class) => {}
            None => return None,
        }
        Some(*kind)
    }
}

/// A cheap and partial [`Accessor`](crate::shadow::accessor::Accessor).
struct FastAccessor<'a> {
    timeline: &'a Timeline,
    kinds: &'a AccessKinds,
    group: &'a Group,
    cursor: &'a ShadowCursor,
    new: Record,
    kind: &'a AccessKind,
}

/// Each `after_` gives a cell that is not all retired after the access, if it is plain that there is no race.
/// The older record of a spilled cell is a marker, which is neither retired nor known.
impl FastAccessor<'_> {
    #[inline(always)]
    fn after_write(&self, Cell([older, newer]): Cell) -> Option<Cell> {
        let is_over = |record| self.is_retired(record) || self.knows(record);
        (is_over(older) && is_over(newer)).then_some(self.alone())
    }

    #[inline(always)]
    fn after_read(&self, cell: Cell) -> Option<Cell> {
        let Cell([older, newer]) = cell;
        let has_older = !self.is_retired(older);
        if has_older && !self.may_read_after(older) && !self.is_alike(older) {
            return None;
        }
        if self.is_retired(newer) {
            return Some(self.alone());
        }
        if self.kinds.try_class(newer)? != self.kind.class {
            return (!has_older && self.may_read_after(newer)).then_some(Cell([newer, self.new]));
        }
        self.after_same_class(cell)
    }

    #[inline(always)]
    fn after_atomic(&self, cell: Cell, effect: Effect, scope: Scope) -> Option<Cell> {
        let Cell([older, newer]) = cell;
        let (has_older, observes) = (!self.is_retired(older), self.kind.class.observes());
        let chains = observes && effect != Effect::Load;
        let may_be_observed = |class: Class| class.is_signal() || class.is_atomic();
        if has_older
            && (!self.knows(older) || may_be_observed(self.kinds.try_class(older)?))
            && (observes || !self.is_alike(older) || !self.is_within(older, scope))
        {
            return (chains && self.is_peer(older, scope) && self.is_peer(newer, scope))
                .then_some(self.alone());
        }
        if chains && self.is_peer(newer, scope) {
            return Some(Cell([older, self.new]));
        }
        if self.kinds.try_class(newer)? != self.kind.class {
            return (!has_older && (self.is_peer(newer, scope) || self.knows(newer)))
                .then_some(Cell([newer, self.new]));
        }
        if !observes && scope >= Scope::Device && self.has_ended_unreleased_in_my_command(newer) {
            return Some(cell);
        }
        if self.is_within(newer, scope.min(self.group.narrowest)) {
            self.after_same_class(cell)
        } else {
            None
        }
    }

    /// The newer record is of the access's class, so one of the two may stand in for the other.
    #[inline(always)]
    fn after_same_class(&self, cell: Cell) -> Option<Cell> {
        let Cell([older, newer]) = cell;
        if self.knows(newer) {
            return Some(Cell([older, self.new]));
        }
        let is_covered = if self.group.owns(newer.tick()) {
            self.group.awaits_barrier(newer.item(), newer.tick(), self.cursor.domain)
        } else {
            self.has_ended_unreleased_in_my_command(newer)
        };
        is_covered.then_some(cell)
    }

    /// Whether it is an atomic that every atomic of this launch reaches if it reaches this one.
    #[inline(always)]
    fn is_peer(&self, record: Record, scope: Scope) -> bool {
        self.is_within(record, scope.min(self.group.narrowest))
            && matches!(self.kinds.try_class(record), Some(class) if class.is_atomic_of(scope))
    }

    /// Whether it is a record, and no marker, and of the access's class.
    #[inline(always)]
    fn is_alike(&self, record: Record) -> bool {
        record != Cell::SPILLED && self.kinds.try_class(record) == Some(self.kind.class)
    }

    #[inline(always)]
    fn alone(&self) -> Cell {
        Cell([Record::default(), self.new])
    }

    #[inline(always)]
    fn is_retired(&self, record: Record) -> bool {
        record.tick() < self.cursor.retired_before
    }

    #[inline(always)]
    fn knows(&self, record: Record) -> bool {
        record.tick() < self.group.stream_ordered_before
            || self.group.owns(record.tick())
                && (record.tick() < self.group.barrier_ordered_before(self.cursor.domain)
                    || record.item() == self.new.item())
            || self.group.has_awaited(self.new.item(), record.tick())
    }

    /// The record may be a write.
    #[inline(always)]
    fn may_read_after(&self, record: Record) -> bool {
        record.tick() < self.group.stream_ordered_before
            || !self.kind.class.is_in_other_proxy() && self.knows(record)
    }

    #[inline(always)]
    fn has_ended_unreleased_in_my_command(&self, record: Record) -> bool {
        if self.group.unreleased_siblings.contains(&record.tick()) {
            return true;
        }
        let Some(group) = self.timeline.try_group_at(record.tick()) else { return false };
        group.has_ended_unreleased(record.tick()) && group.command == self.group.command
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
