//! Checks an access against the shadow, and records it there.

use std::ops::Range;

use crate::arena::{Arena, Cell};
use crate::checker::Checker;
use crate::event::{Access, RegionId};
use crate::group::Group;
use crate::history::{Race, add_inline};
use crate::log::Log;
use crate::record::{Conflict, Formed, Forms, Record};
use crate::reporter::{Reporter, Spot};
use crate::shadow::{PAGE_BYTES, Page, Spills};

use crate::timeline::Timeline;
use crate::viewpoint::Viewpoint;

/// A shorter access goes to the cells even if it covers its page: it may be a counter's or a flag's.
const WHOLE_PAGE_BYTES: u64 = 64;

/// Says whether a store leaves these of its bytes as they are.
pub type Unchanged<'a> = &'a dyn Fn(Range<u64>) -> bool;

#[inline(always)]
fn viewpoint<'a>(
    timeline: &'a Timeline,
    forms: &'a Forms,
    group: &'a Group,
    shared: bool,
    lane: u32,
    formed: Formed,
) -> Viewpoint<'a> {
    let (plane, stale) = group.space(shared, timeline);
    let new = Record::new(group.tick(lane), lane, formed.form);
    Viewpoint { timeline, forms, group, plane, stale, new, class: formed.class }
}

/// These act on the selected group.
impl Checker {
    /// Records an access to one cell, if it has no race and the history stays inline. Returns whether it did.
    pub(crate) fn record_inline(&mut self, lane: u32, access: Access, formed: Formed) -> bool {
        let (group, region) = (&self.groups.current, &self.shadow.regions[access.region.0 as usize]);
        let page = region.pages.get((access.offset / PAGE_BYTES) as usize);
        let page =
            page.filter(|page| page.has_cell(access.offset, access.bytes) && page.whole_tick < group.horizon);
        let Some(stored) = page.and_then(|page| self.shadow.arena.cell(page.cell_at(access.offset))) else {
            return false;
        };
        let view = viewpoint(&self.timeline, &self.forms, group, region.shared, lane, formed);
        Cell::update(stored, |cell| cell.spill().is_none() && add_inline(&mut cell.0, &view))
    }

    pub(crate) fn record(&mut self, lane: u32, access: Access, formed: Formed, unchanged: Unchanged) {
        let group = &self.groups.current;
        let region = &mut self.shadow.regions[access.region.0 as usize];
        let view = viewpoint(&self.timeline, &self.forms, group, region.shared, lane, formed);
        let (tag, shared, start) = (region.tag, region.shared, access.offset);
        self.reporter.begin_access();
        let mut visit = Visit {
            view,
            log: &self.log,
            spills: &mut self.shadow.spills,
            reporter: &mut self.reporter,
            races: &mut self.races,
            spilled: &mut self.spilled,
            spot: Spot { region: access.region, tag, shared, offset: start, start },
            unchanged,
        };
        let end = (start + access.bytes).min(region.bytes);
        let mut offset = start;
        while offset < end {
            let (page, page_bytes) = region.page(offset);
            let base = offset - offset % PAGE_BYTES;
            let bytes = offset..end.min(base + page_bytes);
            offset = bytes.end;
            if bytes.end - bytes.start == page_bytes
                && page_bytes >= WHOLE_PAGE_BYTES
                && !formed.class.is_signal()
            {
                visit.whole_page(page, &mut self.shadow.arena, bytes);
            } else {
                visit.part_of_page(page, &mut self.shadow.arena, page_bytes, bytes);
            }
        }
        self.groups.current.spilled.append(&mut self.spilled);
    }

    /// Once a group has ended, one record can often stand for all of its items'.
    pub(crate) fn tidy(&mut self, region: RegionId, offset: u64) {
        let Some((cell, spills)) = self.shadow.cell(region, offset) else { return };
        spills
            .get(Cell::load(cell))
            .into_iter()
            .for_each(|history| history.tidy(&self.groups.current, &self.timeline, &self.forms));
        Cell::update(cell, |cell| spills.close(cell));
    }
}

/// One access on its way through the pages that it covers.
struct Visit<'a> {
    view: Viewpoint<'a>,
    log: &'a Log,
    spills: &'a mut Spills,
    reporter: &'a mut Reporter,
    races: &'a mut Vec<Race>,
    spilled: &'a mut Vec<(RegionId, u64)>,
    spot: Spot,
    unchanged: Unchanged<'a>,
}

impl Visit<'_> {
    fn part_of_page(&mut self, page: &mut Page, arena: &mut Arena, page_bytes: u64, bytes: Range<u64>) {
        if page.whole_tick >= self.view.group.horizon.max(self.view.stale) {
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
                if was_inline && add_inline(&mut cell.0, &self.view) {
                    return;
                }
                self.check_and_add(cell, offset..offset + width as u64);
                if was_inline && cell.spill().is_some() && !self.spot.shared {
                    self.spilled.push((self.spot.region, offset));
                }
            });
        }
    }

    fn whole_page(&mut self, page: &mut Page, arena: &mut Arena, bytes: Range<u64>) {
        let group = self.view.group;
        let follows_everything = group.items() == 1
            && group.horizon == group.first_tick
            && group.index as usize + 1 == self.view.timeline.groups.len();
        if !follows_everything {
            let width = 1 << page.shift;
            for (cell, offset) in arena.cells(page.cells).iter_mut().zip(bytes.clone().step_by(width)) {
                if Cell::load(cell).0.iter().any(|record| record.tick() >= group.horizon) {
                    Cell::update(cell, |cell| self.check(cell, offset..bytes.end.min(offset + width as u64)));
                }
            }
        }
        self.check_and_add(&mut page.whole, bytes);
        page.whole_tick = page.whole_tick.max(self.view.new.tick());
        if self.view.class.is_store() {
            page.clear_cells(arena, self.spills);
        }
    }

    fn check(&mut self, cell: &mut Cell, bytes: Range<u64>) {
        self.find_and_report(cell, bytes);
        self.spills.close(cell);
    }

    fn check_and_add(&mut self, cell: &mut Cell, bytes: Range<u64>) {
        let equal = self.find_and_report(cell, bytes);
        let history = self.spills.open(cell);
        if self.view.class.is_store() {
            history.add_store(&self.view, equal);
        } else {
            history.add(&self.view);
        }
        self.spills.close(cell);
    }

    /// Leaves the cell open. Returns the newest unordered store of the same value, if there is one.
    fn find_and_report(&mut self, cell: &mut Cell, bytes: Range<u64>) -> Option<Record> {
        let (view, history) = (&self.view, self.spills.open(cell));
        history.refresh(view, view.group.stale_sequences(self.spot.shared, view.timeline));
        history.find_races(view, self.races, |race| self.reporter.is_reported(race.earlier, view.new));
        let mut equal = None;
        for race in self.races.drain(..) {
            let within = bytes.start - self.spot.start..bytes.end - self.spot.start;
            let same_value = race.conflict == Conflict::Stores && (self.unchanged)(within);
            equal = equal.or(same_value.then_some(race.earlier));
            self.reporter.report(view, self.log, race, same_value, Spot { offset: bytes.start, ..self.spot });
        }
        equal
    }
}
