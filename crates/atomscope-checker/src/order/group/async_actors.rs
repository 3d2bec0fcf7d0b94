//! What passes between a work-item and the asynchronous actors that it gives work to.

use atomscope_atomics::Spaces;

use super::Group;
use crate::order::clock::{Joiner, Rider};
use crate::order::outlet::Outlet;
use crate::order::tick::Tick;
use crate::order::timeline::Timeline;

impl Group {
    /// The actor starts an access, knowing what its issuer knows. Returns the access's tick.
    pub fn issue(&mut self, issuer: u32, actor: u32, timeline: &mut Timeline) -> Tick {
        self.items[actor as usize].clocks = self.items[issuer as usize].clocks.clone();
        self.advance(actor, timeline);
        self.tick(actor)
    }

    /// The same for an actor that is no pipe, and so must also know the issuer's own accesses.
    pub fn issue_in_order(
        &mut self,
        issuer: u32,
        actor: u32,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) -> Tick {
        let tick = self.issue(issuer, actor, timeline);
        for domain in self.domains(Spaces::ALL).iter() {
            let snapshot = self.snapshot(issuer, domain, timeline, joiner);
            snapshot.add_to(&mut self.items[actor as usize].clocks_mut()[domain].known, joiner);
        }
        self.advance(issuer, timeline);
        self.items_have_clocks = true;
        tick
    }

    /// All that the item knows becomes visible to the async proxy, for whoever is ordered after this fence.
    pub fn proxy_fence(&mut self, item: u32, spaces: Spaces, timeline: &mut Timeline, joiner: &mut Joiner) {
        for (space, rider) in
            [(Spaces::GLOBAL, Rider::FencedInGlobal), (Spaces::SHARED, Rider::FencedInShared)]
        {
            for domain in self.domains(space).iter().filter(|_| spaces.contains(space)) {
                let mut fenced = Default::default();
                self.snapshot(item, domain, timeline, joiner).add_to(&mut fenced, joiner);
                self.items[item as usize].clocks_mut()[domain].known.set_rider(rider, fenced);
            }
        }
        // The rider holds what this item knows, and not what its group's outlet does.
        self.outlet = Outlet::Several;
        self.advance(item, timeline);
        self.items_have_clocks = true;
    }

    /// The waiter comes to know the actor's accesses up to and including this tick's.
    pub fn await_actor(&mut self, waiter: u32, actor: u32, tick: Tick, timeline: &mut Timeline) {
        let slots = timeline.slots_for(self.index, self.item_count());
        for domain in self.domains(Spaces::ALL).iter() {
            self.items[waiter as usize].clocks_mut()[domain].known.raise(slots.item(actor), tick + 1);
        }
        self.items_have_clocks = true;
    }
}
