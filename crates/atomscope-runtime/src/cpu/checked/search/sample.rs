//! The default search: tries a plan's policies while they are affordable, and picks the one to keep.

use std::ops::ControlFlow;

use atomscope_report::session;

use super::outcome::{self, Outcome};
use super::plan::Plan;
use super::trial::{Ending, Trials};
use crate::Schedule;
use crate::cpu::checked::scheduler::{Delayed, Policy};

/// The outcomes of trials that cost more are not compared.
const MOST_WORK_COMPARED: u64 = 1 << 18;

/// Why no more trials are run.
enum Stop {
    /// Under this policy the batch hangs or fails.
    Found(Policy),
    /// They would cost too much, or show nothing.
    Done,
}

struct Sample<'a, 'b> {
    plan: &'a Plan,
    trials: &'a mut Trials<'b>,
    outcomes: Vec<(Policy, Outcome)>,
    /// The positions among those of the trials that had an ABA.
    with_aba: Vec<usize>,
    spent: u64,
    /// What the latest trial cost, and so the next may.
    last: u64,
}

pub fn run(plan: &Plan, trials: &mut Trials) -> Policy {
    let mut sample =
        Sample { plan, trials, outcomes: Vec::new(), with_aba: Vec::new(), spent: 0, last: plan.least_work };
    if let ControlFlow::Break(Stop::Found(policy)) = sample.try_all() {
        return policy;
    }
    let outcomes = &sample.outcomes;
    // Only the program can tell which outcomes are wrong, so each further schedule shows it another.
    if let Schedule::Shuffled(seed) = plan.usual.order {
        return outcome::interleaved(outcomes, seed).unwrap_or(&plan.usual).clone();
    }
    if let Some(policy) = outcome::only_of(outcomes, &sample.with_aba)
        .or_else(|| outcome::most_extreme(outcomes))
        .or_else(|| outcome::most_surprising(outcomes))
    {
        sample.trials.batch.states().for_each(|state| session::depends_on_timing(state.dispatch.name()));
        return policy.clone();
    }
    outcome::least_usual(outcomes).unwrap_or(&plan.usual).clone()
}

impl Sample<'_, '_> {
    fn try_all(&mut self) -> ControlFlow<Stop> {
        let plan = self.plan;
        for (index, policy) in plan.first_trials().enumerate() {
            self.try_one(policy, if index < plan.required { u64::MAX } else { plan.allowance })?;
        }
        // A delay at the first site is only a late start. A third of what is left stays for the random trials.
        let (mut policies, for_delays) =
            (plan.trials_to_delay(), self.spent + plan.allowance.saturating_sub(self.spent) * 2 / 3);
        for site in 1.. {
            if policies.is_empty() || self.spent + self.last > for_delays {
                break;
            }
            for policy in std::mem::take(&mut policies) {
                if self
                    .try_one(Policy { delayed: Delayed::AtSite(site), ..policy.clone() }, plan.allowance)?
                {
                    policies.push(policy);
                }
            }
        }
        plan.random_trials().try_for_each(|policy| self.try_one(policy, plan.allowance).map_continue(drop))
    }

    /// `allowance` is for all the trials so far. Goes on with whether a work-item was delayed.
    fn try_one(&mut self, policy: Policy, allowance: u64) -> ControlFlow<Stop, bool> {
        if self.spent.saturating_add(self.last) > allowance {
            return ControlFlow::Break(Stop::Done);
        }
        let trial = self.trials.run(&policy, allowance - self.spent);
        (self.spent, self.last) = (self.spent + trial.work, trial.work);
        match trial.ending {
            Ending::Finished if trial.work <= MOST_WORK_COMPARED => {
                self.with_aba.extend(trial.has_aba.then_some(self.outcomes.len()));
                self.outcomes.push((policy, self.trials.outcome()));
            }
            Ending::Finished => {}
            // It may only have been waiting for the host, which takes no part in a trial. If so the usual policy
            // waits too, and is the better one to keep.
            Ending::Stuck if self.trials.run(&self.plan.usual, u64::MAX).ending == Ending::Stuck => {
                return ControlFlow::Break(Stop::Found(self.plan.usual.clone()));
            }
            Ending::Stuck | Ending::Failed => return ControlFlow::Break(Stop::Found(policy)),
            Ending::GivenUp => return ControlFlow::Break(Stop::Done),
        }
        ControlFlow::Continue(trial.has_delayed_any)
    }
}
