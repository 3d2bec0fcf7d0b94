//! What passes between an Ascend core's scalar unit, which is lane 0, and the lanes of its pipes.

use super::Group;
use crate::clock::Tick;
use crate::timeline::Timeline;

impl Group {
    /// Starts a copy, and returns its tick.
    pub fn issue(&mut self, pipe: u32, timeline: &mut Timeline) -> Tick {
        self.lanes[pipe as usize].knowledge = self.lanes[0].knowledge.clone();
        self.advance(pipe, timeline);
        self.tick(pipe)
    }

    pub fn await_pipe(&mut self, pipe: u32, tick: Tick, timeline: &mut Timeline) {
        let slots = timeline.slots_for(self.index, self.items());
        Self::knowledge_mut(&mut self.lanes[0])[0].known.raise(slots + 1 + pipe, tick + 1);
        self.lanes_know = true;
    }
}
