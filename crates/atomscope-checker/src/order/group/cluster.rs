//! A cluster's barrier. It comes in two halves, so it orders each item's accesses up to its own arrival.

use std::cell::RefCell;
use std::rc::Rc;

use atomscope_atomics::{Order, Scope};

use super::Group;
use crate::order::clock::{Clock, Joiner, Rider};
use crate::order::domain::Domain;
use crate::order::tick::Tick;
use crate::order::timeline::{GroupIndex, Timeline};

/// No item can arrive again before it has waited, so two clocks serve all the barrier's phases.
#[derive(Default)]
pub struct BarrierClocks {
    /// What all the arrivals so far have passed on.
    arrived: Clock,
    /// The same when the latest phase completed.
    completed: Clock,
    /// How many phases have completed.
    phases: u64,
}

/// What a group's items have done in one phase of the barrier.
#[derive(Clone, Copy, Default)]
pub struct Arrivals {
    phase: u64,
    /// How many have arrived with a release.
    releasing: u32,
    /// No access of those after its arrival has an earlier tick.
    resumed: Option<Tick>,
}

/// Languages that have clusters order all memory together.
const DOMAIN: Domain = Domain::Main;

impl Group {
    /// Whether its cluster has other groups.
    #[inline]
    pub fn has_peers(&self) -> bool {
        self.cluster_began.is_some()
    }

    fn cluster_barrier(&mut self) -> Rc<RefCell<BarrierClocks>> {
        self.cluster_barrier.get_or_insert_default().clone()
    }

    /// Joins the cluster that began at this tick. Whoever passes its barrier knows that the group has started.
    pub fn join_cluster(
        &mut self,
        began: Tick,
        barrier: &Rc<RefCell<BarrierClocks>>,
        timeline: &mut Timeline,
    ) {
        (self.cluster_began, self.cluster_barrier) = (Some(began), Some(barrier.clone()));
        let slots = timeline.slots_for(self.index, self.item_count());
        barrier.borrow_mut().arrived.raise(slots.whole(), self.first_tick);
    }

    /// Returns the last tick before the arrivals.
    pub fn arrive_at_cluster(
        &mut self,
        members: impl Iterator<Item = u32> + Clone,
        order: Order,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) -> Tick {
        self.settle_fences(timeline);
        let last = members.clone().map(|item| self.tick(item)).max().unwrap_or(self.phase);
        let (next, barrier) = (self.tick_after(last, timeline), self.cluster_barrier());
        let BarrierClocks { arrived, phases, .. } = &mut *barrier.borrow_mut();
        if self.arrivals.phase != *phases {
            self.arrivals = Arrivals { phase: *phases, ..Arrivals::default() };
        }
        self.arrivals.resumed = Some(self.arrivals.resumed.map_or(next, |resumed| resumed.min(next)));
        let slots = timeline.slots_for(self.index, self.item_count());
        let mut joined = None;
        let fence_level = self.levels(self.narrowest.max(Scope::Cluster)).last();
        for item in members.clone() {
            if order.releases() {
                self.arrivals.releasing += 1;
                // Items mostly share their clocks, and then differ only in their own entries.
                let clocks = self.items[item as usize].clocks.as_ref().map(Rc::as_ptr);
                if joined.replace(clocks) != Some(clocks) {
                    self.snapshot(item, DOMAIN, timeline, joiner).add_to(arrived, joiner);
                }
                self.items[item as usize].show_before(next);
            } else if let Some(&level) = fence_level {
                self.items[item as usize].show_released();
                for clocks in self.items[item as usize].clocks.as_deref().into_iter().chain([&self.common]) {
                    clocks[DOMAIN].pending.released[level].add_to(arrived, joiner);
                }
            }
            self.items[item as usize].tick = next;
        }
        if order.releases() {
            arrived.raise_all(members.map(|item| (slots.item(item), next)));
        }
        self.note_publication(timeline);
        last
    }

    pub fn complete_cluster_phase(&mut self) {
        let barrier = self.cluster_barrier();
        let BarrierClocks { arrived, completed, phases } = &mut *barrier.borrow_mut();
        completed.clone_from(arrived);
        *phases += 1;
    }

    /// All its live items are about to pass, so none needs clocks of its own for that. If every item has released,
    /// the phase has also ordered them as the group's own barrier would, which the fast path can see.
    pub fn pass_cluster_barrier_together(&mut self, timeline: &Timeline, joiner: &mut Joiner) {
        self.settle_fences(timeline);
        let barrier = self.cluster_barrier();
        let BarrierClocks { completed, phases, .. } = &*barrier.borrow();
        joiner.join(&mut self.common[DOMAIN].known, completed);
        self.passed_together = *phases;
        let Arrivals { releasing, resumed, .. } = self.arrivals;
        if let Some(resumed) = resumed.filter(|_| releasing == self.item_count()) {
            self.barrier_ordered_before[DOMAIN] = self.barrier_ordered_before[DOMAIN].max(resumed);
        }
    }

    /// Returns the last tick before the items go on.
    pub fn pass_cluster_barrier(
        &mut self,
        members: impl Iterator<Item = u32> + Clone,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) -> Tick {
        let last = members.clone().map(|item| self.tick(item)).max().unwrap_or(self.phase);
        let (next, barrier) = (self.tick_after(last, timeline), self.cluster_barrier());
        if self.passed_together == barrier.borrow().phases {
            members.for_each(|item| self.items[item as usize].tick = next);
            return last;
        }
        // Items that shared their clocks before still do afterwards.
        let (mut before, mut after) = (None, None);
        for item in members {
            let item = &mut self.items[item as usize];
            if after.is_none() || item.clocks.as_ref().map(Rc::as_ptr) != before.as_ref().map(Rc::as_ptr) {
                before = item.clocks.clone();
                joiner.join(&mut item.clocks_mut()[DOMAIN].known, &barrier.borrow().completed);
                after = item.clocks.clone();
            }
            (item.tick, item.clocks) = (next, after.clone());
        }
        self.items_have_clocks = true;
        last
    }

    /// Adds what the item's arrival at an mbarrier comes after, as [`Rider::FinishedInShared`] counts that.
    pub fn add_finished(
        &mut self,
        item: u32,
        finished: &mut Clock,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) {
        let mut snapshot = self.snapshot(item, DOMAIN, timeline, joiner);
        snapshot.clock.rider(Rider::FinishedInShared).inspect(|earlier| joiner.join(finished, earlier));
        snapshot.clock = snapshot.clock.without_riders();
        snapshot.add_to(finished, joiner);
    }

    pub fn learn_finished(&mut self, item: u32, finished: &Clock, joiner: &mut Joiner) {
        let known = &mut self.items[item as usize].clocks_mut()[DOMAIN].known;
        let mut all = known.rider(Rider::FinishedInShared).cloned().unwrap_or_default();
        joiner.join(&mut all, finished);
        known.set_rider(Rider::FinishedInShared, all);
        self.items_have_clocks = true;
    }

    /// Whether anything that the other group has done happens before the item's next access.
    pub fn knows_start_of(&self, item: u32, other: GroupIndex, timeline: &Timeline) -> bool {
        let Some(slots) = timeline.group(other).slots else { return false };
        let mut clocks = self.own_clock(item, DOMAIN).into_iter().chain([self.common_clock(DOMAIN)]);
        clocks.any(|clock| clock.get(slots.whole()) != Tick::ZERO)
    }

    /// What at least one of its items knows.
    pub fn known_to_any(&self, joiner: &mut Joiner) -> Clock {
        let mut known = self.common_clock(DOMAIN).clone();
        (0..self.item_count())
            .filter_map(|item| self.own_clock(item, DOMAIN))
            .for_each(|own| joiner.join(&mut known, own));
        known
    }
}
