//! Shadow memory: sixteen bytes for each cell, in pages that appear when they are first touched.
//!
//! A page's cells are four bytes wide until an access splits one; then they become two bytes or one.
//! An access to a whole page is recorded once, for the page, so copies and fills cost little.

use crate::clock::Tick;
use crate::event::RegionId;
use crate::history::History;
use crate::record::Record;

pub const PAGE_BYTES: u64 = 4096;
const WIDEST_SHIFT: u32 = 2;

/// Two records, the newer last; or a marker and the number of a [`History`].
#[derive(Clone, Copy, Default)]
pub struct Cell(pub [Record; 2]);

impl Cell {
    const SPILLED: Record = Record(u64::MAX);

    #[inline]
    pub fn spill(self) -> Option<usize> {
        (self.0[0] == Self::SPILLED).then_some(self.0[1].0 as usize)
    }
}

pub struct Page {
    /// Empty until an access touches a part of the page.
    pub cells: Box<[Cell]>,
    /// A cell is `1 << shift` bytes wide.
    pub shift: u32,
    /// The newest tick in `whole`.
    pub whole_tick: Tick,
    /// The accesses to the whole page.
    pub whole: Cell,
}

impl Default for Page {
    fn default() -> Self {
        Self { cells: Box::default(), shift: WIDEST_SHIFT, whole_tick: 0, whole: Cell::default() }
    }
}

#[derive(Default)]
pub struct Region {
    pub pages: Vec<Page>,
    pub bytes: u64,
    pub tag: u64,
    pub shared: bool,
}

impl Region {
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
            self.histories[number].records.extend(cell.0.iter().filter(|record| record.tick() != 0));
            *cell = Cell([Cell::SPILLED, Record(number as u64)]);
            number
        });
        &mut self.histories[number]
    }

    /// Moves the cell's records back into it, if they fit.
    pub fn close(&mut self, cell: &mut Cell) {
        let Some(history) = self.get(*cell).filter(|history| history.channel.is_none()) else { return };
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
        Cell([Cell::SPILLED, Record(number as u64)])
    }

    /// Gives the page cells, so narrow that none straddles `start` or `end`.
    pub fn fit(&mut self, page: &mut Page, page_bytes: u64, start: u64, end: u64) {
        let shift = (start | end).trailing_zeros().min(page.shift);
        let count = page_bytes.div_ceil(1 << shift) as usize;
        if page.cells.is_empty() {
            page.cells = vec![Cell::default(); count].into();
        } else if shift < page.shift {
            let parts = 1 << (page.shift - shift);
            let part = |index: usize| {
                let cell = page.cells[index / parts];
                if index.is_multiple_of(parts) { cell } else { self.duplicate(cell) }
            };
            page.cells = (0..count).map(part).collect();
        }
        page.shift = shift;
    }

    /// Forgets the accesses to parts of the page.
    pub fn clear_cells(&mut self, page: &mut Page) {
        let cells = std::mem::take(&mut page.cells);
        if self.free.len() < self.histories.len() {
            cells.iter().for_each(|&cell| self.release(cell));
        }
        page.shift = WIDEST_SHIFT;
    }
}

#[derive(Default)]
pub struct Shadow {
    pub regions: Vec<Region>,
    pub spills: Spills,
    free: Vec<RegionId>,
}

impl Shadow {
    pub fn create(&mut self, bytes: u64, tag: u64, shared: bool) -> RegionId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.regions.push(Region::default());
            RegionId(self.regions.len() as u32 - 1)
        });
        self.regions[id.0 as usize] = Region { pages: Vec::new(), bytes, tag, shared };
        id
    }

    #[inline]
    pub fn region(&self, id: RegionId) -> &Region {
        &self.regions[id.0 as usize]
    }

    pub fn free(&mut self, id: RegionId) {
        for mut page in std::mem::take(&mut self.regions[id.0 as usize].pages) {
            self.spills.clear_cells(&mut page);
            self.spills.release(page.whole);
        }
        self.free.push(id);
    }

    /// Forgets every access.
    pub fn clear(&mut self) {
        self.regions.iter_mut().for_each(|region| region.pages.clear());
        self.spills = Spills::default();
    }

    /// The cell that holds this byte, if its page has cells.
    #[inline]
    pub fn cell(&mut self, id: RegionId, offset: u64) -> Option<(&mut Cell, &mut Spills)> {
        let page = self.regions[id.0 as usize].pages.get_mut((offset / PAGE_BYTES) as usize)?;
        Some((page.cells.get_mut((offset % PAGE_BYTES) as usize >> page.shift)?, &mut self.spills))
    }

    /// Makes sure that a cell begins at this byte.
    pub fn split_at(&mut self, id: RegionId, offset: u64) {
        let (page, page_bytes) = self.regions[id.0 as usize].page(offset);
        self.spills.fit(page, page_bytes, offset % PAGE_BYTES, 0);
    }
}
