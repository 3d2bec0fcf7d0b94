//! Turns a page's layers into ordinary records, before an access that may race with them.

use super::{Footprint, Role, accessor};
use crate::detector::Detector;
use crate::event::{Access, RegionId};
use crate::shadow::PAGE_BYTES;
use crate::shadow::access_kind::AccessKind;
use crate::shadow::accessor::Known;
use crate::shadow::arena::Cell;
use crate::shadow::history::add_inline;

impl Detector {
    /// Before the selected group's access is checked: opens each sealed page that it covers.
    ///
    /// An access to a whole page, as by a copy, needs no cells for the layers that it follows.
    #[inline]
    pub(crate) fn open_pages(&mut self, access: Access, item: u32, kind: AccessKind) {
        self.shadow.pack_if_due();
        let end = (access.offset + access.bytes).min(self.shadow.region(access.region).bytes);
        for offset in (access.offset - access.offset % PAGE_BYTES..end).step_by(PAGE_BYTES as usize) {
            let region = self.shadow.region(access.region);
            if !region.is_sealed(offset) {
                continue;
            }
            let is_whole =
                region.is_whole_page(offset.max(access.offset)..end.min(offset + PAGE_BYTES), kind.class);
            if !is_whole || !self.passes_over(access.region, offset, item, kind) {
                self.open_page(access.region, offset);
            }
        }
    }

    /// Makes sure that a cell begins at this byte.
    pub(crate) fn split_at(&mut self, region: RegionId, offset: u64) {
        self.open_page(region, offset);
        self.shadow.split_at(region, offset);
    }

    /// Whether the access follows all that is sealed in the page. If so, a store takes the place of its layers.
    fn passes_over(&mut self, region: RegionId, offset: u64, item: u32, kind: AccessKind) -> bool {
        if self.shadow.has_packed_since(region, offset, self.groups.current.stream_ordered_before) {
            return false;
        }
        let mut footprints = self.shadow.take_footprints(region, offset);
        let accessor =
            crate::check::accessor(&self.timeline, &self.kinds, &self.groups.current, false, item, kind);
        let follows = footprints.iter().all(|footprint| accessor.knows(footprint.sample) == Known::ToCommand);
        if follows && kind.class.replaces_history() {
            footprints.clear();
        }
        self.shadow.put_footprints(region, offset, footprints);
        follows
    }

    /// Gives the page that holds this byte all its records in its cells, and lets the fast path in.
    #[inline]
    pub(crate) fn open_page(&mut self, region: RegionId, offset: u64) {
        if self.shadow.region(region).is_sealed(offset) {
            for footprint in self.shadow.unseal(region, offset) {
                self.unpack(&footprint, region, offset - offset % PAGE_BYTES);
            }
        }
    }

    /// Its races with what is in the cells were ruled out when it was admitted, and nothing has come since.
    #[cold]
    fn unpack(&mut self, Footprint { layer, origin, .. }: &Footprint, region: RegionId, offset: u64) {
        let (stand_in, shadow) = (origin.stand_in(&self.timeline), &mut self.shadow);
        let region = &mut shadow.regions[region.0 as usize];
        let (page, page_bytes) = region.page(offset);
        page.fit(page_bytes, 1 << layer.cell_shift, &mut shadow.arena, &mut shadow.spills);
        let (cells, shift) = (shadow.arena.cells(page.cells), page.shift);
        for (bytes, mark) in layer.cells() {
            let kind = origin.kind_of(mark, layer.role, &mut self.kinds);
            let accessor =
                accessor((&self.timeline, &self.kinds), &stand_in, origin.record_of(mark, kind), kind);
            for cell in &mut cells[(bytes.start >> shift) as usize..(bytes.end >> shift) as usize] {
                Cell::update(cell, |cell| {
                    if cell.spill().is_some() || !add_inline(&mut cell.0, &accessor) {
                        let history = shadow.spills.open(cell);
                        history.refresh(&accessor, self.timeline.retired_before);
                        history.add_checked(&accessor, false);
                        // Its older values have not heard of this access.
                        history.values = None;
                        shadow.spills.close(cell);
                    }
                });
            }
            if layer.role == Role::Sum {
                for add in region.addends.cells(offset + bytes.start..offset + bytes.end) {
                    if accessor.is_retired(*add) || accessor.knows(*add) != Known::No {
                        *add = accessor.new;
                    }
                }
            }
        }
    }
}
