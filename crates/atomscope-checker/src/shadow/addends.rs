//! For each cell of a region that floats are added to, one record of such an add.
//!
//! A cell's history will not do. There, any atomic may stand in for an add, and the fast path keeps other records than
//! the full check does.

use std::ops::Range;

use super::PAGE_BYTES;
use super::record::Record;

#[derive(Default)]
pub struct Addends {
    pages: Vec<Page>,
}

/// Its cells are as wide as its adds allow, so a copy that adds whole pages costs one record for each.
struct Page {
    /// A cell is `1 << shift` bytes wide.
    shift: u32,
    /// Only up to the last cell that has been added to.
    cells: Vec<Record>,
}

impl Addends {
    /// The record of the cell that holds this byte, if it has one yet.
    #[inline(always)]
    pub fn get(&self, offset: u64) -> Option<&Record> {
        let page = self.pages.get((offset / PAGE_BYTES) as usize)?;
        page.cells.get(((offset % PAGE_BYTES) >> page.shift) as usize)
    }

    /// The records of the page that holds this byte, each with its bytes of the page.
    pub fn of_page(&self, offset: u64) -> impl Iterator<Item = (Range<u64>, Record)> {
        self.pages.get((offset / PAGE_BYTES) as usize).into_iter().flat_map(|Page { shift, cells }| {
            (0..).zip(cells).map(move |(index, &record)| (index << shift..(index + 1) << shift, record))
        })
    }

    /// The records of the cells that make up these bytes, which lie in one page.
    #[inline]
    pub fn cells(&mut self, bytes: Range<u64>) -> &mut [Record] {
        let index = (bytes.start / PAGE_BYTES) as usize;
        if index >= self.pages.len() {
            self.pages.resize_with(index + 1, || Page { shift: PAGE_BYTES.ilog2(), cells: Vec::new() });
        }
        let page = &mut self.pages[index];
        let start = bytes.start % PAGE_BYTES;
        let end = start + (bytes.end - bytes.start);
        let widest = (start | end).trailing_zeros();
        if widest < page.shift || (end >> page.shift) as usize > page.cells.len() {
            page.fit(widest.min(page.shift), end);
        }
        &mut page.cells[(start >> page.shift) as usize..(end >> page.shift) as usize]
    }
}

impl Page {
    #[cold]
    fn fit(&mut self, shift: u32, end: u64) {
        if shift < self.shift {
            let parts = 1 << (self.shift - shift);
            self.cells = self.cells.iter().flat_map(|&cell| std::iter::repeat_n(cell, parts)).collect();
            self.shift = shift;
        }
        let count = (end.next_power_of_two() >> shift) as usize;
        self.cells.resize(count.max(self.cells.len()), Record::default());
    }
}
