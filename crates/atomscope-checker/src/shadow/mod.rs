//! Shadow memory: sixteen bytes for each cell, in pages that appear when they are first touched.
//!
//! A page's cells are as wide as its accesses allow, up to sixteen bytes, and split when a narrower one comes.
//! A cell holds two [`Record`]s inline, or the number of a longer [`History`]. An access to a whole page is
//! recorded once, for the page, so copies and fills cost little.

pub mod access_kind;
pub mod accessor;
mod addends;
pub mod arena;
mod clearance;
mod forget;
pub mod history;
mod index;
mod packing;
pub mod record;
mod sealed;
pub mod values;

use std::collections::HashSet;
use std::ops::Range;

use crate::event::RegionId;
use crate::footprint::Footprint;
use crate::order::tick::Tick;
use crate::order::timeline::GroupIndex;
use access_kind::Class;
use addends::Addends;
use arena::{Arena, Cell, Span, Stored};
use history::History;
use packing::{PackedCells, Packing};
use record::Record;

/// The shadow of a region comes in pieces for so many of its bytes.
pub const PAGE_BYTES: u64 = 4096;
const WIDEST_SHIFT: u8 = 4;
/// A shorter access goes to the cells even if it covers its page: it may be a counter's or a flag's.
const WHOLE_PAGE_BYTES: u64 = 64;

pub struct Page {
    /// Empty until an access touches a part of the page.
    pub cells: Span,
    /// A cell is `1 << shift` bytes wide.
    pub shift: u8,
    /// The same, or 0 while there are no cells or the page is [`sealed`].
    width: u8,
    /// The newest tick in `whole`.
    pub whole_tick: Tick,
    /// The accesses to the whole page.
    pub whole: Cell,
    footprints: Vec<Footprint>,
    /// It is among its region's `pages_with_footprints`.
    has_had_footprints: bool,
    packed: Option<Box<PackedCells>>,
}

impl Default for Page {
    fn default() -> Self {
        Self {
            cells: Span::default(),
            shift: WIDEST_SHIFT,
            width: 0,
            whole_tick: Tick::ZERO,
            whole: Cell::default(),
            footprints: Vec::new(),
            has_had_footprints: false,
            packed: None,
        }
    }
}

impl Page {
    /// Whether these bytes of the region are exactly one cell.
    #[inline(always)]
    pub fn has_cell(&self, offset: u64, bytes: u64) -> bool {
        bytes == self.width.into() && offset & bytes.wrapping_sub(1) == 0 && bytes != 0
    }

    /// The arena's index for the cell that holds this byte of the region, if the page has cells.
    #[inline(always)]
    pub fn cell_at(&self, offset: u64) -> usize {
        self.cells.start + ((offset % PAGE_BYTES) as usize >> self.shift)
    }

    /// Gives the page cells, so narrow that `boundaries`, the union of some offsets' bits, is a multiple of their width.
    #[inline]
    pub fn fit(&mut self, page_bytes: u64, boundaries: u64, arena: &mut Arena, spills: &mut Spills) {
        let shift = (boundaries.trailing_zeros() as u8).min(self.shift);
        if self.width == 1 << shift {
            return;
        }
        let old = arena.cells(self.cells).to_vec();
        arena.release(self.cells);
        self.cells = arena.allocate(page_bytes.div_ceil(1 << shift) as u16);
        for (parts, cell) in arena.cells(self.cells).chunks_mut(1 << (self.shift - shift)).zip(old) {
            parts.fill(cell);
            if Cell::load(&cell).spill().is_some() {
                parts[1..].iter_mut().for_each(|part| spills.duplicate(Cell::load(&cell)).store(part));
            }
        }
        (self.shift, self.width) = (shift, 1 << shift);
    }

    /// Forgets the accesses to parts of the page.
    pub fn clear_cells(&mut self, arena: &mut Arena, spills: &mut Spills) {
        if spills.free.len() < spills.histories.len() {
            arena.cells(self.cells).iter().for_each(|cell| spills.release(Cell::load(cell)));
        }
        arena.release(std::mem::take(&mut self.cells));
        (self.shift, self.width, self.packed) = (WIDEST_SHIFT, 0, None);
    }
}

#[derive(Default)]
pub struct Region {
    pub pages: Vec<Page>,
    pub bytes: u64,
    pub tag: u64,
    pub shared: bool,
    /// For shared memory, the group that has it now.
    pub owner: Option<GroupIndex>,
    /// See [`crate::Detector::set_coarse`].
    pub is_coarse: bool,
    pub addends: Addends,
    /// Their offsets.
    pages_with_footprints: Vec<u64>,
}

impl Region {
    /// Whether an access to these bytes of one page is recorded for the page as a whole.
    #[inline]
    pub fn is_whole_page(&self, bytes: Range<u64>, class: Class) -> bool {
        let page_bytes = (self.bytes - (bytes.start - bytes.start % PAGE_BYTES)).min(PAGE_BYTES);
        bytes.end - bytes.start == page_bytes && page_bytes >= WHOLE_PAGE_BYTES && !class.is_signal()
    }

    /// The page, and how many of the region's bytes lie in it.
    pub fn page(&mut self, offset: u64) -> (&mut Page, u64) {
        let index = (offset / PAGE_BYTES) as usize;
        if index >= self.pages.len() {
            self.pages.resize_with(index + 1, Page::default);
        }
        (&mut self.pages[index], (self.bytes - index as u64 * PAGE_BYTES).min(PAGE_BYTES))
    }
}

/// The histories that do not fit in their cells.
#[derive(Default)]
pub struct Spills {
    histories: Vec<History>,
    free: Vec<usize>,
}

impl Spills {
    pub fn get(&mut self, cell: Cell) -> Option<&mut History> {
        cell.spill().map(|number| &mut self.histories[number])
    }

    /// Moves the cell's records out of line, if they are not.
    pub fn open(&mut self, cell: &mut Cell) -> &mut History {
        let number = cell.spill().unwrap_or_else(|| {
            let number = self.allocate();
            self.histories[number].records.extend(cell.0.iter().filter(|record| record.tick() != Tick::ZERO));
            *cell = Cell::spilled(number);
            number
        });
        &mut self.histories[number]
    }

    /// Moves the cell's records back into it, if they fit.
    pub fn close(&mut self, cell: &mut Cell) {
        let Some(history) =
            self.get(*cell).filter(|history| history.sequence.is_none() && history.values.is_none())
        else {
            return;
        };
        let records = match history.records[..] {
            [] => Default::default(),
            [only] => [Record::default(), only],
            [older, newer] => [older, newer],
            _ => return,
        };
        self.release(*cell);
        *cell = Cell(records);
    }

    fn allocate(&mut self) -> usize {
        self.free.pop().unwrap_or_else(|| {
            self.histories.push(History::default());
            self.histories.len() - 1
        })
    }

    fn release(&mut self, cell: Cell) {
        if let Some(number) = cell.spill() {
            self.histories[number].clear();
            self.free.push(number);
        }
    }

    fn duplicate(&mut self, cell: Cell) -> Cell {
        let Some(copy) = self.get(cell).map(|history| history.copy_records()) else { return cell };
        let number = self.allocate();
        self.histories[number] = copy;
        Cell::spilled(number)
    }
}

#[derive(Default)]
pub struct Shadow {
    pub regions: Vec<Region>,
    pub arena: Arena,
    pub spills: Spills,
    free: Vec<RegionId>,
    regions_with_footprints: HashSet<RegionId>,
    packing: Packing,
}

impl Shadow {
    pub fn create(&mut self, bytes: u64, tag: u64, shared: bool) -> RegionId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.regions.push(Region::default());
            RegionId(self.regions.len() as u32 - 1)
        });
        self.regions[id.0 as usize] = Region { bytes, tag, shared, ..Region::default() };
        id
    }

    #[inline]
    pub fn region(&self, id: RegionId) -> &Region {
        &self.regions[id.0 as usize]
    }

    pub fn free(&mut self, id: RegionId) {
        for mut page in std::mem::take(&mut self.regions[id.0 as usize].pages) {
            page.clear_cells(&mut self.arena, &mut self.spills);
            self.spills.release(page.whole);
        }
        self.regions[id.0 as usize] = Region::default();
        self.free.push(id);
    }

    /// Forgets every access.
    pub fn clear(&mut self) {
        self.drop_footprints();
        for region in &mut self.regions {
            region.pages.clear();
            region.addends = Addends::default();
        }
        (self.arena, self.spills, self.packing) = Default::default();
    }

    /// The cell that holds this byte, if its page has cells.
    #[inline]
    pub fn cell(&mut self, id: RegionId, offset: u64) -> Option<(&mut Stored, &mut Spills)> {
        let page = self.regions[id.0 as usize]
            .pages
            .get((offset / PAGE_BYTES) as usize)
            .filter(|page| page.width > 0)?;
        Some((self.arena.cell(page.cell_at(offset))?, &mut self.spills))
    }

    /// Makes sure that a cell begins at this byte, whose page is not sealed.
    pub fn split_at(&mut self, id: RegionId, offset: u64) {
        let (page, page_bytes) = self.regions[id.0 as usize].page(offset);
        page.fit(page_bytes, offset, &mut self.arena, &mut self.spills);
    }
}
