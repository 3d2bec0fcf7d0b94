//! Runs a batch on copies of memory, with a race detector of its own.
//!
//! A trial is an execution in which the host and all other commands are slow: they do nothing until it ends.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::outcome::Outcome;
use crate::cpu::checked::batch::Batch;
use crate::cpu::checked::fast_path::MachineHandle;
use crate::cpu::checked::group_state::LaunchState;
use crate::cpu::checked::hang::CycleFinder;
use crate::cpu::checked::launch::Purpose;
use crate::cpu::checked::running::Running;
use crate::cpu::checked::scheduler::Policy;
use crate::cpu::checked::scheduler::exhaustive::{Exhaustive, Progress};
use crate::cpu::kernel::Dispatch;

/// What it costs to begin and end a trial, in accesses.
const COST_OF_TRIAL: u64 = 1 << 10;
/// Work-items that wait for the host need not repeat a state. So a trial is given up after this much work with
/// every launch stalled, in which a round counts for at least so much.
const MOST_STALLED_WORK: u64 = 1 << 22;
const COST_OF_STALLED_ROUND: u64 = 1 << 12;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ending {
    Finished,
    /// Its work-items came back to a state that they were in before, with no memory changed.
    Stuck,
    /// An assertion failed, or the like.
    Failed,
    /// It cost too much, or did something that a trial cannot.
    GivenUp,
}

pub struct Trial {
    pub ending: Ending,
    pub work: u64,
    pub has_delayed_any: bool,
    /// A delayed compare-exchange succeeded on a value that had left its cell and come back.
    pub has_aba: bool,
    pub has_read_stale: bool,
}

/// The trials of one batch.
pub struct Trials<'a> {
    machine: MachineHandle,
    pub batch: &'a Batch,
    /// Those of the latest trial.
    dispatches: Vec<Arc<Dispatch>>,
    count: u64,
    work: u64,
}

impl<'a> Trials<'a> {
    pub fn new(machine: MachineHandle, batch: &'a Batch) -> Self {
        Self { machine, batch, dispatches: Vec::new(), count: 0, work: 0 }
    }

    pub fn run(&mut self, policy: &Policy, most_work: u64) -> Trial {
        let mut running = Running::default();
        self.dispatches.clear();
        self.machine.with(|machine| {
            machine.begin_trial();
            self.batch.start(machine, policy, &mut running, |machine, _, state| {
                let dispatch = Arc::new(state.dispatch.for_trial());
                self.dispatches.push(dispatch.clone());
                (LaunchState { dispatch, ..state.clone() }, Purpose::Trial(machine.detector.submit(&[])))
            });
        });
        let ending = self.run_rounds(&mut running, most_work);
        let work = running.work() + COST_OF_TRIAL;
        running.abandon(self.machine);
        (self.count, self.work) = (self.count + 1, self.work + work);
        self.machine.scheduler(|scheduler| Trial {
            ending,
            work,
            has_delayed_any: scheduler.delays.has_delayed_any,
            has_aba: scheduler.delays.has_aba,
            has_read_stale: scheduler.has_read_stale(),
        })
    }

    fn run_rounds(&self, running: &mut Running, most_work: u64) -> Ending {
        let (mut cycle, mut stalled_work) = (CycleFinder::default(), 0);
        loop {
            let (changes, work) = (self.machine.scheduler(|scheduler| scheduler.changes), running.work());
            let standing = running.round(self.machine);
            let (has_changed, is_pointless) = self.machine.with(|machine| {
                let is_redundant = |run: &Exhaustive| run.progress == Progress::Redundant;
                let is_redundant = machine.scheduler.exhaustive.as_ref().is_some_and(is_redundant);
                (machine.scheduler.changes != changes, is_redundant || machine.has_given_up_trial())
            });
            stalled_work = match standing.is_stuck {
                true => stalled_work + (running.work() - work).max(COST_OF_STALLED_ROUND),
                false => 0,
            };
            if is_pointless {
                return Ending::GivenUp;
            } else if self.dispatches.iter().any(|dispatch| dispatch.has_failed()) {
                return Ending::Failed;
            } else if running.is_empty() {
                return Ending::Finished;
            } else if running.work() > most_work || stalled_work > MOST_STALLED_WORK {
                return Ending::GivenUp;
            } else if !standing.is_stuck || has_changed {
                cycle = CycleFinder::default();
            } else if cycle.repeats(&running.launches) {
                return Ending::Stuck;
            }
        }
    }

    /// That of the latest trial.
    pub fn outcome(&self) -> Outcome {
        let printed = self.dispatches.iter().filter_map(|dispatch| dispatch.unprinted.as_ref());
        Outcome {
            words: self.machine.with(|machine| machine.memory.allocations.changed_words()),
            printed: printed.map(|digest| digest.load(Relaxed)).fold(0, u64::wrapping_add),
        }
    }

    /// The choices that the latest trial made, which was exhaustive.
    pub fn take_choices(&self) -> Exhaustive {
        self.machine.scheduler(|scheduler| scheduler.exhaustive.take()).unwrap_or_default()
    }

    /// Returns how many there were.
    pub fn end(self) -> u64 {
        self.machine.with(|machine| machine.end_trials(self.work / self.count.max(1)));
        self.count
    }
}
