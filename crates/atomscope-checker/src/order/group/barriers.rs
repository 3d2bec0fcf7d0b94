//! A group's barriers, and its waves'.

use std::rc::Rc;

use atomscope_atomics::{Scope, Spaces};

use super::Group;
use crate::order::clock::Joiner;
use crate::order::domain::{Domains, PerDomain};
use crate::order::thread_clocks::{Level, Snapshot, Sync, ThreadClocks};
use crate::order::tick::Tick;
use crate::order::timeline::Timeline;

impl Group {
    /// Returns the last tick before the barrier.
    pub fn barrier(
        &mut self,
        Sync { scope, domains, .. }: Sync,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) -> Tick {
        let last = self.latest;
        self.phase = self.tick_after(last, timeline);
        if domains == self.domains(Spaces::ALL) {
            self.gather_fences(timeline, joiner);
        }
        self.settle_fences(timeline);
        if self.items_have_clocks && !domains.is_empty() {
            self.gather(domains, joiner);
        }
        let bridges = self.bridges(domains);
        for domain in domains.iter() {
            self.barrier_ordered_before[domain] = self.phase;
            if scope > Scope::Group {
                let slots = timeline.slots_for(self.index, self.item_count());
                let (levels, common) = (self.levels(scope), &mut self.common[domain]);
                common.commit(levels, bridges, joiner);
                let snapshot = Snapshot::of_group(common.known.clone(), (slots.whole(), self.phase));
                common.release(levels, snapshot, bridges);
                self.fenced = true;
            }
        }
        last
    }

    /// What a bare barrier does: it works as a relaxed atomic between all the items would. What each has released
    /// is staged for all, or in the domains that it `acquires`, known at once. Returns the last tick before it.
    pub fn relay(&mut self, acquires: Domains, timeline: &Timeline, joiner: &mut Joiner) -> Tick {
        self.settle_fences(timeline);
        let domains = self.domains(Spaces::ALL);
        for item in &mut self.items[..self.first_async_actor as usize] {
            item.show_released();
            self.fenced |= item.fenced;
            let Some(clocks) = &item.clocks else { continue };
            for domain in domains.iter() {
                let (own, common) = (&clocks[domain].pending, &mut self.common[domain]);
                common.pending.share(own, Level::Cluster, joiner);
                let clock = match acquires.contains(domain) {
                    true => &mut common.known,
                    false => &mut common.pending.staged[Level::Group],
                };
                own.released[Level::Group].add_to(clock, joiner);
            }
        }
        self.latest
    }

    /// Moves the items' own clocks into the group's.
    fn gather(&mut self, domains: Domains, joiner: &mut Joiner) {
        let keeps_some = domains != self.domains(Spaces::ALL);
        let mut previous = None;
        for item in &mut self.items {
            self.fenced |= item.fenced;
            let Some(own) = &item.clocks else { continue };
            if previous.as_ref().is_none_or(|previous| !Rc::ptr_eq(previous, own)) {
                // What was released or staged within the group, the barrier itself has made known.
                domains
                    .iter()
                    .for_each(|domain| self.common[domain].share(&own[domain], Level::Cluster, joiner));
                previous = Some(own.clone());
            }
            if !keeps_some {
                item.clocks = None;
            }
        }
        self.items_have_clocks = keeps_some;
    }

    /// The items, which must exist, meet. Returns the last tick before they do.
    pub fn sync_wave(
        &mut self,
        members: impl Iterator<Item = u32> + Clone,
        Sync { scope, domains, .. }: Sync,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) -> Tick {
        members.clone().for_each(|item| self.settle_fence(item, timeline));
        let last = members.clone().map(|item| self.tick(item)).max().unwrap_or(self.phase);
        let tick = self.tick_after(last, timeline);
        let slots = timeline.slots_for(self.index, self.item_count());
        let mut met = PerDomain::<ThreadClocks>::default();
        let mut fenced = scope > Scope::Wave;
        let mut previous = None;
        for item in members.clone().map(|item| &self.items[item as usize]) {
            fenced |= item.fenced;
            if let Some(own) = &item.clocks
                && previous.is_none_or(|previous| !Rc::ptr_eq(previous, own))
            {
                domains.iter().for_each(|domain| met[domain].share(&own[domain], Level::Wave, joiner));
                previous = Some(own);
            }
        }
        for domain in domains.iter() {
            let met = &mut met[domain];
            met.known.raise_all(members.clone().map(|item| (slots.item(item), tick)));
            if scope > Scope::Wave {
                let levels = self.levels(scope);
                met.share(&self.common[domain], Level::Wave, joiner);
                met.commit(levels, self.bridges(domains), joiner);
                met.release(
                    levels,
                    Snapshot::of_group(met.known.clone(), (slots.whole(), self.own_entry(domain))),
                    self.bridges(domains),
                );
            }
        }
        let (met, keeps_some) = (Rc::new(met), domains != self.domains(Spaces::ALL));
        for item in members {
            let item = &mut self.items[item as usize];
            item.show_before(tick);
            (item.tick, item.fenced) = (tick, fenced);
            if keeps_some && item.clocks.is_some() {
                domains.iter().for_each(|domain| item.clocks_mut()[domain] = met[domain].clone());
            } else {
                item.clocks = Some(met.clone());
            }
        }
        self.items_have_clocks = true;
        last
    }
}
