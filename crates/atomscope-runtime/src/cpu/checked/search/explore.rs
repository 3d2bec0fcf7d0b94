//! `--explore`: trials of every schedule and every stale read of a small batch, up to a bound.

use atomscope_report::session::{self, Exploration, ExplorationEnd};
use indexmap::IndexMap;

use super::outcome::Outcome;
use super::trial::{Ending, Trials};
use crate::Schedule;
use crate::cpu::checked::scheduler::exhaustive::{MOST_CHOICES, Progress};
use crate::cpu::checked::scheduler::{Pace, Policy, Reads};

const MOST_ITEMS: u64 = 1 << 12;
const MOST_SCHEDULES: u64 = 20_000;
/// For all the trials together, in accesses.
const MOST_WORK: u64 = 1 << 27;

fn policy(choices: Vec<u32>) -> Policy {
    Policy { pace: Pace::Exhaustive(choices), reads: Reads::Stale, ..Policy::serial(Schedule::Forward) }
}

/// Returns a policy that gives the `kept`th outcome, counted from 1, or the last if there are fewer.
pub fn run(trials: &mut Trials, kept: u64) -> Option<Policy> {
    // With choices that give it, and whether those have a stale read.
    let mut outcomes: IndexMap<(Ending, Outcome), (Vec<u32>, bool)> = IndexMap::new();
    let (mut schedules, mut work) = (0, 0);
    let fits = trials.batch.items() <= MOST_ITEMS;
    let mut next = fits.then(Vec::new);
    let mut end =
        if fits { ExplorationEnd::Finished } else { ExplorationEnd::TooLarge { most_items: MOST_ITEMS } };
    while let Some(planned) = next {
        if schedules == MOST_SCHEDULES || work >= MOST_WORK {
            end = ExplorationEnd::Bound { schedules };
            break;
        }
        let trial = trials.run(&policy(planned), MOST_WORK - work);
        let choices = trials.take_choices();
        (schedules, work, next) = (schedules + 1, work + trial.work, choices.successor());
        match (choices.progress, trial.ending) {
            (Progress::Redundant, _) => continue,
            (Progress::TooLong, _) | (_, Ending::GivenUp) => {
                end = ExplorationEnd::TooLong { most_choices: MOST_CHOICES };
            }
            _ => {}
        }
        // A launch that hangs or fails does so whatever it leaves in memory.
        let outcome = if trial.ending == Ending::Finished { trials.outcome() } else { Outcome::default() };
        if trial.ending != Ending::GivenUp {
            let way = || (choices.choices(), trial.has_read_stale);
            let known = outcomes.entry((trial.ending, outcome)).or_insert_with(way);
            // A failure that needs no stale read must not be put down to one.
            if known.1 && !trial.has_read_stale {
                *known = way();
            }
        }
    }
    // The program is run again for only so many outcomes, so the worst come first.
    outcomes.sort_by_cached_key(|(ending, _), _| *ending == Ending::Finished);
    let kernels = trials.batch.states().map(|state| state.dispatch.name().into()).collect();
    session::explored(Exploration { kernels, schedules, outcomes: outcomes.len() as u64, end });
    outcomes.into_values().take(kept as usize).next_back().map(|(choices, _)| policy(choices))
}
