//! Every interleaving of steps, and every value for each load: one run for each sequence of choices.
//!
//! All work-items are held at each step, and one is let go in a round. A run follows a list of choices, and takes
//! the first alternative from there on; [`Exhaustive::successor`] then counts the list up, like an odometer.
//!
//! Two kinds of run are left out, since they could show nothing new:
//!
//! - Steps that cannot affect each other are tried in one order only, by *sleep sets* (Godefroid, 1996). Once
//!   the runs in which a step goes next have been tried, it sleeps in the others until a conflicting step wakes it.
//! - A work-item that has gone round a loop to the same state, with no memory changed, waits until some is.

use std::collections::BTreeMap;

use atomscope_image::abi::Step;

use super::changes::Changes;
use super::{StepAhead, Who};

/// A run that makes more choices goes on without holds, and the search is not complete.
pub const MOST_CHOICES: usize = 256;
/// No atomic is wider, so steps in different blocks of this size do not overlap.
const WIDEST_CELL: usize = 16;

struct Held {
    step: StepAhead,
    state: u64,
    is_asleep: bool,
}

/// The states in which a work-item has taken steps since memory last changed.
#[derive(Default)]
struct Trail {
    since: Changes,
    states: Vec<u64>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Progress {
    #[default]
    Choosing,
    /// Whatever is left of the run has been seen in another.
    Redundant,
    /// It holds nobody any more, because all were spinning.
    Spinning,
    /// The same, because it had made too many choices.
    TooLong,
}

#[derive(Default)]
pub struct Exhaustive {
    planned: Vec<u32>,
    /// Each choice so far, with the number of its alternatives.
    made: Vec<(u32, u32)>,
    held: BTreeMap<Who, Held>,
    trails: BTreeMap<Who, Trail>,
    pub progress: Progress,
}

fn conflict(first: &StepAhead, second: &StepAhead) -> bool {
    let (either, both) = (first.bits | second.bits, first.bits & second.bits);
    both & Step::SEQ_CST != 0
        || either & Step::WRITES != 0 && first.address / WIDEST_CELL == second.address / WIDEST_CELL
}

impl Exhaustive {
    pub fn new(planned: Vec<u32>) -> Self {
        Self { planned, ..Self::default() }
    }

    pub fn choose(&mut self, alternatives: usize) -> usize {
        if alternatives == 1 || self.progress != Progress::Choosing {
            return 0;
        }
        let choice =
            self.planned.get(self.made.len()).map_or(0, |&choice| choice.min(alternatives as u32 - 1));
        self.made.push((choice, alternatives as u32));
        choice as usize
    }

    pub fn choices(&self) -> Vec<u32> {
        self.made.iter().map(|(choice, _)| *choice).collect()
    }

    /// The choices of the next run, if any is left.
    pub fn successor(&self) -> Option<Vec<u32>> {
        let last_open = self.made.iter().rposition(|(choice, alternatives)| choice + 1 < *alternatives)?;
        let mut choices = self.choices()[..=last_open].to_vec();
        choices[last_open] += 1;
        Some(choices)
    }

    pub fn holds_any(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn holds(&mut self, step: StepAhead, state: u64) -> bool {
        let holds = self.progress == Progress::Choosing;
        if holds {
            self.held.insert(step.who, Held { step, state, is_asleep: false });
        }
        holds
    }

    /// Who takes the next step.
    pub fn due(&mut self, changes: Changes) -> Vec<Who> {
        let is_spinning = |held: &&Held| {
            let trail = self.trails.get(&held.step.who);
            trail.is_some_and(|trail| trail.since == changes && trail.states.contains(&held.state))
        };
        let able: Vec<&Held> = self.held.values().filter(|held| !is_spinning(held)).collect();
        let awake: Vec<Who> = able.iter().filter(|held| !held.is_asleep).map(|held| held.step.who).collect();
        let steps_taken: usize = self.trails.values().map(|trail| trail.states.len()).sum();
        self.progress = match () {
            _ if self.held.is_empty() => return Vec::new(),
            _ if able.is_empty() => Progress::Spinning,
            _ if awake.is_empty() => Progress::Redundant,
            _ if self.made.len().max(steps_taken) >= MOST_CHOICES => Progress::TooLong,
            _ => Progress::Choosing,
        };
        if self.progress != Progress::Choosing {
            return std::mem::take(&mut self.held).into_keys().collect();
        }

        let (tried, [chosen, ..]) = awake.split_at(self.choose(awake.len())) else { unreachable!() };
        let Held { step, state, .. } = self.held.remove(chosen).expect("it is held");
        for (who, other) in &mut self.held {
            other.is_asleep = (other.is_asleep || tried.contains(who)) && !conflict(&step, &other.step);
        }
        let trail = self.trails.entry(*chosen).or_default();
        if std::mem::replace(&mut trail.since, changes) != changes {
            trail.states.clear();
        }
        trail.states.push(state);
        vec![*chosen]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::cpu::checked::scheduler::GroupSerial;

    /// The orders in which work-items that each write these cells take their steps.
    fn orders(programs: &[&[usize]]) -> BTreeSet<Vec<u32>> {
        let (mut orders, mut next) = (BTreeSet::new(), Some(Vec::new()));
        while let Some(planned) = next {
            let (mut run, mut order) = (Exhaustive::new(planned), Vec::new());
            let hold_next = |run: &mut Exhaustive, item: u32, done: usize| {
                let who = Who { group: GroupSerial(0), item };
                let Some(&address) = programs[item as usize].get(done) else { return };
                run.holds(
                    StepAhead { who, site: 0, address, bits: Step::WRITES, is_admitted: true },
                    done as u64,
                );
            };
            (0..programs.len() as u32).for_each(|item| hold_next(&mut run, item, 0));
            while let (&[Who { item, .. }], Progress::Choosing) =
                (&run.due(Changes::default())[..], run.progress)
            {
                order.push(item);
                hold_next(&mut run, item, order.iter().filter(|each| **each == item).count());
            }
            orders.extend((run.progress == Progress::Choosing).then_some(order));
            next = run.successor();
        }
        orders
    }

    #[test]
    fn conflicting_steps_go_in_every_order_and_others_in_one() {
        assert_eq!(orders(&[&[64, 64], &[64, 64], &[64]]).len(), 30);
        assert_eq!(orders(&[&[64, 64], &[128, 128], &[192]]).len(), 1);
        assert_eq!(orders(&[&[64, 128], &[128, 64]]).len(), 3);
    }
}
