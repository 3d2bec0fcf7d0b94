//! Releases and acquires, by fences and by atomics.

use atomscope_atomics::Spaces;

use super::Group;
use crate::clock::Joiner;
use crate::knowledge::{Channel, Instance, Snapshot, Sync, levels};
use crate::timeline::Timeline;

impl Group {
    /// All that the lane knows, with its own accesses so far. Its tick must advance before its next.
    fn snapshot(
        &mut self,
        lane: u32,
        plane: usize,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) -> Snapshot {
        let slots = timeline.slots_for(self.index, self.items());
        let until = self.tick(lane) + 1;
        let mut clock = self.common[plane].known.clone();
        if let Some(own) = self.own_clock(lane, plane) {
            joiner.join(&mut clock, own);
        }
        self.lanes[lane as usize].released_until = until;
        Snapshot { clock, own: [(slots, self.passed(plane)), (slots + 1 + lane, until)] }
    }

    pub fn fence(&mut self, lane: u32, sync: Sync, timeline: &mut Timeline, joiner: &mut Joiner) {
        let levels = levels(self.narrowest, sync.scope);
        self.lanes_know = true;
        for plane in sync.planes.iter().filter(|_| !levels.is_empty()) {
            if sync.order.acquires() {
                let own = &mut Self::knowledge_mut(&mut self.lanes[lane as usize])[plane];
                own.commit(levels.clone(), joiner);
                for staged in &self.common[plane].staged[levels.clone()] {
                    joiner.join(&mut own.known, staged);
                }
            }
            if sync.order.releases() {
                let snapshot = self.snapshot(lane, plane, timeline, joiner);
                let lane = &mut self.lanes[lane as usize];
                Self::knowledge_mut(lane)[plane].released[levels.clone()].fill(snapshot);
                lane.fenced = true;
            }
        }
        if sync.order.releases() {
            self.advance(lane, timeline);
        }
    }

    /// The read of an atomic or of a volatile flag.
    pub fn receive(
        &mut self,
        lane: u32,
        sync: Sync,
        channel: &Channel,
        timeline: &Timeline,
        joiner: &mut Joiner,
    ) {
        for level in levels(self.narrowest, sync.scope) {
            let Some(clocks) = channel.get(Instance::around(self.actor(lane), level, timeline)) else {
                continue;
            };
            self.lanes_know = true;
            let planes = Self::knowledge_mut(&mut self.lanes[lane as usize]);
            for (plane, (own, held)) in planes.iter_mut().zip(clocks).enumerate() {
                let acquires = sync.order.acquires() && sync.planes.contains(plane);
                held.add_to(if acquires { &mut own.known } else { &mut own.staged[level] }, joiner);
            }
        }
    }

    /// The write of an atomic or of a volatile flag. The lane's tick must advance after it.
    pub fn publish(
        &mut self,
        lane: u32,
        sync: Sync,
        channel: &mut Channel,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) {
        let actor = self.actor(lane);
        channel.publisher = channel.publisher.filter(|&publisher| publisher == actor);
        for plane in self.planes(Spaces::ALL).iter() {
            let releases = sync.order.releases() && sync.planes.contains(plane);
            let now = releases.then(|| self.snapshot(lane, plane, timeline, joiner));
            let own = self.lanes[lane as usize].knowledge.as_ref().map(|knowledge| &knowledge[plane]);
            for level in levels(self.narrowest, sync.scope) {
                let fences = [own.map(|own| &own.released[level]), Some(&self.common[plane].released[level])];
                let snapshots = if now.is_some() { [now.as_ref(), None] } else { fences };
                for snapshot in snapshots.into_iter().flatten().filter(|snapshot| !snapshot.is_empty()) {
                    let clocks = channel.entry(Instance::around(actor, level, timeline), timeline);
                    clocks[plane].absorb(snapshot, joiner);
                }
            }
        }
    }

    /// Notes that other groups may come to know any access so far.
    pub fn note_publication(&self, timeline: &mut Timeline) {
        timeline.groups[self.index as usize].published = self.latest + 1;
    }
}
