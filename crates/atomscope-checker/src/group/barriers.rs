//! A group's barriers, and its waves'.

use std::rc::Rc;

use atomscope_atomics::{Scope, Spaces};

use super::Group;
use crate::clock::{Joiner, Tick};
use crate::knowledge::{DEVICE, Knowledge, PLANES, Planes, Snapshot, Sync, WAVE, levels};
use crate::timeline::Timeline;

impl Group {
    /// Returns the last tick before the barrier.
    pub fn barrier(
        &mut self,
        Sync { scope, planes, .. }: Sync,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) -> Tick {
        let last = self.latest;
        self.phase = self.tick_after(last, timeline);
        if self.lanes_know && !planes.is_empty() {
            self.gather(planes, joiner);
        }
        for plane in planes.iter() {
            self.floor[plane] = self.phase;
            if scope > Scope::Group {
                let (levels, common) = (levels(self.narrowest, scope), &mut self.common[plane]);
                common.commit(levels.clone(), joiner);
                let own = [(timeline.slots_for(self.index, self.lanes.len() as u32), self.phase), (0, 0)];
                common.released[levels].fill(Snapshot { clock: common.known.clone(), own });
                self.fenced = true;
            }
        }
        last
    }

    /// Moves the lanes' own knowledge into the group's.
    fn gather(&mut self, planes: Planes, joiner: &mut Joiner) {
        let keeps_some = planes != self.planes(Spaces::ALL);
        let mut previous = None;
        for lane in &mut self.lanes {
            self.fenced |= lane.fenced;
            let Some(own) = &lane.knowledge else { continue };
            if previous.as_ref().is_none_or(|previous| !Rc::ptr_eq(previous, own)) {
                // What was released or staged within the group, the barrier itself has made known.
                planes.iter().for_each(|plane| self.common[plane].share(&own[plane], DEVICE, joiner));
                previous = Some(own.clone());
            }
            if !keeps_some {
                lane.knowledge = None;
            }
        }
        self.lanes_know = keeps_some;
    }

    /// The lanes, which must exist, meet. Returns the last tick before they do.
    pub fn sync_wave(
        &mut self,
        members: impl Iterator<Item = u32> + Clone,
        Sync { scope, planes, .. }: Sync,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) -> Tick {
        let last = members.clone().map(|lane| self.tick(lane)).max().unwrap_or(self.phase);
        let tick = self.tick_after(last, timeline);
        let slots = timeline.slots_for(self.index, self.items());
        let mut met: [Knowledge; PLANES] = Default::default();
        let mut fenced = scope > Scope::Wave;
        let mut previous = None;
        for lane in members.clone().map(|lane| &self.lanes[lane as usize]) {
            fenced |= lane.fenced;
            if let Some(own) = &lane.knowledge
                && previous.is_none_or(|previous| !Rc::ptr_eq(previous, own))
            {
                planes.iter().for_each(|plane| met[plane].share(&own[plane], WAVE, joiner));
                previous = Some(own);
            }
        }
        for plane in planes.iter() {
            let met = &mut met[plane];
            members.clone().for_each(|lane| met.known.raise(slots + 1 + lane, tick));
            if scope > Scope::Wave {
                let levels = levels(self.narrowest, scope);
                met.share(&self.common[plane], WAVE, joiner);
                met.commit(levels.clone(), joiner);
                let own = [(slots, self.passed(plane)), (0, 0)];
                met.released[levels].fill(Snapshot { clock: met.known.clone(), own });
            }
        }
        let (met, keeps_some) = (Rc::new(met), planes != self.planes(Spaces::ALL));
        for lane in members {
            let lane = &mut self.lanes[lane as usize];
            (lane.tick, lane.released_until, lane.fenced) = (tick, tick, fenced);
            if keeps_some && lane.knowledge.is_some() {
                planes.iter().for_each(|plane| Self::knowledge_mut(lane)[plane] = met[plane].clone());
            } else {
                lane.knowledge = Some(met.clone());
            }
        }
        self.lanes_know = true;
        last
    }
}
