//! Compresses the pages whose cells are narrower than four bytes, which cost 8 or 16 times their size.
//!
//! Neighbouring cells mostly differ by the same amounts, such as one work-item. So the differences compress well, and
//! nothing is lost. The next access to such a page unpacks it.

use super::arena::{Arena, Cell, Stored};
use super::record::Record;
use super::{Page, Shadow};
use crate::order::tick::Tick;

/// The cells may grow by this much before pages are packed again.
const LEAST_SLACK_BYTES: usize = 48 << 20;
/// Packing a page and unpacking it cost about as much as checking this many accesses.
const ACCESSES_PER_PAGE: usize = 512;

pub struct PackedCells {
    differences: Box<[u8]>,
    cells: u16,
    pub newest: Tick,
}

pub struct Packing {
    /// Pages are packed once the arena has so many bytes in use.
    due_at: usize,
    slack: usize,
    /// The newest tick that was packed last time.
    newest: Tick,
}

impl Default for Packing {
    fn default() -> Self {
        Self { due_at: LEAST_SLACK_BYTES, slack: LEAST_SLACK_BYTES, newest: Tick::ZERO }
    }
}

fn combine(cell: Cell, other: Cell, operation: fn(u64, u64) -> u64) -> Cell {
    Cell([0, 1].map(|half| Record(operation(cell.0[half].0, other.0[half].0))))
}

impl Page {
    /// Returns how many of its cells have been used after `since`. One with a long history keeps the page as it is.
    fn pack(&mut self, arena: &mut Arena, since: Tick) -> Option<usize> {
        let cells = arena.cells(self.cells);
        let (mut before, mut newest, mut used) = (Cell::default(), Tick::ZERO, 0);
        let mut differences = vec![Stored::default(); cells.len()];
        for (cell, difference) in cells.iter().map(Cell::load).zip(&mut differences) {
            cell.spill().is_none().then_some(())?;
            let tick = cell.0[0].tick().max(cell.0[1].tick());
            (newest, used) = (newest.max(tick), used + usize::from(tick > since));
            combine(cell, std::mem::replace(&mut before, cell), u64::wrapping_sub).store(difference);
        }
        let differences = lz4_flex::block::compress(differences.as_flattened().as_flattened()).into();
        self.packed = Some(Box::new(PackedCells { differences, cells: self.cells.cells, newest }));
        arena.release(std::mem::take(&mut self.cells));
        self.update_width();
        Some(used)
    }

    pub(super) fn unpack(&mut self, arena: &mut Arena) {
        let Some(packed) = self.packed.take() else { return };
        self.cells = arena.allocate(packed.cells);
        let (cells, mut before) = (arena.cells(self.cells), Cell::default());
        lz4_flex::block::decompress_into(&packed.differences, cells.as_flattened_mut().as_flattened_mut())
            .expect("we compressed them");
        for cell in cells {
            before = combine(before, Cell::load(cell), u64::wrapping_add);
            before.store(cell);
        }
        self.update_width();
    }
}

impl Shadow {
    #[inline]
    pub fn pack_if_due(&mut self) {
        if self.arena.bytes_in_use() >= self.packing.due_at {
            self.pack_narrow_pages();
        }
    }

    #[cold]
    pub(crate) fn pack_narrow_pages(&mut self) {
        let Self { regions, arena, packing, .. } = self;
        let (since, mut pages, mut used) = (packing.newest, 0, 0);
        for page in regions.iter_mut().filter(|region| !region.shared).flat_map(|region| &mut region.pages) {
            if page.shift < 2
                && page.cells.cells > 0
                && let Some(cells) = page.pack(arena, since)
            {
                packing.newest = page.packed.iter().fold(packing.newest, |all, it| all.max(it.newest));
                (pages, used) = (pages + 1, used + cells);
            }
        }
        // Scattered accesses would unpack a page each, so they get room until their pages all fit.
        if used < pages * ACCESSES_PER_PAGE {
            packing.slack *= 2;
        }
        packing.due_at = arena.bytes_in_use() + packing.slack.max(arena.bytes_in_use() / 4);
    }
}
