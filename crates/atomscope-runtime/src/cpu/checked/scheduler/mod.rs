//! Every choice that a checked run makes where a chip could have chosen otherwise.
//!
//! | Choice | Method |
//! |---|---|
//! | which command starts next, and whether beside running ones | [`Scheduler::next_command`], [`Scheduler::may_overlap`] |
//! | which group starts next, and the order of its waves and lanes | [`Scheduler::next_group`] |
//! | how many groups are live at once | [`Scheduler::groups_to_add`] |
//! | the order in which live launches, and live groups, take turns | [`Scheduler::turn_order`] |
//! | whether a weak compare-exchange fails spuriously | [`Scheduler::fails_spuriously`] |
//!
//! Groups run one at a time. When none of a launch's live groups has finished for some rounds, the launch is
//! *stalled*: they may be waiting for others, so more groups and more commands start. A choice depends only
//! on the seed and on what the program has done, never on time, so a run repeats.

mod changes;
pub mod random;

use std::ops::Range;

pub use changes::Changes;

use crate::Schedule;
use crate::cpu::engine::Activity;
use crate::cpu::group::Order;
use random::Random;

/// One weak compare-exchange in this many fails although it could succeed.
const SPURIOUS_FAILURE_ODDS: u64 = 4;

/// A launch is stalled once its rounds add up to this. One in which work-items only repeat themselves
/// counts in full. Less, in turn, goes to one in which they poll and put back all that they change (idle
/// workers that look into locked queues), to one in which they poll in new states, and to real work.
const STALLED: u32 = 256;
const WEIGHT_OF_UNDOING: u32 = 128;
const WEIGHT_OF_BUSY: u32 = 16;
const WEIGHT_OF_WORKING: u32 = 1;

pub struct Scheduler {
    schedule: Schedule,
    random: Random,
    /// What has been written so far. It tells work-items that wait from those that work.
    pub changes: Changes,
}

/// The scheduler's state for one launch.
pub struct LaunchSchedule {
    groups: u64,
    started: u64,
    /// Groups start from `next` on, by a stride that shares no factor with their number.
    next: u64,
    stride: u64,
    stall: u32,
}

/// What came of giving each live group of a launch a turn.
pub struct Round {
    /// [`Scheduler::changes`] when it began.
    pub changes_before: Changes,
    pub any_group_finished: bool,
    /// Some work-item finished, or polled in a new state.
    pub any_busy: bool,
    /// Some work-item is in a loop that reads an atomic or volatile cell.
    pub any_polls: bool,
}

impl LaunchSchedule {
    pub fn started(&self) -> u64 {
        self.started
    }

    pub fn has_unstarted_groups(&self) -> bool {
        self.started < self.groups
    }

    pub fn is_stalled(&self) -> bool {
        self.stall >= STALLED
    }
}

impl Scheduler {
    pub fn new(schedule: Schedule) -> Self {
        Self { schedule, random: Random::new(schedule.seed()), changes: Changes::default() }
    }

    /// One of so many alternatives. Every choice that the seed decides is made here.
    fn choose(&mut self, alternatives: u64) -> u64 {
        self.random.next() % alternatives
    }

    /// Of the ids of the commands that could start, in rising order: the earliest.
    pub fn next_command(&mut self, mut ready: impl Iterator<Item = u64>) -> Option<u64> {
        ready.next()
    }

    /// Whether another command may start while these launches are still running.
    pub fn may_overlap<'a>(&mut self, mut running: impl Iterator<Item = &'a LaunchSchedule>) -> bool {
        running.all(LaunchSchedule::is_stalled)
    }

    /// The positions of so many live launches or groups, in the order of their turns: the oldest first.
    pub fn turn_order(&mut self, live: usize) -> Range<usize> {
        0..live
    }

    pub fn begin_launch(&mut self, groups: u64) -> LaunchSchedule {
        let (next, stride) = match self.schedule {
            Schedule::Forward => (0, 1),
            Schedule::Reverse => (groups - 1, groups - 1),
            Schedule::Shuffled(_) => {
                let (first, mut stride) = (self.choose(groups), self.choose(groups));
                while common_factor(stride, groups) != 1 {
                    stride += 1;
                }
                (first, stride)
            }
        };
        LaunchSchedule { groups, started: 0, next, stride, stall: 0 }
    }

    /// Starts a group: its flat index, and the order of its work-items.
    pub fn next_group(&mut self, launch: &mut LaunchSchedule) -> (u64, Order) {
        let index = launch.next;
        (launch.next, launch.started) = ((index + launch.stride) % launch.groups, launch.started + 1);
        self.changes.other(true);
        let order = match self.schedule {
            Schedule::Forward => Order::default(),
            Schedule::Reverse => Order { reversed: true, ..Order::default() },
            Schedule::Shuffled(_) => {
                let [reversed, wave, lane, ..] = self.choose(1 << 24).to_le_bytes().map(u32::from);
                Order { reversed: reversed % 2 == 1, first_wave: wave, first_lane: lane % 64 }
            }
        };
        (index, order)
    }

    /// Weighs a round towards a stall, and says how the launch is getting on.
    pub fn end_round(&mut self, launch: &mut LaunchSchedule, round: Round) -> Activity {
        if round.any_group_finished {
            launch.stall = 0;
            return Activity::Working;
        }
        let (activity, weight) = if self.changes != round.changes_before {
            let is_undoing = round.any_polls && self.changes.are_undone_since(round.changes_before);
            (Activity::Working, if is_undoing { WEIGHT_OF_UNDOING } else { WEIGHT_OF_WORKING })
        } else if round.any_busy {
            (Activity::Busy, if round.any_polls { WEIGHT_OF_BUSY } else { WEIGHT_OF_WORKING })
        } else {
            (Activity::Waiting, STALLED)
        };
        launch.stall = launch.stall.saturating_add(weight);
        activity
    }

    /// How many groups to start beside the `live` ones, when at most `most` fit. A stall doubles their
    /// number, which keeps the polling linear in the number of groups that must be live together.
    pub fn groups_to_add(&mut self, launch: &mut LaunchSchedule, live: u64, most: u64) -> u64 {
        let room = most.saturating_sub(live).min(launch.groups - launch.started);
        if !launch.is_stalled() || room == 0 {
            return 0;
        }
        launch.stall = 0;
        room.min(live)
    }

    pub fn fails_spuriously(&mut self) -> bool {
        self.choose(SPURIOUS_FAILURE_ODDS) == 0
    }
}

fn common_factor(left: u64, right: u64) -> u64 {
    if right == 0 { left } else { common_factor(right, left % right) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_schedule_gives_each_group_once() {
        for (seed, groups) in (0..20).flat_map(|seed| [1, 2, 12, 97].map(|groups| (seed, groups))) {
            let mut scheduler = Scheduler::new(Schedule::from_seed(seed));
            let mut launch = scheduler.begin_launch(groups);
            let mut taken: Vec<u64> = (0..groups).map(|_| scheduler.next_group(&mut launch).0).collect();
            taken.sort();
            assert_eq!(taken, Vec::from_iter(0..groups), "seed {seed}");
            assert!(!launch.has_unstarted_groups());
        }
    }

    #[test]
    fn only_a_stall_adds_groups_and_it_doubles_them_while_they_fit() {
        let mut scheduler = Scheduler::new(Schedule::Forward);
        let mut launch = scheduler.begin_launch(100);
        assert_eq!(scheduler.groups_to_add(&mut launch, 4, 10), 0);
        for (live, added) in [(4, 4), (8, 2), (10, 0)] {
            let changes_before = scheduler.changes;
            let idle = Round { changes_before, any_group_finished: false, any_busy: false, any_polls: true };
            assert_eq!(scheduler.end_round(&mut launch, idle), Activity::Waiting);
            assert_eq!(scheduler.groups_to_add(&mut launch, live, 10), added);
        }
    }
}
