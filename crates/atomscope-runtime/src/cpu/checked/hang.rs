//! Decides that nothing will ever move again.
//!
//! A hang is proved, never timed: with no group or command left to start, the work-items come back
//! to a state that they were in before, no memory has changed since, and the host cannot act. A loop
//! that counts its tries never repeats a state, so it is never called a hang, with one exception: lanes in
//! lockstep that an experiment shows to be waiting for their own wave (`group/probe.rs`).

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::time::{Duration, Instant};

use super::hang_report::conclude;
use super::host_threads::{self, Sleepers};
use super::launch::RunningLaunch;
use super::machine::Machine;
use crate::cpu::group::Digest;
use crate::stderr::print_to_stderr;

/// While only the host can help, the executor sleeps this long between looks.
const PAUSE: Duration = Duration::from_micros(500);
/// How long unmasked wave calls wait for lanes that poll, unless the host certainly cannot help.
const STOP_WAITING_AFTER: Duration = Duration::from_secs(2);
const EXPLAIN_AFTER: Duration = Duration::from_secs(10);
/// The same, in rounds, if the lanes that poll never repeat a state.
const STOP_WAITING_AT_ROUND: u64 = 1 << 14;
/// In lockstep, where no proof comes: when waits are probed although the host may yet end them, and how often.
const PROBE_DESPITE_HOST_AFTER: Duration = Duration::from_secs(20);
const PROBE_EVERY: Duration = Duration::from_millis(500);

/// Finds that the work-items have come back to an earlier state, by Brent's search.
#[derive(Default)]
pub struct CycleFinder {
    rounds: u64,
    /// The state at the last round whose number was a power of two.
    landmark: Option<u64>,
}

impl CycleFinder {
    /// After a round in which no memory changed. Once it has said yes, it looks for the next cycle.
    pub fn repeats(&mut self, launches: &[RunningLaunch]) -> bool {
        let mut digest = Digest::default();
        for resident in launches.iter().flat_map(|launch| &launch.residents) {
            digest.write_u64(resident.runner.digest());
        }
        let repeats = self.landmark == Some(digest.finish());
        self.rounds = if repeats { 0 } else { self.rounds + 1 };
        if self.rounds.is_power_of_two() {
            self.landmark = Some(digest.finish());
        }
        repeats
    }
}

/// Looks at a standstill round by round. A new one is needed once anything changes.
pub struct HangDetector {
    since: Instant,
    cycle: CycleFinder,
    /// The host as it was when the confirming cycle began; `Some(None)` if it was exiting.
    suspicion: Option<Option<Sleepers>>,
    has_explained: bool,
    /// How long after `since` waits in lockstep are next probed.
    next_probe: Duration,
}

impl HangDetector {
    pub fn new() -> Self {
        Self {
            since: Instant::now(),
            cycle: CycleFinder::default(),
            suspicion: None,
            has_explained: false,
            next_probe: STOP_WAITING_AFTER,
        }
    }

    /// After a round in which no memory changed, and nothing could be started.
    pub fn step(&mut self, machine: &mut Machine, launches: &[RunningLaunch]) {
        if self.cycle.repeats(launches) {
            self.after_cycle(machine, launches);
        } else if self.cycle.rounds == STOP_WAITING_AT_ROUND {
            stop_waiting_for_pollers(launches);
        }
        if self.since.elapsed() > self.next_probe {
            self.ask_for_probes(machine, launches);
        }
    }

    fn ask_for_probes(&mut self, machine: &Machine, launches: &[RunningLaunch]) {
        let still_for = self.since.elapsed();
        self.next_probe = still_for + PROBE_EVERY;
        // A host thread that only sleeps for a while may be about to end the wait, and a probe would spoil that run.
        if still_for > PROBE_DESPITE_HOST_AFTER
            || machine.mailbox.is_host_exiting()
            || host_threads::sleepers().is_some()
        {
            let in_lockstep = launches.iter().filter(|launch| launch.state.dispatch.runs_in_lockstep);
            in_lockstep
                .flat_map(|launch| &launch.residents)
                .for_each(|resident| resident.state().wants_probe.set(true));
        }
    }

    fn after_cycle(&mut self, machine: &mut Machine, launches: &[RunningLaunch]) {
        let is_exiting = machine.mailbox.is_host_exiting();
        let stuck_host = if is_exiting { Some(None) } else { host_threads::sleepers().map(Some) };
        // The host may have submitted something just before it went to sleep.
        let is_confirmed = stuck_host.is_some() && stuck_host == self.suspicion && machine.mailbox.is_empty();
        if (is_confirmed || self.since.elapsed() > STOP_WAITING_AFTER) && stop_waiting_for_pollers(launches) {
            (self.suspicion, self.cycle) = Default::default();
        } else if is_confirmed {
            conclude(machine, launches);
        } else {
            if self.since.elapsed() > EXPLAIN_AFTER && !std::mem::replace(&mut self.has_explained, true) {
                let name = launches.first().map_or("", |launch| launch.state.dispatch.name());
                print_to_stderr(&format!(
                    "atomscope: note: `{name}` is not finished, and only the host can end its wait"
                ));
            }
            machine.recorder.polls = stuck_host.is_some().then(BTreeMap::new);
            self.suspicion = stuck_host;
            std::thread::sleep(PAUSE);
        }
    }
}

/// Returns whether that frees any lanes. Those in lockstep wait for ever, as on the chip.
fn stop_waiting_for_pollers(launches: &[RunningLaunch]) -> bool {
    let is_held = |launch: &&RunningLaunch| {
        !launch.state.dispatch.runs_in_lockstep
            && !launch.state.dispatch.has_stopped_waiting_for_pollers()
            && launch.residents.iter().any(|resident| resident.runner.holds_lanes_back())
    };
    launches.iter().filter(is_held).map(|launch| launch.state.dispatch.stop_waiting_for_pollers()).count() > 0
}
