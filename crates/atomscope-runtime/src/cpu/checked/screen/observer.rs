//! Tells a screen of a group's barriers and wave syncs. Any that is not plain and even is a doubt.

use atomscope_atomics::{Scope, Spaces};
use atomscope_checker::SpaceOrder;
use atomscope_image::Manner;
use atomscope_image::abi::{Item, Wait};
use atomscope_report::observation::Divergence;

use super::Doubt;
use super::job::Deed;
use super::worker::Worker;
use crate::cpu::checked::hooks::scope_numbered;
use crate::cpu::group::{ClusterMeeting, NamedArrival, Observer};
use crate::cpu::matrix::warpgroup::WarpgroupProduct;

const DIVERGES: Doubt = Doubt::Kernel("may diverge at a barrier");
const SPECIAL_BARRIER: Doubt = Doubt::Kernel("has a bare, named or cluster barrier");

pub struct ScreenObserver<'a> {
    /// It is a pointer, because the hooks borrow the same worker between its calls.
    worker: *mut Worker<'a>,
    /// That of the barrier at which work-items wait.
    site: Option<u32>,
    has_exits: bool,
}

impl<'a> ScreenObserver<'a> {
    /// # Safety
    /// The worker outlives the observer, and is running the group that it observes.
    pub unsafe fn new(worker: *mut Worker<'a>) -> Self {
        Self { worker, site: None, has_exits: false }
    }

    fn worker(&mut self) -> &mut Worker<'a> {
        // SAFETY: the worker outlives its group, and no hook runs while the runner calls its observer.
        unsafe { &mut *self.worker }
    }
}

impl Worker<'_> {
    /// Whether a barrier with these flags orders the space.
    fn orders(&self, flags: u32, space: Spaces) -> bool {
        let spaces = Spaces::from_flags(flags);
        let are_together = self.job.view.launch.program.space_order == SpaceOrder::Together;
        spaces.contains(space) || are_together && spaces != Spaces::NONE
    }
}

impl Observer for ScreenObserver<'_> {
    #[inline]
    fn exited(&mut self, _: &Item) {
        self.has_exits = true;
    }

    #[inline]
    fn arrived(&mut self, item: &Item) {
        if *self.site.get_or_insert(item.site) != item.site {
            self.worker().stop(DIVERGES);
        }
    }

    fn barrier(&mut self, items: &[Item]) {
        self.site = None;
        let (has_exits, worker) = (self.has_exits, self.worker());
        let Some(first) = items.iter().find(|item| item.wait == Wait::Barrier) else { return };
        if has_exits && !worker.job.view.launch.dispatch.language().rules().may_exit_before_barrier {
            worker.stop(DIVERGES);
        } else if worker.job.view.sites[worker.site(first.site)].manner == Manner::Bare {
            worker.stop(SPECIAL_BARRIER);
        } else if scope_numbered(first.mask as u32) > Scope::Group {
            worker.or_stop(worker.job.note(Deed::Fence));
        }
        // A loop with a barrier can go on within one turn for as long as it likes.
        worker.job.doubt().inspect(|&doubt| worker.stop(doubt));
        if worker.orders(first.operand, Spaces::GLOBAL) {
            worker.marker.barrier();
        }
        if worker.orders(first.operand, Spaces::SHARED) {
            worker.shared.barrier();
        }
    }

    /// Only one of all the wave's lanes counts, and only for shared memory. To overlook order can only add doubts.
    fn wave_synced(&mut self, wave: u32, lanes: u64, item: &Item) {
        let worker = self.worker();
        let dispatch = &worker.job.view.launch.dispatch;
        let all = (dispatch.group_items - wave * dispatch.wave_width).min(dispatch.wave_width);
        if !worker.job.detail.has_waves {
            worker.stop(Doubt::SyncsWaves);
        } else if lanes.count_ones() != all {
            worker.or_stop(worker.job.note(Deed::PartialSync));
        } else if worker.orders(!item.operand, Spaces::SHARED) {
            // The operand holds the spaces that the call leaves unordered.
            worker.shared.sync_wave(wave);
        }
    }

    fn left_out_of_mask(&mut self, _: &Item) {
        self.worker().stop(DIVERGES);
    }

    fn misused_matrix(&mut self, _: Divergence, _: &mut dyn Iterator<Item = &Item>) {
        self.worker().stop(DIVERGES);
    }

    fn read_factors(&mut self, _: u32, _: u32, _: &mut WarpgroupProduct) {
        self.worker().stop(Doubt::Kernel("has asynchronous copies"));
    }

    fn met_at_cluster(&mut self, _: ClusterMeeting) {
        self.worker().stop(SPECIAL_BARRIER);
    }

    fn arrived_at_named(&mut self, _: NamedArrival, _: &NamedArrival) {
        self.worker().stop(SPECIAL_BARRIER);
    }
}
