//! The full check, which takes any access: of any length, and with any history.

use std::ops::Range;

use crate::detector::Detector;
use crate::diagnosis::log::Log;
use crate::diagnosis::{Diagnoses, Spot};
use crate::event::{Access, RegionId};
use crate::order::group::Group;
use crate::order::timeline::Timeline;
use crate::shadow::access_kind::{AccessKind, AccessKinds, Conflict};
use crate::shadow::accessor::Accessor;
use crate::shadow::arena::{Arena, Cell};
use crate::shadow::history::{Clash, add_inline};
use crate::shadow::record::Record;
use crate::shadow::{PAGE_BYTES, Page, Spills};

/// Says whether a store leaves these of its bytes as they are.
pub type Unchanged<'a> = &'a dyn Fn(Range<u64>) -> bool;

#[inline(always)]
pub(crate) fn accessor<'a>(
    timeline: &'a Timeline,
    kinds: &'a AccessKinds,
    group: &'a Group,
    shared: bool,
    item: u32,
    kind: AccessKind,
) -> Accessor<'a> {
    let (domain, retired_before) = group.space(shared, timeline);
    let new = Record::new(group.tick(item), item, kind.id);
    Accessor {
        timeline,
        kinds,
        group,
        domain,
        is_shared: shared,
        retired_before,
        new,
        class: kind.class,
        is_coarse: false,
    }
}

/// These act on the selected group.
impl Detector {
    /// Records an access to one cell, if it has no race and the history stays inline. Returns whether it did.
    pub(crate) fn try_inline(&mut self, item: u32, access: Access, kind: AccessKind) -> bool {
        let (group, region) = (&self.groups.current, &self.shadow.regions[access.region.0 as usize]);
        let page = region.pages.get((access.offset / PAGE_BYTES) as usize);
        let page = page.filter(|page| {
            page.has_cell(access.offset, access.bytes) && page.whole_tick < group.stream_ordered_before
        });
        let Some(stored) = page.and_then(|page| self.shadow.arena.cell(page.cell_at(access.offset))) else {
            return false;
        };
        let accessor = Accessor {
            is_coarse: region.is_coarse,
            ..accessor(&self.timeline, &self.kinds, group, region.shared, item, kind)
        };
        Cell::update(stored, |cell| cell.spill().is_none() && add_inline(&mut cell.0, &accessor))
    }

    pub(crate) fn check_in_full(
        &mut self,
        item: u32,
        access: Access,
        kind: AccessKind,
        unchanged: Unchanged,
    ) {
        self.open_pages(access, item, kind);
        let group = &self.groups.current;
        let region = &mut self.shadow.regions[access.region.0 as usize];
        let accessor = Accessor {
            is_coarse: region.is_coarse,
            ..accessor(&self.timeline, &self.kinds, group, region.shared, item, kind)
        };
        let (tag, owner, start) = (region.tag, region.owner, access.offset);
        let mut visit = Visit {
            accessor,
            log: &self.log,
            spills: &mut self.shadow.spills,
            diagnoses: &mut self.diagnoses,
            clashes: &mut self.clashes,
            spilled: &mut self.spilled,
            spot: Spot { region: access.region, tag, owner, offset: start, start },
            unchanged,
        };
        let end = (start + access.bytes).min(region.bytes);
        let mut offset = start;
        while offset < end {
            let bytes = offset..end.min((offset + 1).next_multiple_of(PAGE_BYTES));
            let is_whole = region.is_whole_page(bytes.clone(), kind.class);
            let (page, page_bytes) = region.page(offset);
            offset = bytes.end;
            if is_whole {
                visit.whole_page(page, &mut self.shadow.arena, bytes);
            } else {
                visit.part_of_page(page, &mut self.shadow.arena, page_bytes, bytes);
            }
        }
        self.diagnoses.end_access();
        self.groups.current.spilled.append(&mut self.spilled);
    }

    /// Once a group has ended, one record can often stand for all of its items'.
    pub(crate) fn tidy(&mut self, region: RegionId, offset: u64) {
        let Some((cell, spills)) = self.shadow.cell(region, offset) else { return };
        spills
            .get(Cell::load(cell))
            .into_iter()
            .for_each(|history| history.tidy(&self.groups.current, &self.timeline, &self.kinds));
        Cell::update(cell, |cell| spills.close(cell));
    }
}

/// One access on its way through the pages that it covers.
struct Visit<'a> {
    accessor: Accessor<'a>,
    log: &'a Log,
    spills: &'a mut Spills,
    diagnoses: &'a mut Diagnoses,
    clashes: &'a mut Vec<Clash>,
    spilled: &'a mut Vec<(RegionId, u64)>,
    spot: Spot,
    unchanged: Unchanged<'a>,
}

impl Visit<'_> {
    fn part_of_page(&mut self, page: &mut Page, arena: &mut Arena, page_bytes: u64, bytes: Range<u64>) {
        if page.whole_tick >= self.accessor.group.stream_ordered_before.max(self.accessor.retired_before) {
            self.check(&mut page.whole, bytes.clone());
        }
        let start = bytes.start % PAGE_BYTES;
        let end = start + (bytes.end - bytes.start);
        page.fit(page_bytes, start | end, arena, self.spills);
        let cells =
            &mut arena.cells(page.cells)[(start >> page.shift) as usize..(end >> page.shift) as usize];
        let width = 1 << page.shift;
        for (cell, offset) in cells.iter_mut().zip(bytes.step_by(width)) {
            Cell::update(cell, |cell| {
                let was_inline = cell.spill().is_none();
                if was_inline && add_inline(&mut cell.0, &self.accessor) {
                    return;
                }
                self.check_and_add(cell, offset..offset + width as u64);
                if was_inline && cell.spill().is_some() && !self.spot.is_shared() {
                    self.spilled.push((self.spot.region, offset));
                }
            });
        }
    }

    fn whole_page(&mut self, page: &mut Page, arena: &mut Arena, bytes: Range<u64>) {
        let group = self.accessor.group;
        let follows_everything = group.item_count() == 1
            && group.stream_ordered_before == group.first_tick
            && self.accessor.timeline.is_latest(group.index);
        if !follows_everything {
            let width = 1 << page.shift;
            for (cell, offset) in arena.cells(page.cells).iter_mut().zip(bytes.clone().step_by(width)) {
                if Cell::load(cell).0.iter().any(|record| record.tick() >= group.stream_ordered_before) {
                    Cell::update(cell, |cell| self.check(cell, offset..bytes.end.min(offset + width as u64)));
                }
            }
        }
        self.check_and_add(&mut page.whole, bytes);
        page.whole_tick = page.whole_tick.max(self.accessor.new.tick());
        if self.accessor.class.replaces_history() {
            page.clear_cells(arena, self.spills);
        }
    }

    fn check(&mut self, cell: &mut Cell, bytes: Range<u64>) {
        self.find_and_report(cell, bytes);
        self.spills.close(cell);
    }

    fn check_and_add(&mut self, cell: &mut Cell, bytes: Range<u64>) {
        let repeats = self.find_and_report(cell, bytes);
        self.spills.open(cell).add_checked(&self.accessor, repeats);
        self.spills.close(cell);
    }

    /// Leaves the cell open. Returns whether the access races with a store of the same value.
    fn find_and_report(&mut self, cell: &mut Cell, bytes: Range<u64>) -> bool {
        let (accessor, history) = (&self.accessor, self.spills.open(cell));
        history.refresh(
            accessor,
            accessor.group.sequences_retired_before(self.spot.is_shared(), accessor.timeline),
        );
        history.find_clashes(accessor, self.clashes, |clash| {
            self.diagnoses.is_reported(clash.earlier, accessor.new)
        });
        let mut repeats = false;
        for clash in self.clashes.drain(..) {
            if let Some(pair) = accessor.excused_pair(clash.earlier) {
                *self.diagnoses.excused.entry(pair).or_default() += 1;
                continue;
            }
            let within = bytes.start - self.spot.start..bytes.end - self.spot.start;
            let same_value = clash.conflict == Conflict::Stores && (self.unchanged)(within);
            repeats |= same_value;
            self.diagnoses.report(
                accessor,
                self.log,
                clash,
                same_value,
                Spot { offset: bytes.start, ..self.spot },
            );
        }
        repeats
    }
}
