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

const DIVERGES: Doubt = Doubt::Kernel("may diverge at a barrier");
const SPECIAL_BARRIER: Doubt = Doubt::Kernel("has a bare, named or cluster barrier");

/// It holds a pointer, because the hooks borrow the same worker between its calls.
pub struct ScreenObserver<'a>(pub *mut Worker<'a>);

impl<'a> ScreenObserver<'a> {
    fn worker(&mut self) -> &mut Worker<'a> {
        // SAFETY: the worker outlives its group, and no hook runs while the runner calls its observer.
        unsafe { &mut *self.0 }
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
    fn barrier(&mut self, items: &[Item]) {
        let worker = self.worker();
        let Some(first) = items.iter().find(|item| item.wait == Wait::Barrier) else { return };
        let may_exit = worker.job.view.launch.dispatch.language().rules().may_exit_before_barrier;
        let is_astray =
            |item: &Item| if item.wait == Wait::Barrier { item.site != first.site } else { !may_exit };
        if items.iter().fold(false, |any, item| any | is_astray(item)) {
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
        // The operand holds the spaces that the call leaves unordered.
        if lanes.count_ones() == all && worker.orders(!item.operand, Spaces::SHARED) {
            worker.shared.sync_wave(wave);
        }
    }

    fn left_out_of_mask(&mut self, _: &Item) {
        self.worker().stop(DIVERGES);
    }

    fn misused_matrix(&mut self, _: Divergence, _: &mut dyn Iterator<Item = &Item>) {
        self.worker().stop(DIVERGES);
    }

    fn met_at_cluster(&mut self, _: ClusterMeeting) {
        self.worker().stop(SPECIAL_BARRIER);
    }

    fn arrived_at_named(&mut self, _: NamedArrival, _: &NamedArrival) {
        self.worker().stop(SPECIAL_BARRIER);
    }
}
