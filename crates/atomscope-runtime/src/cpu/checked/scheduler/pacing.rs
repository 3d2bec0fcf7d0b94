//! Holds work-items before their steps, so that others get in between.
//!
//! A work-item that runs alone takes a lock, and frees it, before the next one looks at it. Two kinds of hold
//! break that up:
//!
//! - A **timed** hold lasts for some rounds. If everyone is held for one round at each step, they advance
//!   *abreast*: all test the lock, then all set it, then all enter.
//! - A work-item that has just used a [contended](super::contention) cell is **parked** until one of another
//!   group comes to that cell. The two have then *met*, and take their next few steps abreast.
//!
//! Holds cost time, and make the others spin. So they stop when their budget is spent, and every hold ends.

use std::collections::BTreeMap;

use atomscope_image::abi::Step;
use foldhash::HashMap;

use super::contention::Contention;
use super::policy::{Pace, Policy, Reads};
use super::random::Random;
use super::{Delayed, GroupSerial, StepAhead, Who};
use crate::Address;

/// After this many, a work-item runs on by itself. One that spins over several cells would otherwise never
/// be seen to wait.
const MOST_HOLDS_PER_ITEM: u8 = 48;
const STEPS_AFTER_MEETING: u8 = 8;
/// A work-item that repeats one step more often than this is spinning, and holding it would change nothing.
const MOST_REPEATS: u8 = 1;

/// A hold costs about as much as this many steps that are not held, which are the budget's unit.
const COST_OF_HOLD: u64 = 8;
/// Meetings may cost this much at first, and then one unit for each so many accesses.
const MEETING_BUDGET: u64 = 1 << 19;
const ACCESSES_PER_UNIT: u64 = 8;
/// Each site may park this many work-items whatever is left, so that a rare path is not crowded out.
const FREE_PARKINGS_PER_SITE: u32 = 8;
/// After so many, some of a site's work-items are not parked, where loads can be stale.
const SURE_PARKINGS_PER_SITE: u32 = 32;
/// The most work-items that are parked at once.
const MOST_PARKED: u64 = 1 << 13;

/// How many more rounds than one a random hold lasts.
const RANDOM_ROUNDS: [u32; 8] = [0, 0, 0, 1, 1, 2, 5, 40];

/// A work-item's part of the pacer's state.
#[derive(Clone, Copy, Default)]
pub struct ItemPace {
    /// Its previous step's site and cell, and how often that was a repeat of the one before.
    last: Option<(u32, Address)>,
    repeats: u8,
    /// That cell is contended.
    was_contended: bool,
    holds: u8,
    /// How many more steps it takes abreast of one that it has met.
    abreast: u8,
}

#[derive(Default)]
pub struct Pacer {
    pub contention: Contention,
    /// By group: its work-items, each with the rounds that are left.
    timed: BTreeMap<GroupSerial, Vec<(u32, u32)>>,
    parked: BTreeMap<Who, Address>,
    /// Those that have been met, and go on in the next round.
    met: Vec<Who>,
    parkings: HashMap<u32, u32>,
    /// Parked groups must leave room for others to start.
    room: u64,
    spent: u64,
    meeting_budget: u64,
}

impl Pacer {
    /// `room` is how many groups fit at once.
    pub fn begin_run(&mut self, room: u64) {
        let mut contention = std::mem::take(&mut self.contention);
        contention.rewind();
        let room = room.saturating_sub(1).min(MOST_PARKED);
        *self = Self { contention, room, meeting_budget: MEETING_BUDGET, ..Self::default() };
    }

    pub fn earn(&mut self, accesses: u64) {
        self.meeting_budget += accesses.div_ceil(ACCESSES_PER_UNIT);
    }

    /// Whether all the work-items of a group that starts now are held. Most of the budget is left for the groups
    /// that already are, since a protocol shows nothing unless it is followed to its end.
    pub fn admits_group(&self, policy: &Policy) -> bool {
        self.spent < policy.holds * COST_OF_HOLD / 4
    }

    /// Which of a group's steps it wants to hear of.
    pub fn steps_wanted(&self, policy: &Policy, is_admitted: bool) -> u32 {
        match is_admitted && self.holds_everyone(policy) {
            true => Step::ACCESS,
            false if self.contention.is_empty() => 0,
            false => Step::PROTOCOL,
        }
    }

    fn holds_everyone(&self, policy: &Policy) -> bool {
        self.spent < policy.holds * COST_OF_HOLD
    }

    pub fn holds_any(&self) -> bool {
        self.has_timed() || self.has_parked()
    }

    pub fn has_timed(&self) -> bool {
        !self.timed.is_empty() || !self.met.is_empty()
    }

    pub fn has_timed_in(&self, group: GroupSerial) -> bool {
        self.timed.contains_key(&group)
    }

    pub fn has_parked(&self) -> bool {
        !self.parked.is_empty()
    }

    pub fn holds(
        &mut self,
        step: &StepAhead,
        own: &mut ItemPace,
        policy: &Policy,
        random: &mut Random,
    ) -> bool {
        self.spent += u64::from(self.holds_any());
        let last = own.last.replace((step.site, step.address));
        own.repeats = if last == own.last { own.repeats.saturating_add(1) } else { 0 };
        let may_hold = own.holds < MOST_HOLDS_PER_ITEM;

        let visit = self.contention.visit(step.address, step.who.group, own.abreast == 0);
        let was_contended = std::mem::replace(&mut own.was_contended, visit.is_some());
        // The step that makes a meeting goes ahead, so that it sees the parked work-item's state half done.
        if let Some(waiter) = visit.flatten() {
            self.parked.remove(&waiter);
            self.met.push(waiter);
            own.abreast = STEPS_AFTER_MEETING;
            return false;
        }
        if may_hold
            && own.abreast == 0
            && was_contended
            && last.is_some_and(|(site, cell)| self.park(step.who, site, cell, policy, random))
        {
            own.abreast = STEPS_AFTER_MEETING;
        } else if !may_hold
            || own.repeats > MOST_REPEATS
            || own.abreast == 0 && !(step.is_admitted && self.holds_everyone(policy))
        {
            return false;
        } else {
            own.abreast = own.abreast.saturating_sub(1);
            let rounds = match policy.pace {
                Pace::Random if random.below(3) == 0 => return false,
                Pace::Random => RANDOM_ROUNDS[random.below(RANDOM_ROUNDS.len() as u64) as usize],
                _ => 0,
            };
            self.timed.entry(step.who.group).or_default().push((step.who.item, rounds));
        }
        own.holds += 1;
        self.spent += COST_OF_HOLD;
        true
    }

    /// `site` and `cell` are those of the step that the work-item took last. The cell is contended.
    fn park(&mut self, who: Who, site: u32, cell: Address, policy: &Policy, random: &mut Random) -> bool {
        // A delayed work-item waits for the others to get on, so they must not wait too.
        let has_delay = matches!(policy.delayed, Delayed::AtSite(_));
        if has_delay || self.parked.len() as u64 >= self.room {
            return false;
        }
        let parkings = self.parkings.entry(site).or_default();
        // A reader needs a writer to have finished, if it is to see the new flag beside the old data.
        if policy.reads != Reads::Latest && *parkings > SURE_PARKINGS_PER_SITE && random.below(8) == 0 {
            return false;
        }
        let is_affordable = self.spent < self.meeting_budget || *parkings < FREE_PARKINGS_PER_SITE;
        let is_parked = is_affordable && self.contention.wait(cell, who);
        if is_parked {
            *parkings += 1;
            self.parked.insert(who, cell);
        }
        is_parked
    }

    /// Those whose holds end as a round begins.
    pub fn due(&mut self) -> Vec<Who> {
        let mut due = std::mem::take(&mut self.met);
        self.timed.retain(|&group, items| {
            items.retain_mut(|(item, rounds)| {
                due.extend((*rounds == 0).then_some(Who { group, item: *item }));
                rounds.checked_sub(1).map(|left| *rounds = left).is_some()
            });
            !items.is_empty()
        });
        due
    }

    /// Makes a work-item that something else has held due in the next round.
    pub fn let_go(&mut self, who: Who) {
        self.met.push(who);
    }

    /// Ends the wait for groups that cannot come while the parked work-items stay where they are.
    pub fn unpark_all(&mut self) {
        for (who, cell) in std::mem::take(&mut self.parked) {
            self.contention.stop_waiting(cell);
            self.met.push(who);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Schedule;

    const LOCK: Address = 64;

    struct Run {
        pacer: Pacer,
        items: HashMap<u64, ItemPace>,
    }

    impl Run {
        fn holds(&mut self, group: u64, site: u32, address: Address) -> bool {
            let step = StepAhead {
                who: Who { group: GroupSerial(group), item: 0 },
                site,
                address,
                bits: 0,
                is_admitted: false,
            };
            let policy = Policy { pace: Pace::Abreast, ..Policy::serial(Schedule::Forward) };
            self.pacer.holds(&step, self.items.entry(group).or_default(), &policy, &mut Random::new(0))
        }
    }

    #[test]
    fn a_work_item_waits_on_a_contended_cell_until_another_group_comes() {
        let mut run = Run { pacer: Pacer::default(), items: HashMap::default() };
        for (cell, group) in [(LOCK, 1), (128, 2), (LOCK, 900)] {
            run.pacer.contention.note(cell, GroupSerial(group));
        }
        run.pacer.begin_run(100);
        assert_eq!([run.holds(1, 0, LOCK), run.holds(1, 1, 256)], [false, true]);
        assert_eq!([run.holds(2, 0, 128), run.holds(2, 1, 256)], [false, false]);
        assert!(run.pacer.due().is_empty());
        assert_eq!([run.holds(900, 0, LOCK), run.holds(900, 1, 256)], [false, true]);
        assert_eq!(run.pacer.due().iter().map(|who| who.group.0).collect::<Vec<_>>(), [1, 900]);
        assert!(!run.pacer.holds_any());
    }
}
