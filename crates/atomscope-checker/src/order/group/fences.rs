//! Releases and acquires, by fences and by atomics: the four steps of [`crate::order::thread_clocks`].

use atomscope_atomics::{Order, Scope, Spaces};

use super::Group;
use crate::order::clock::{Joiner, Rider};
use crate::order::domain::{Domain, PerDomain};
use crate::order::outlet::Outlet;
use crate::order::release_sequence::{ReleaseSequence, ScopeInstance};
use crate::order::thread_clocks::{Level, Reach, Snapshot, Sync};
use crate::order::timeline::Timeline;

impl Group {
    /// All that the item knows, with its own accesses so far. Its tick must advance before its next.
    pub(super) fn snapshot(
        &mut self,
        item: u32,
        domain: Domain,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) -> Snapshot {
        let snapshot = self.snapshot_for_fence(item, domain, timeline, joiner);
        self.items[item as usize].show_released();
        snapshot
    }

    /// The same for a snapshot that stays with the item for now.
    fn snapshot_for_fence(
        &mut self,
        item: u32,
        domain: Domain,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) -> Snapshot {
        let slots = timeline.slots_for(self.index, self.item_count());
        let until = self.tick(item) + 1;
        let mut clock = self.common[domain].known.clone();
        if let Some(own) = self.own_clock(item, domain) {
            joiner.join(&mut clock, own);
        }
        self.items[item as usize].released_before = until;
        Snapshot { clock, own: [(slots.whole(), self.own_entry(domain)), (slots.item(item), until)] }
    }

    pub fn fence(&mut self, item: u32, sync: Sync, timeline: &mut Timeline, joiner: &mut Joiner) {
        self.items_have_clocks = true;
        self.settle_fence(item, timeline);
        if !self.defer_fence(item, sync, timeline) {
            self.fence_in_clocks(item, sync, timeline, joiner);
        }
        if sync.order.releases() {
            self.advance(item, timeline);
        }
    }

    pub(super) fn note_release_fence(&mut self, item: u32, sync: Sync) {
        let (until, item) = (self.tick(item) + 1, &mut self.items[item as usize]);
        (item.released_before, item.fenced_before) = (until, until);
        (item.fenced, item.fence_reach, item.fence_publication) = (true, Reach::of(sync), None);
        self.fence_reach.extend(item.fence_reach);
    }

    fn fence_in_clocks(&mut self, item: u32, sync: Sync, timeline: &mut Timeline, joiner: &mut Joiner) {
        let levels = self.levels(sync.scope);
        let bridges = self.bridges(sync.domains);
        for domain in sync.domains.iter().filter(|_| !levels.is_empty()) {
            if sync.order.acquires() {
                let own = &mut self.items[item as usize].clocks_mut()[domain];
                own.commit(levels, bridges, joiner);
                let common = &self.common[domain];
                for pending in
                    common.across.as_deref().filter(|_| bridges).into_iter().chain([&common.pending])
                {
                    levels.iter().for_each(|&level| joiner.join(&mut own.known, &pending.staged[level]));
                }
            }
            if sync.order == Order::SeqCst && timeline.command(self.command).has_stale_reads {
                self.take_place_in_total_order(item, domain, levels, timeline, joiner);
            }
            if sync.order.releases() {
                let snapshot = self.snapshot_for_fence(item, domain, timeline, joiner);
                self.items[item as usize].clocks_mut()[domain].release(levels, snapshot, bridges);
                self.note_release_fence(item, sync);
            }
        }
    }

    /// What a `seq_cst` fence does between its acquire and its release.
    fn take_place_in_total_order(
        &mut self,
        item: u32,
        domain: Domain,
        levels: &[Level],
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) {
        let snapshot = self.snapshot_for_fence(item, domain, timeline, joiner);
        let around = |&level: &Level| ScopeInstance::around(self.actor(item), level, timeline);
        let instances: Vec<ScopeInstance> = levels.iter().map(around).collect();
        let visible = timeline.total_order.fence(snapshot, &instances, domain, joiner);
        self.items[item as usize].clocks_mut()[domain].known.set_rider(Rider::Visible, visible);
    }

    /// The read of an atomic or of a volatile flag.
    pub fn receive(
        &mut self,
        item: u32,
        sync: Sync,
        shared: bool,
        sequence: &ReleaseSequence,
        timeline: &Timeline,
        joiner: &mut Joiner,
    ) {
        let is_across = PerDomain(Domain::ALL.map(|domain| self.is_across(domain, shared)));
        for &level in self.levels(sync.scope) {
            let Some(held) = sequence.get(ScopeInstance::around(self.actor(item), level, timeline)) else {
                continue;
            };
            self.items_have_clocks = true;
            let clocks = self.items[item as usize].clocks_mut();
            for domain in Domain::ALL.into_iter().filter(|&domain| !held[domain].is_empty()) {
                let own = &mut clocks[domain];
                let clock = if sync.order.acquires() && sync.domains.contains(domain) {
                    &mut own.known
                } else {
                    &mut own.pending_mut(is_across[domain]).staged[level]
                };
                held[domain].add_to(clock, joiner);
            }
        }
    }

    /// The write of an atomic or of a volatile flag. The item's tick must advance after it.
    pub fn publish(
        &mut self,
        item: u32,
        sync: Sync,
        shared: bool,
        sequence: &mut ReleaseSequence,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) {
        let actor = self.actor(item);
        self.settle_fence(item, timeline);
        // In global memory, `note_publication_in` follows.
        if shared {
            self.items[item as usize].show_released();
        }
        sequence.publisher = sequence.publisher.filter(|&publisher| publisher == actor);
        for domain in self.domains(Spaces::ALL).iter() {
            let releases = sync.order.releases() && sync.domains.contains(domain);
            let now = releases.then(|| self.snapshot(item, domain, timeline, joiner));
            let own = self.items[item as usize].clocks.as_ref().map(|clocks| &clocks[domain]);
            let pending = [own, Some(&self.common[domain])]
                .map(|clocks| clocks?.pending(self.is_across(domain, shared)));
            for &level in self.levels(sync.scope) {
                let fences = pending.map(|pending| Some(&pending?.released[level]));
                let snapshots = if now.is_some() { [now.as_ref(), None] } else { fences };
                for snapshot in snapshots.into_iter().flatten().filter(|snapshot| !snapshot.is_empty()) {
                    let held = sequence.entry(ScopeInstance::around(actor, level, timeline), timeline);
                    held[domain].absorb(snapshot, joiner);
                }
            }
        }
    }

    /// Notes that other groups may come to know any access so far.
    pub fn note_publication(&mut self, timeline: &mut Timeline) {
        timeline.group_mut(self.index).released_before = self.latest + 1;
        self.outlet = Outlet::Several;
    }

    /// The same, where they can do so only by reading a cell's sequence, in which the item has just published.
    pub fn note_publication_in(
        &mut self,
        item: u32,
        sequence: &ReleaseSequence,
        scope: Scope,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) {
        let outlet = std::mem::take(&mut self.outlet);
        self.note_publication(timeline);
        let item = &mut self.items[item as usize];
        item.first_publication.get_or_insert(self.publications);
        item.fence_publication.get_or_insert(self.publications);
        self.publications = self.publications.saturating_add(1);
        if !self.has_peers() && self.publications < u32::MAX {
            let around = |&level: &Level| ScopeInstance::around(self.actor(0), level, timeline);
            let beyond_group = self.levels(scope).iter().filter(|&&level| level > Level::Group);
            self.outlet = outlet.after_publication(sequence, scope, beyond_group.map(around), joiner);
        }
    }
}
