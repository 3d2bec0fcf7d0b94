//! Pages whose records are not all in their cells: they have [footprints](crate::footprint), or are
//! [packed](super::packing). Such a page is *sealed*. It seems to have no cells, so no access passes it unopened.

use std::ops::Range;

use super::arena::Cell;
use super::{PAGE_BYTES, Page, Region, Shadow, Spills};
use crate::event::RegionId;
use crate::footprint::Footprint;
use crate::order::tick::Tick;

impl Page {
    #[inline]
    fn is_sealed(&self) -> bool {
        !self.footprints.is_empty() || self.packed.is_some()
    }

    pub(super) fn update_width(&mut self) {
        self.width = if self.cells.cells == 0 || self.is_sealed() { 0 } else { 1 << self.shift };
    }
}

impl Region {
    #[inline]
    pub fn is_sealed(&self, offset: u64) -> bool {
        self.pages.get((offset / PAGE_BYTES) as usize).is_some_and(Page::is_sealed)
    }
}

/// Each `offset` is that of any byte of a page.
impl Shadow {
    /// From the oldest to the newest. They are newer than all that the page's cells hold.
    pub fn take_footprints(&mut self, region: RegionId, offset: u64) -> Vec<Footprint> {
        std::mem::take(&mut self.regions[region.0 as usize].page(offset).0.footprints)
    }

    pub fn put_footprints(&mut self, id: RegionId, offset: u64, footprints: Vec<Footprint>) {
        let region = &mut self.regions[id.0 as usize];
        let (page, _) = region.page(offset);
        let is_first = !footprints.is_empty() && !std::mem::replace(&mut page.has_had_footprints, true);
        page.footprints = footprints;
        page.update_width();
        if is_first {
            region.pages_with_footprints.push(offset);
            self.regions_with_footprints.insert(id);
        }
    }

    /// Leaves the page's footprints to the caller.
    pub fn unseal(&mut self, region: RegionId, offset: u64) -> Vec<Footprint> {
        let footprints = self.take_footprints(region, offset);
        let (page, _) = self.regions[region.0 as usize].page(offset);
        page.unpack(&mut self.arena);
        page.update_width();
        footprints
    }

    /// Whether the page has packed cells with a record from this tick on.
    pub fn has_packed_since(&mut self, region: RegionId, offset: u64, tick: Tick) -> bool {
        let (page, _) = self.regions[region.0 as usize].page(offset);
        page.packed.as_ref().is_some_and(|packed| packed.newest >= tick)
    }

    /// Visits at least the page's cells with a record from this tick on, and its [`Page::whole`], each with its bytes
    /// of the page.
    pub fn for_each_cell(
        &mut self,
        (region, offset): (RegionId, u64),
        since: Tick,
        mut visit: impl FnMut(Range<u64>, Cell, &mut Spills),
    ) {
        let must_unpack = self.has_packed_since(region, offset, since);
        let (page, _) = self.regions[region.0 as usize].page(offset);
        if must_unpack {
            page.unpack(&mut self.arena);
        }
        visit(0..PAGE_BYTES, page.whole, &mut self.spills);
        for (index, cell) in (0..).zip(self.arena.cells(page.cells)) {
            visit(index << page.shift..(index + 1) << page.shift, Cell::load(cell), &mut self.spills);
        }
    }

    /// Once every access is retired.
    pub fn drop_footprints(&mut self) {
        for id in self.regions_with_footprints.drain() {
            let region = &mut self.regions[id.0 as usize];
            for offset in std::mem::take(&mut region.pages_with_footprints) {
                let (page, _) = region.page(offset);
                page.footprints.clear();
                page.has_had_footprints = false;
                page.update_width();
            }
        }
    }
}
