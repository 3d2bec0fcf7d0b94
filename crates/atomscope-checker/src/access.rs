//! Checks an access against the shadow, and records it there.

use std::ops::Range;

use crate::checker::Checker;
use crate::event::{Access, Item, RegionId};
use crate::group::Group;
use crate::history::{Race, add_inline};
use crate::log::Log;
use crate::record::{Conflict, Formed, Forms, Record};
use crate::reporter::{Reporter, Spot};
use crate::shadow::{Cell, PAGE_BYTES, Page, Spills};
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
    let (plane, stale) = if shared { (group.shared_plane, group.first_tick) } else { (0, timeline.settled) };
    let new = Record::new(group.tick(lane), lane, formed.form);
    Viewpoint { timeline, forms, group, plane, stale, new, class: formed.class }
}

impl Checker {
    /// The usual access: to one whole cell, whose history is inline and holds nothing to report.
    /// Returns false, having done nothing, for any other.
    #[inline(always)]
    pub(crate) fn record_quickly(&mut self, item: Item, access: Access, formed: Formed) -> bool {
        let group = &self.groups[item.group.0 as usize];
        let region = &mut self.shadow.regions[access.region.0 as usize];
        let Some(page) = region.pages.get_mut((access.offset / PAGE_BYTES) as usize) else { return false };
        let width = 1 << page.shift;
        if access.bytes != width || access.offset & (width - 1) != 0 || page.whole_tick >= group.horizon {
            return false;
        }
        let Some(cell) = page.cells.get_mut((access.offset % PAGE_BYTES) as usize >> page.shift) else {
            return false;
        };
        cell.spill().is_none()
            && add_inline(
                &mut cell.0,
                &viewpoint(&self.timeline, &self.forms, group, region.shared, item.index, formed),
            )
    }

    #[inline(never)]
    pub(crate) fn record(&mut self, item: Item, access: Access, formed: Formed, unchanged: Unchanged) {
        let group = &self.groups[item.group.0 as usize];
        let region = &mut self.shadow.regions[access.region.0 as usize];
        let view = viewpoint(&self.timeline, &self.forms, group, region.shared, item.index, formed);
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
                visit.whole_page(page, bytes);
            } else {
                visit.part_of_page(page, page_bytes, bytes);
            }
        }
        self.groups[item.group.0 as usize].spilled.append(&mut self.spilled);
    }

    /// Once a group has ended, one record can often stand for all of its items'.
    pub(crate) fn tidy(&mut self, group: usize, region: RegionId, offset: u64) {
        let Some((cell, spills)) = self.shadow.cell(region, offset) else { return };
        let Some(history) = spills.get(*cell).filter(|history| history.is_short()) else { return };
        let view = Viewpoint {
            timeline: &self.timeline,
            forms: &self.forms,
            group: &self.groups[group],
            plane: 0,
            stale: self.timeline.settled,
            new: Record::default(),
            class: Default::default(),
        };
        history.refresh(&view);
        history.compact(&view, false);
        spills.close(cell);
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
    fn part_of_page(&mut self, page: &mut Page, page_bytes: u64, bytes: Range<u64>) {
        if page.whole_tick >= self.view.group.horizon.max(self.view.stale) {
            self.check(&mut page.whole, bytes.clone());
        }
        let start = bytes.start % PAGE_BYTES;
        let end = start + (bytes.end - bytes.start);
        self.spills.fit(page, page_bytes, start, end);
        let cells = &mut page.cells[(start >> page.shift) as usize..(end >> page.shift) as usize];
        let width = 1 << page.shift;
        for (cell, offset) in cells.iter_mut().zip(bytes.step_by(width)) {
            let was_inline = cell.spill().is_none();
            if was_inline && add_inline(&mut cell.0, &self.view) {
                continue;
            }
            self.check_and_add(cell, offset..offset + width as u64);
            if was_inline && cell.spill().is_some() && !self.spot.shared {
                self.spilled.push((self.spot.region, offset));
            }
        }
    }

    fn whole_page(&mut self, page: &mut Page, bytes: Range<u64>) {
        let group = self.view.group;
        let follows_everything = group.items() == 1
            && group.horizon == group.first_tick
            && group.index as usize + 1 == self.view.timeline.groups.len();
        if !follows_everything {
            let width = 1 << page.shift;
            for (cell, offset) in page.cells.iter_mut().zip(bytes.clone().step_by(width)) {
                if cell.0.iter().any(|record| record.tick() >= group.horizon) {
                    self.check(cell, offset..bytes.end.min(offset + width as u64));
                }
            }
        }
        self.check_and_add(&mut page.whole, bytes);
        page.whole_tick = page.whole_tick.max(self.view.new.tick());
        if self.view.class.is_store() {
            self.spills.clear_cells(page);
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
        history.refresh(view);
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
