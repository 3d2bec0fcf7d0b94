//! Launches that depend on timing and that nothing orders against each other. They start together, so that their
//! steps can interleave, and are tried together.

use std::sync::Arc;

use atomscope_image::{Interplay, Timing};

use super::group_state::{LaunchState, Weakness};
use super::launch::{Purpose, RunningLaunch};
use super::machine::Machine;
use super::running::Running;
use super::scheduler::{Pace, Policy, Reads};
use crate::Schedule;
use crate::cpu::engine::Task;

#[derive(Default)]
pub struct Batch {
    /// In the order in which they were submitted.
    pub launches: Vec<(Arc<Task>, LaunchState)>,
}

impl Batch {
    pub fn states(&self) -> impl Iterator<Item = &LaunchState> {
        self.launches.iter().map(|(_, state)| state)
    }

    fn any(&self, test: impl Fn(Timing) -> bool) -> bool {
        self.states().any(|state| test(state.dispatch.timing()))
    }

    /// Whether work-items of different groups can follow a protocol with each other.
    pub fn has_protocol(&self) -> bool {
        let least = if self.launches.len() > 1 { Interplay::Signals } else { Interplay::Protocol };
        self.any(|timing| timing.interplay >= least)
    }

    pub fn has_loads(&self) -> bool {
        self.any(|timing| timing.loads_global || timing.loads_shared)
    }

    pub fn items(&self) -> u64 {
        self.states().map(LaunchState::items).fold(0, u64::saturating_add)
    }

    /// Adds a run of each launch to `running`. `prepare` gives the state and the purpose of each.
    pub fn start(
        &self,
        machine: &mut Machine,
        policy: &Policy,
        running: &mut Running,
        mut prepare: impl FnMut(&mut Machine, &Arc<Task>, &LaunchState) -> (LaunchState, Purpose),
    ) {
        let room = self.states().map(LaunchState::room).min().unwrap_or_default();
        machine.scheduler.begin_run(policy.clone(), room);
        machine.recorder.stale.begin_run();
        let may_be_stale = policy.reads != Reads::Latest;
        let in_global = may_be_stale && self.any(|timing| timing.loads_global);
        let has_orders = self.any(|timing| timing.has_orders);

        let mut begin = |(task, state): &(Arc<Task>, LaunchState)| {
            let (state, purpose) = prepare(machine, task, state);
            let in_space = [in_global, may_be_stale && state.dispatch.timing().loads_shared];
            let state = LaunchState { is_paced: true, weak: Weakness { in_space, has_orders }, ..state };
            RunningLaunch::begin(machine, state, policy.order, purpose)
        };
        let mut launches: Vec<RunningLaunch> = self.launches.iter().map(&mut begin).collect();
        if policy.order == Schedule::Reverse {
            launches.reverse();
        }
        if policy.pace == Pace::Serial {
            running.queued.extend(launches.split_off(1));
        }
        running.launches.append(&mut launches);
    }
}
