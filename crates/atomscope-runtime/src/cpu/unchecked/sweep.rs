//! One worker's part of a launch whose code runs whole groups by itself, asking for more as it goes.

use std::cell::Cell;
use std::ops::Range;

use atomscope_image::abi::{Group, Sweep};

use super::worker_launch::Grid;
use super::{tables, wave_calls};
use crate::combine::remark_on_launch;
use crate::cpu::group::Runner;
use crate::cpu::kernel::{Dispatch, unflatten};

/// Small enough to leave a variant soon whose tables are of no use, and to share the last groups evenly.
const BATCH_ITEMS: u64 = 1 << 16;
/// Fewer aggregated operands than this say nothing about a launch.
const TELLING_OPERANDS: u64 = 1 << 12;

/// The code has a pointer to the first field.
#[repr(C)]
struct Feed<'a> {
    sweep: Sweep,
    grid: &'a Grid,
    workers: u64,
    /// Whether there is other code to go on with, once combining has been given up.
    has_fallback: bool,
    claimed: Cell<(u64, u64)>,
    /// The groups that this worker has claimed.
    taken: Cell<u64>,
}

/// Runs groups until none is left, and returns how many.
pub fn run(runner: &mut Runner, grid: &Grid, workers: u64) -> u64 {
    let dispatch = grid.dispatch();
    let mut run = |entry, has_fallback| {
        let (claimed, taken, aggregated, atomics) = Default::default();
        let sweep = Sweep { next_groups, wave_calls: wave_calls::of_this_thread(), aggregated, atomics };
        let feed = Feed { sweep, grid, workers, has_fallback, claimed, taken };
        // SAFETY: the entry is a sweep of this launch, and `next_groups` finds the feed around the pointer.
        unsafe { runner.sweep(entry, (&raw const feed).cast()) };
        (feed.taken.get(), feed.gains_nothing())
    };
    let (done, gains_nothing) = run(dispatch.entry, dispatch.fallback.is_some());
    match dispatch.fallback.filter(|_| gains_nothing) {
        Some(entry) => {
            remark_on_launch(&dispatch.launch, "its addresses are too spread out");
            done + run(entry, false).0
        }
        None => done,
    }
}

impl Feed<'_> {
    /// A variant with a fallback has either tables or lists.
    fn gains_nothing(&self) -> bool {
        let (aggregated, atomics) = (self.sweep.aggregated.get(), self.sweep.atomics.get());
        tables::are_all_bypassed() || aggregated >= TELLING_OPERANDS && atomics > aggregated - aggregated / 8
    }

    fn claim(&self, dispatch: &Dispatch) -> Range<u64> {
        let most = (BATCH_ITEMS / u64::from(dispatch.group_items)).max(1);
        let claimed = self.grid.claim((self.grid.unstarted_groups() / (4 * self.workers)).clamp(1, most));
        self.taken.set(self.taken.get() + claimed.end - claimed.start);
        claimed
    }
}

/// [`Sweep::next_groups`].
unsafe extern "C" fn next_groups(group: *mut Group) -> u32 {
    // SAFETY: the code passes the group that `run` gave it, which points to the feed.
    let feed = unsafe { &*(*group).sweep.cast::<Feed>() };
    let dispatch = feed.grid.dispatch();
    if dispatch.has_failed() {
        return 0;
    }
    let (mut start, mut end) = feed.claimed.get();
    if start == end {
        if feed.has_fallback && feed.gains_nothing() {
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
