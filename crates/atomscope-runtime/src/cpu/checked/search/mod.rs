//! Looks for a schedule under which a batch goes wrong, with no second run of the program.
//!
//! Before the run whose effects are kept, the batch is run as *trials*: on copies of memory, each under another
//! [`Policy`]. A fault that a trial shows is reported like any other, since a chip could have run it that way. A
//! hang, a failed assertion or a wrong result shows only in the kept run, so that takes the policy of the most
//! suspicious trial.

mod explore;
mod outcome;
mod plan;
mod trial;

use std::collections::HashMap;

use super::batch::Batch;
use super::fast_path::MachineHandle;
use super::scheduler::Policy;
use outcome::Outcome;
use plan::Plan;
use trial::{Ending, Trials};

/// The outcomes of trials that cost more are not compared.
const MOST_WORK_COMPARED: u64 = 1 << 18;

pub struct Search {
    /// By library and kernel, how many batches have begun with it.
    launches: HashMap<(u64, usize), u64>,
    /// See [`crate::CheckSettings::explore`].
    explore: Option<u64>,
}

/// What the kept run does, and how many trials came before it.
pub struct Choice {
    pub policy: Policy,
    pub trials: u64,
}

impl Search {
    pub fn new(explore: Option<u64>) -> Self {
        Self { launches: HashMap::new(), explore }
    }

    pub fn unload(&mut self, library: u64) {
        self.launches.retain(|(own, _), _| *own != library);
    }

    pub fn choose(&mut self, machine: MachineHandle, batch: &Batch) -> Choice {
        let dispatch = &batch.launches[0].1.dispatch;
        let launches =
            self.launches.entry((dispatch.library.id, dispatch.launch.kernel.index())).or_default();
        *launches += 1;
        let plan = Plan::new(batch, machine.scheduler(|scheduler| scheduler.schedule), *launches);
        let mut trials = Trials::new(machine, batch);
        let failing =
            plan.preview.clone().filter(|(policy, work)| trials.run(policy, *work).ending == Ending::Failed);
        machine.scheduler(|scheduler| scheduler.begin_batch());
        let mut policy = failing.map_or_else(|| sample(&plan, &mut trials), |(policy, _)| policy);
        if let Some(kept) = self.explore {
            policy = explore::run(&mut trials, kept).unwrap_or(policy);
        }
        Choice { policy, trials: trials.end() }
    }
}

/// Tries the plan's policies while they are affordable. Returns the one to keep.
fn sample(plan: &Plan, trials: &mut Trials) -> Policy {
    let mut outcomes: Vec<(Policy, Outcome)> = Vec::new();
    let (mut spent, mut last) = (0, plan.least_work);
    for (index, policy) in plan.trials().enumerate() {
        let is_required = index < plan.required;
        if !is_required && spent + last > plan.allowance {
            break;
        }
        let trial = trials.run(&policy, if is_required { u64::MAX } else { plan.allowance - spent });
        (spent, last) = (spent + trial.work, trial.work);
        match trial.ending {
            Ending::Finished if trial.work <= MOST_WORK_COMPARED => outcomes.push((policy, trials.outcome())),
            Ending::Finished => {}
            // It may only have been waiting for the host, which takes no part in a trial. If so the usual policy
            // waits too, and is the better one to keep.
            Ending::Stuck if trials.run(&plan.usual, u64::MAX).ending == Ending::Stuck => break,
            Ending::Stuck | Ending::Failed => return policy,
            Ending::GivenUp => break,
        }
    }
    outcome::least_expected(&outcomes).unwrap_or_else(|| plan.usual.clone())
}
