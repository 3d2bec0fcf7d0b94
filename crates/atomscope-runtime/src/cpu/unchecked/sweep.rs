//! One worker's part of a launch whose code runs whole groups by itself, asking for more as it goes.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use atomscope_image::abi::{Group, MAX_TABLES, Sweep, Table};

use super::worker_launch::Grid;
use crate::combine::remark_on_launch;
use crate::cpu::group::Runner;
use crate::cpu::kernel::{Dispatch, unflatten};

/// Small enough to notice soon that a table is of no use, and to share the last groups evenly.
const BATCH_ITEMS: u64 = 1 << 16;
/// A table starts within the first cache. It grows only to hold its whole allocation.
const FIRST_ENTRIES: u64 = 1 << 10;
const MOST_ENTRIES: u64 = 1 << 20;
/// Fewer evictions than this say nothing about a launch.
const TELLING_EVICTIONS: u64 = 1 << 12;

thread_local! {
    /// All zeros between launches: a flush leaves it so.
    static TABLE_MEMORY: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

/// The code has a pointer to the first field.
#[repr(C)]
struct Feed<'a> {
    sweep: Sweep,
    grid: &'a Grid,
    workers: u64,
    claimed: Cell<(u64, u64)>,
    /// The groups that this worker has claimed.
    taken: Cell<u64>,
    /// The evictions so far, once the tables have done more harm than good.
    thrashed: Cell<Option<u64>>,
    /// The uses and evictions that the code gave last.
    counts: Cell<(u64, u64)>,
}

/// Runs groups until none is left, and returns how many. Their effects are then all in memory.
pub fn run(runner: &mut Runner, grid: &Grid, workers: u64) -> u64 {
    let dispatch = grid.dispatch();
    let (mut variant, mut most_entries, mut done) = (dispatch.variant.as_ref(), FIRST_ENTRIES, 0);
    loop {
        let shapes = variant.map_or(&[][..], |variant| &variant.tables);
        let entries =
            |cells: u64| if cells <= most_entries { cells.next_power_of_two() } else { FIRST_ENTRIES };
        let (taken, thrashed) = TABLE_MEMORY.with_borrow_mut(|memory| {
            let words =
                shapes.iter().map(|shape| (entries(shape.cells) * u64::from(shape.cell_bytes) / 4) as usize);
            if memory.len() < words.clone().sum() {
                *memory = vec![0; words.clone().sum()];
            }
            let mut tables = [Table { entries: std::ptr::null_mut(), mask: 0 }; MAX_TABLES];
            let mut next = memory.as_mut_ptr();
            for ((table, shape), words) in tables.iter_mut().zip(shapes).zip(words) {
                *table = Table { entries: next.cast(), mask: entries(shape.cells) - 1 };
                next = next.wrapping_add(words);
            }
            let (claimed, taken, thrashed, counts) = Default::default();
            let feed = Feed {
                sweep: Sweep { next_groups, tables },
                grid,
                workers,
                claimed,
                taken,
                thrashed,
                counts,
            };
            // SAFETY: the entry is a sweep of this launch, its tables are as large as their masks say,
            // and `next_groups` finds the feed around the pointer.
            unsafe {
                runner
                    .sweep(variant.map_or(dispatch.entry, |variant| variant.entry), (&raw const feed).cast())
            };
            (feed.taken.get(), feed.thrashed.get())
        });
        done += taken;
        let Some(evictions) = thrashed else { return done };
        let expected = evictions.saturating_mul(grid.unstarted_groups() / workers) / taken.max(1);
        let cells = shapes
            .iter()
            .map(|shape| shape.cells)
            .filter(|cells| (most_entries + 1..=MOST_ENTRIES).contains(cells));
        if (1..expected / 2).contains(&cells.sum()) {
            most_entries = MOST_ENTRIES;
        } else {
            remark_on_launch(&dispatch.launch, "its addresses are too spread out");
            variant = None;
        }
    }
}

impl Feed<'_> {
    /// Judges the last batch.
    fn is_thrashing(&self, uses: u64, evictions: u64) -> bool {
        let (earlier_uses, earlier_evictions) = self.counts.replace((uses, evictions));
        evictions >= TELLING_EVICTIONS && evictions - earlier_evictions > (uses - earlier_uses) / 2
    }

    fn claim(&self, dispatch: &Dispatch) -> Range<u64> {
        let most = (BATCH_ITEMS / u64::from(dispatch.group_items)).max(1);
        let claimed = self.grid.claim((self.grid.unstarted_groups() / (4 * self.workers)).clamp(1, most));
        self.taken.set(self.taken.get() + claimed.end - claimed.start);
        claimed
    }
}

/// [`Sweep::next_groups`].
unsafe extern "C" fn next_groups(group: *mut Group, uses: u64, evictions: u64) -> u32 {
    // SAFETY: the code passes the group that `run` gave it, which points to the feed.
    let feed = unsafe { &*(*group).sweep.cast::<Feed>() };
    let dispatch = feed.grid.dispatch();
    if dispatch.has_failed() {
        return 0;
    }
    let (mut start, mut end) = feed.claimed.get();
    if start == end {
        if feed.grid.unstarted_groups() > 0 && feed.is_thrashing(uses, evictions) {
            feed.thrashed.set(Some(evictions));
            return 0;
        }
        Range { start, end } = feed.claim(dispatch);
    }
    let id = unflatten(start, dispatch.launch.group_count);
    let count = (end - start).min((dispatch.launch.group_count[0] - id[0]).into());
    feed.claimed.set((start + count, end));
    // SAFETY: the group is this thread's, and its code is waiting for us.
    unsafe { (*group).id = id };
    count as u32
}
