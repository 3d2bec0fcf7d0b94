//! Looks for a schedule under which a batch goes wrong, with no second run of the program.
//!
//! Before the run whose effects are kept, the batch is run as *trials*: on copies of memory, each under another
//! [`Policy`]. A fault that a trial shows is reported like any other, since a chip could have run it that way. A
//! hang, a failed assertion or a wrong result shows only in the kept run, so that takes the policy of the most
//! suspicious trial.

mod explore;
mod outcome;
mod plan;
mod sample;
mod trial;

use std::collections::HashMap;

use super::batch::Batch;
use super::fast_path::MachineHandle;
use super::scheduler::Policy;
use plan::Plan;
use trial::{Ending, Trials};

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
        let mut policy = failing.map_or_else(|| sample::run(&plan, &mut trials), |(policy, _)| policy);
        if let Some(kept) = self.explore {
            policy = explore::run(&mut trials, kept).unwrap_or(policy);
        }
        Choice { policy, trials: trials.end() }
    }
}
