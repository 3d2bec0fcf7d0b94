//! Decides which repeats of a race are worth diagnosing.
//!
//! A repair must cure every race between two sites, not only the first. So a repeat is always diagnosed if its
//! work-items lie further apart than any before, which happens at most three times. Others are diagnosed as far
//! as a budget allows, in case they need another repair or show that none would do.

use std::collections::BTreeSet;

use atomscope_atomics::Scope;

use super::cause::Diagnosis;
use super::repair_search::RaceQuery;
use crate::race::{Cause, Limit, RaceId, Repair};

/// Repeats may be examined for this many log entries, and this many more for each entry logged, so that a racy
/// program slows down by no more than a constant factor.
const INITIAL_BUDGET: u64 = 1 << 20;
const BUDGET_PER_ENTRY: u64 = 1;
/// What a search costs before it reads an entry.
const SEARCH_OVERHEAD: u64 = 16;

/// What is to be done about one race.
pub enum Step {
    Count,
    /// Count it, and keep it as a sample for the [`review`](super::review).
    Review,
    GiveOut(Diagnosis),
}

/// What is known of the races between two access kinds.
pub struct Seen {
    /// The latest that was given out.
    pub id: RaceId,
    cause: Cause,
    /// The widest at which they have been diagnosed with this cause.
    distance: Scope,
    repairs: Vec<Repair>,
    repeats: u64,
}

impl Seen {
    pub fn new(id: RaceId, diagnosis: &Diagnosis, distance: Scope) -> Self {
        Self { id, cause: diagnosis.cause, distance, repairs: diagnosis.repairs.clone(), repeats: 0 }
    }

    /// `id` is the one that the race takes if it is given out. `affords` pays for a diagnosis, given the cause so far.
    pub fn repeat(
        &mut self,
        id: RaceId,
        distance: Scope,
        affords: impl FnOnce(Cause) -> bool,
        diagnose: impl FnOnce() -> Diagnosis,
    ) -> Step {
        self.repeats += 1;
        // Repeats may be by work-items with other parts to play, so they are sampled, ever more rarely.
        let is_sampled = self.repeats.is_power_of_two();
        let is_wider = distance > self.distance;
        let diagnosis = match self.cause {
            // An order or a scope that would cure only the distant races is not the cause.
            Cause::Unordered if is_wider => Some(diagnose())
                .filter(|new| new.cause == Cause::Unordered)
                .unwrap_or(Cause::Unordered.into()),
            Cause::Unordered if is_sampled => return Step::Review,
            Cause::NarrowScope if is_wider => diagnose(),
            Cause::NarrowScope if is_sampled => match affords(self.cause).then(diagnose) {
                // The scope is too narrow all the same, but a barrier may be missing as well.
                Some(new) if new.cause == Cause::Unordered => return Step::Review,
                Some(new) => return self.add_repairs(id, new),
                None => return Step::Count,
            },
            // A missing order is the cause only if it explains every repeat.
            cause if cause.is_missing_order() => match (is_wider || affords(cause)).then(diagnose) {
                Some(new) if new.is_graver_than(cause) || is_wider && !new.is_milder_than(cause) => new,
                Some(new) => {
                    self.distance = self.distance.max(distance);
                    return self.add_repairs(id, new);
                }
                None => return Step::Count,
            },
            _ => return Step::Count,
        };
        *self = Self::new(id, &diagnosis, distance);
        Step::GiveOut(diagnosis)
    }

    /// Gives the race out if it needs a repair that the earlier ones did not.
    fn add_repairs(&mut self, id: RaceId, new: Diagnosis) -> Step {
        let added = new.repairs.iter().filter(|repair| repair.add_to(&mut self.repairs)).count();
        if added == 0 {
            return Step::Count;
        }
        self.id = id;
        Step::GiveOut(new)
    }
}

#[derive(Default)]
pub struct Budget {
    spent: u64,
}

impl Budget {
    /// Pays for a search about a repeat of a race with this cause, if it can.
    pub fn affords(&mut self, cause: Cause, query: &RaceQuery, limits: &mut BTreeSet<Limit>) -> bool {
        let budget = INITIAL_BUDGET + BUDGET_PER_ENTRY * query.log.end();
        let spent = self.spent + SEARCH_OVERHEAD + query.cost();
        // The second half of the budget is kept for benign races, which may turn out to be harmful.
        let allowed = if cause.is_benign() { budget } else { budget / 2 };
        let affordable = spent <= allowed && !query.is_truncated();
        if affordable {
            self.spent = spent;
        } else if cause.is_benign() {
            limits.insert(Limit::Repeats);
        }
        affordable
    }
}
