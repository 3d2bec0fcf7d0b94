//! Storage for shadow cells. Page faults on fresh shadow would cost as much as the checking does, so
//! it comes in large mappings that may use huge pages, and is reused rather than given back.

use std::alloc::{Layout, handle_alloc_error};

use memmap2::{Advice, MmapMut};

use crate::record::Record;

const CELL_BYTES: usize = 16;
const FIRST_CHUNK_CELLS: usize = 1 << 14;
const LARGEST_CHUNK_CELLS: usize = 1 << 21;

/// Two records, the newer last; or a marker and the number of a [`History`](crate::history::History).
#[derive(Clone, Copy, Default)]
pub struct Cell(pub [Record; 2]);

impl Cell {
    const SPILLED: Record = Record(u64::MAX);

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
    start: u32,
    chunk: u16,
    cells: u16,
}

impl Span {
    #[inline]
    pub fn len(self) -> usize {
        self.cells.into()
    }
}

#[derive(Default)]
pub struct Arena {
    chunks: Vec<MmapMut>,
    /// How many cells of the last chunk have been handed out.
    used: usize,
    /// By the logarithm of their capacity.
    free: [Vec<Span>; u16::BITS as usize],
}

fn size_class(cells: usize) -> usize {
    cells.next_power_of_two().ilog2() as usize
}

impl Arena {
    /// The cells are empty.
    pub fn allocate(&mut self, cells: usize) -> Span {
        if let Some(span) = self.free[size_class(cells)].pop() {
            let span = Span { cells: cells as u16, ..span };
            self.cells(span).fill(Stored::default());
            return span;
        }
        let capacity = 1 << size_class(cells);
        let last_cells = self.chunks.last().map_or(0, |chunk| chunk.len() / CELL_BYTES);
        if self.used + capacity > last_cells {
            self.add_chunk((4 * last_cells).clamp(FIRST_CHUNK_CELLS, LARGEST_CHUNK_CELLS));
        }
        self.used += capacity;
        Span {
            start: (self.used - capacity) as u32,
            chunk: self.chunks.len() as u16 - 1,
            cells: cells as u16,
        }
    }

    fn add_chunk(&mut self, cells: usize) {
        let Ok(chunk) = MmapMut::map_anon(cells * CELL_BYTES) else {
            handle_alloc_error(Layout::array::<Cell>(cells).unwrap_or(Layout::new::<Cell>()))
        };
        // Where there are no huge pages, small ones serve.
        let _ = chunk.advise(Advice::HugePage);
        self.chunks.push(chunk);
        self.used = 0;
    }

    pub fn release(&mut self, span: Span) {
        if span.cells > 0 {
            self.free[size_class(span.len())].push(span);
        }
    }

    #[inline]
    fn chunk(&mut self, span: Span) -> Option<&mut [Stored]> {
        Some(self.chunks.get_mut(usize::from(span.chunk))?.as_chunks_mut().0.as_chunks_mut().0)
    }

    pub fn cells(&mut self, span: Span) -> &mut [Stored] {
        self.chunk(span).map(|chunk| &mut chunk[span.start as usize..][..span.len()]).unwrap_or_default()
    }

    #[inline]
    pub fn cell(&mut self, span: Span, index: usize) -> Option<&mut Stored> {
        self.chunk(span).filter(|_| index < span.len())?.get_mut(span.start as usize + index)
    }
}
