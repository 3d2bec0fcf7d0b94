//! Storage for shadow cells. Page faults on fresh shadow would cost as much as the checking does, so
//! it comes from one large mapping that may use huge pages, and is reused rather than given back.

use std::alloc::{Layout, handle_alloc_error};
use std::ops::Range;

use memmap2::{Advice, MmapMut, MmapOptions};

use super::record::Record;

const CELL_BYTES: usize = 16;
/// Address space only: memory comes as cells are touched.
const RESERVED_BYTES: usize = 1 << 36;
/// A program with less shadow than this takes no huge page.
const SMALL_BYTES: usize = 1 << 20;

/// Two records, the newer last; or a marker and the number of a [`History`](super::history::History).
#[derive(Clone, Copy, Default)]
pub struct Cell(pub [Record; 2]);

impl Cell {
    pub const SPILLED: Record = Record(u64::MAX);

    pub fn spilled(number: usize) -> Self {
        Self([Self::SPILLED, Record(number as u64)])
    }

    #[inline]
    pub fn spill(self) -> Option<usize> {
        (self.0[0] == Self::SPILLED).then_some(self.0[1].0 as usize)
    }

    #[inline]
    pub fn load(stored: &Stored) -> Self {
        Self(stored.map(|bytes| Record(u64::from_ne_bytes(bytes))))
    }

    #[inline]
    pub fn store(self, stored: &mut Stored) {
        *stored = self.0.map(|record| record.0.to_ne_bytes());
    }

    /// Changes a stored cell in place.
    pub fn update<T>(stored: &mut Stored, change: impl FnOnce(&mut Self) -> T) -> T {
        let mut cell = Self::load(stored);
        let result = change(&mut cell);
        cell.store(stored);
        result
    }
}

/// A [`Cell`] as it lies in a mapping.
pub type Stored = [[u8; 8]; 2];

/// A run of cells in the arena.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: usize,
    pub cells: u16,
}

pub struct Arena {
    mapping: MmapMut,
    /// How many cells have been handed out.
    used: usize,
    /// How many of those have come back.
    unused: usize,
    /// By the logarithm of their capacity.
    free: [Vec<Span>; u16::BITS as usize],
}

fn size_class(cells: u16) -> usize {
    cells.next_power_of_two().ilog2() as usize
}

/// Reserves so many bytes, or as few as `least` if address space is short.
fn reserve(bytes: usize, least: usize) -> MmapMut {
    match MmapOptions::new().len(bytes).no_reserve_swap().map_anon() {
        Ok(mapping) => {
            // Where there are no huge pages, small ones serve.
            let _ = mapping.advise_range(Advice::HugePage, SMALL_BYTES, bytes - SMALL_BYTES);
            mapping
        }
        Err(_) if bytes > least => reserve((bytes / 16).max(least), least),
        Err(_) => handle_alloc_error(Layout::array::<u8>(bytes).unwrap_or(Layout::new::<u8>())),
    }
}

impl Default for Arena {
    fn default() -> Self {
        Self {
            mapping: reserve(RESERVED_BYTES, 2 * SMALL_BYTES),
            used: 0,
            unused: 0,
            free: Default::default(),
        }
    }
}

impl Arena {
    /// The cells are empty.
    pub fn allocate(&mut self, cells: u16) -> Span {
        if let Some(span) = self.free[size_class(cells)].pop() {
            let span = Span { cells, ..span };
            self.unused -= 1 << size_class(cells);
            self.cells(span).fill(Stored::default());
            return span;
        }
        let start = self.used;
        self.used += 1 << size_class(cells);
        if self.used * CELL_BYTES > self.mapping.len() {
            let mut larger = reserve(2 * self.mapping.len(), 2 * self.mapping.len());
            larger[..self.mapping.len()].copy_from_slice(&self.mapping);
            self.mapping = larger;
        }
        Span { start, cells }
    }

    #[inline]
    pub fn bytes_in_use(&self) -> usize {
        (self.used - self.unused) * CELL_BYTES
    }

    pub fn coming(&self) -> Option<Range<usize>> {
        let (whole, used) = (self.mapping.as_ptr_range(), self.used * CELL_BYTES);
        (used > SMALL_BYTES).then(|| whole.start.addr() + used..whole.end.addr())
    }

    pub fn release(&mut self, span: Span) {
        if span.cells > 0 {
            self.unused += 1 << size_class(span.cells);
            self.free[size_class(span.cells)].push(span);
        }
    }

    #[inline]
    fn all(&mut self) -> &mut [Stored] {
        self.mapping.as_chunks_mut().0.as_chunks_mut().0
    }

    pub fn cells(&mut self, span: Span) -> &mut [Stored] {
        &mut self.all()[span.start..][..span.cells.into()]
    }

    #[inline]
    pub fn cell(&mut self, index: usize) -> Option<&mut Stored> {
        self.all().get_mut(index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_outlive_a_reservation_that_was_too_small() {
        let mut arena = Arena { mapping: reserve(2 * SMALL_BYTES, 0), ..Arena::default() };
        let first = arena.allocate(3);
        Cell::spilled(7).store(&mut arena.cells(first)[2]);
        while arena.mapping.len() == 2 * SMALL_BYTES {
            arena.allocate(4096);
        }
        assert_eq!(Cell::load(&arena.cells(first)[2]).spill(), Some(7));
    }
}
