//! Fences that need no clocks yet.
//!
//! In many kernels every work-item fences and then waits at a barrier. Clocks of its own for each would cost more
//! than all its accesses. But the fence of an item that knows only what its group does is fully described by its tick
//! and its reach, so only those are noted. The barrier adds such fences straight to the group's clocks.
//!
//! Anything else that reads what an item has released must first *settle* its fence, and anything that changes what
//! the group knows must settle them all.

use atomscope_atomics::Order;

use super::{Group, ItemState};
use crate::order::clock::Joiner;
use crate::order::domain::Domain;
use crate::order::thread_clocks::{Level, Reach, Snapshot, Sync, ThreadClocks};
use crate::order::timeline::{GroupSlots, Timeline};

impl Group {
    /// Notes a release fence, unless it has more to do than this module can. Returns whether it did.
    #[inline]
    pub(super) fn defer_fence(&mut self, item: u32, sync: Sync, timeline: &mut Timeline) -> bool {
        let state = &self.items[item as usize];
        // The clocks of a host thread, which is alone in its group, and of a copy's issuer are handed on whole.
        let is_deferred = state.clocks.is_none()
            && self.item_count() > 1
            && self.item_count() == self.first_async_actor
            && sync.order.releases()
            && !sync.domains.is_empty()
            && !self.levels(sync.scope).is_empty()
            && !(sync.order == Order::SeqCst && timeline.command(self.command).has_stale_reads)
            && !sync.domains.iter().any(|domain| self.common[domain].has_staged());
        if is_deferred {
            timeline.slots_for(self.index, self.item_count());
            self.note_release_fence(item, sync);
            (self.items[item as usize].is_fence_deferred, self.has_deferred_fences) = (true, true);
        }
        is_deferred
    }

    /// The group has its slots since the fence.
    fn deferred_snapshot(&self, item: u32, domain: Domain, slots: GroupSlots) -> Snapshot {
        let until = self.items[item as usize].fenced_before;
        let own = [(slots.whole(), self.own_entry(domain)), (slots.item(item), until)];
        Snapshot { clock: self.common[domain].known.clone(), own }
    }

    #[inline]
    pub(super) fn settle_fence(&mut self, item: u32, timeline: &Timeline) {
        if !std::mem::take(&mut self.items[item as usize].is_fence_deferred) {
            return;
        }
        let Reach { scope, domains } = self.items[item as usize].fence_reach;
        let Some(slots) = timeline.group(self.index).slots else { return };
        let (levels, bridges) = (self.levels(scope), self.bridges(domains));
        for domain in domains.iter() {
            let snapshot = self.deferred_snapshot(item, domain, slots);
            self.items[item as usize].clocks_mut()[domain].release(levels, snapshot, bridges);
        }
    }

    pub(super) fn settle_fences(&mut self, timeline: &Timeline) {
        if std::mem::take(&mut self.has_deferred_fences) {
            (0..self.item_count()).for_each(|item| self.settle_fence(item, timeline));
        }
    }

    /// At a barrier that orders every domain, adds to the group's clocks the fences that reach furthest, as
    /// gathering them would once they were settled. That is mostly all of them.
    pub(super) fn gather_fences(&mut self, timeline: &Timeline, joiner: &mut Joiner) {
        let Some(slots) = timeline.group(self.index).slots.filter(|_| self.has_deferred_fences) else {
            return;
        };
        let reach = self.fence_reach;
        let is_gathered = |state: &ItemState| state.is_fence_deferred && state.fence_reach == reach;
        let Some(first) = self.items.iter().position(is_gathered) else { return };
        let (levels, bridges) = (self.levels(reach.scope), self.bridges(reach.domains));
        for domain in reach.domains.iter() {
            let mut all = self.deferred_snapshot(first as u32, domain, slots);
            let gathered = (0..).zip(&self.items).filter(|(_, state)| is_gathered(state));
            all.clock.raise_all(gathered.map(|(item, state)| (slots.item(item), state.fenced_before)));
            let mut fences = ThreadClocks::default();
            fences.release(levels, all, bridges);
            self.common[domain].share(&fences, Level::Cluster, joiner);
        }
        self.items.iter_mut().for_each(|state| state.is_fence_deferred &= !is_gathered(state));
    }
}
