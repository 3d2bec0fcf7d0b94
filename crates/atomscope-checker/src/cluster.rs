//! The events of a cluster: groups that run together, have a barrier, and reach each other's shared memory.

use atomscope_atomics::{Order, Scope, Spaces};

use crate::detector::Detector;
use crate::diagnosis::log::{Entry, What};
use crate::event::{GroupId, Item, SiteId};
use crate::order::thread_clocks::Sync;
use crate::order::tick::Tick;
use crate::order::timeline::Actor;

/// Lanes of one wave, which take a step at their cluster's barrier together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    /// The wave's first lane.
    pub first: Item,
    /// It names only lanes that exist.
    pub mask: u64,
    pub site: SiteId,
}

impl Lanes {
    fn members(self) -> impl Iterator<Item = u32> + Clone {
        (0..u64::BITS).filter(move |lane| self.mask >> lane & 1 != 0).map(move |lane| self.first.index + lane)
    }
}

/// A point in a work-item's run. It is valid while its command runs.
#[derive(Clone, Copy)]
pub struct Moment(Actor, Tick);

impl Detector {
    /// Makes a cluster of two or more groups that have just begun, one after another. Each may then access the
    /// others' shared regions, so none may end before all have finished. Any other group is a cluster by itself.
    pub fn form_cluster(&mut self, groups: &[GroupId]) {
        let (began, barrier) = (self.groups.get(groups[0]).first_tick, Default::default());
        for (rank, &id) in (0..).zip(groups) {
            let group = self.groups.select(id);
            group.join_cluster(began, &barrier, &mut self.timeline);
            self.timeline.group_mut(group.index).rank = rank;
        }
    }

    /// With an order that does not release, the lanes pass on only what fences of cluster scope or more have released.
    pub fn arrive_at_cluster(&mut self, lanes: Lanes, order: Order) {
        let group = self.groups.select(lanes.first.group);
        let tick = group.arrive_at_cluster(lanes.members(), order, &mut self.timeline, &mut self.joiner);
        self.log_cluster_step(lanes, tick, What::ClusterArrival, order);
    }

    /// Every work-item of this group's cluster has arrived or exited. An exit passes nothing on.
    pub fn complete_cluster_phase(&mut self, group: GroupId) {
        let state = self.groups.select(group);
        state.complete_cluster_phase();
        let (tick, nobody) =
            (state.first_tick, Lanes { first: Item { group, index: 0 }, mask: 0, site: SiteId(0) });
        self.log_cluster_step(nobody, tick, What::ClusterPhase, Order::Relaxed);
    }

    /// Every live work-item of the group waits at the barrier, and may pass. Each must still be said to. This only
    /// saves time.
    pub fn expect_all_to_pass(&mut self, group: GroupId) {
        self.groups.select(group).pass_cluster_barrier_together(&self.timeline, &mut self.joiner);
    }

    /// The lanes have waited for the phase that completed last.
    pub fn pass_cluster_barrier(&mut self, lanes: Lanes) {
        let group = self.groups.select(lanes.first.group);
        let tick = group.pass_cluster_barrier(lanes.members(), &mut self.timeline, &mut self.joiner);
        self.log_cluster_step(lanes, tick, What::ClusterWait, Order::Acquire);
    }

    fn log_cluster_step(&mut self, Lanes { first, mask, site }: Lanes, tick: Tick, what: What, order: Order) {
        let sync = Sync { order, scope: Scope::Cluster, domains: self.groups.current.domains(Spaces::ALL) };
        self.log.push(Entry { subject: mask, tick, site, item: first.index as u16, what, sync });
    }

    /// Whether the item can be sure that another group of its cluster has started.
    pub fn knows_start_of(&self, item: Item, other: GroupId) -> bool {
        self.groups.get(item.group).knows_start_of(item.index, self.groups.get(other).index, &self.timeline)
    }

    /// That of the item's next access.
    pub fn moment(&self, item: Item) -> Moment {
        let group = self.groups.get(item.group);
        Moment(group.actor(item.index), group.tick(item.index))
    }

    /// A test of whether a moment happens before the present one of some work-item of this group.
    pub fn precedes_some_of(&mut self, group: GroupId) -> impl Fn(Moment) -> bool {
        let (known, timeline) = (self.groups.get(group).known_to_any(&mut self.joiner), &self.timeline);
        move |Moment(actor, tick)| {
            let slots = timeline.group(actor.group).slots;
            slots.is_some_and(|slots| known.get(slots.item(actor.item)).max(known.get(slots.whole())) > tick)
        }
    }
}
