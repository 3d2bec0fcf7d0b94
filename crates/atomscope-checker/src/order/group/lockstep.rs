//! Lanes that run in lockstep.
//!
//! A wave with one program counter makes its accesses in the order of its instructions, and no compiler reorders
//! volatile accesses. So two volatile accesses by lanes of one wave are ordered if both lanes were at one instruction
//! in between. That leaves out lanes that are in the same instruction, and lanes on the two sides of a branch, which
//! the compiler may lay out either way round.
//!
//! This order is no part of happens-before: it covers only those two accesses, because plain ones can be moved past
//! them. So it is kept apart from the clocks.

use super::Group;
use crate::order::tick::Tick;
use crate::order::timeline::Timeline;

/// Lanes of one wave were together, and all their accesses until then have earlier ticks than this.
#[derive(Clone, Copy)]
pub struct Meeting {
    lanes: u64,
    tick: Tick,
}

impl Group {
    /// `lanes` is not empty, and names only items that exist and have not stopped.
    pub fn note_together(&mut self, wave: u32, lanes: u64, timeline: &mut Timeline) {
        let first = wave * timeline.wave_width(self.index);
        let members = (0..u64::BITS).filter(|lane| lanes >> lane & 1 != 0).map(|lane| first + lane);
        let last = members.clone().map(|item| self.tick(item)).max().unwrap_or(self.phase);
        let tick = self.tick_after(last, timeline);
        for item in members {
            let item = &mut self.items[item as usize];
            // Its wave may now be ordered after its accesses, so they can no longer stand in for other waves'.
            item.show_before(tick);
            item.tick = tick;
        }
        if self.meetings.len() <= wave as usize {
            self.meetings.resize_with(wave as usize + 1, Vec::new);
        }
        // Branches nest, so dropping the meetings that this one contains keeps the list short.
        let meetings = &mut self.meetings[wave as usize];
        meetings.retain(|earlier| earlier.lanes & !lanes != 0);
        meetings.push(Meeting { lanes, tick });
    }

    /// Whether two items have been together since the first was at this tick.
    pub fn have_met_since(&self, [first, second]: [u32; 2], tick: Tick, timeline: &Timeline) -> bool {
        let width = timeline.wave_width(self.index);
        let Some(meetings) = self.meetings.get((first / width) as usize) else { return false };
        let both = 1 << (first % width) | 1 << (second % width);
        first / width == second / width
            && meetings.iter().any(|meeting| meeting.lanes & both == both && meeting.tick > tick)
    }
}
