//! Decides that nothing will ever move again.
//!
//! A hang is proved, never timed: with no group or command left to start, the work-items come back
//! to a state that they were in before, no memory has changed since, and the host cannot act. A loop
//! that counts its tries never repeats a state, so it is never called a hang.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use atomscope_image::abi::Wait;

use super::barriers::tally;
use super::host::{self, Sleepers};
use super::launch::Running;
use super::machine::Machine;
use crate::Error;
use crate::cpu::complain;
use crate::group::Digest;
use crate::report::{self, Finding, Kind};

/// While only the host can help, the executor sleeps this long between looks.
const PAUSE: Duration = Duration::from_micros(500);
/// How long unmasked wave calls wait for lanes that poll, unless the host certainly cannot help.
const LOSE_PATIENCE_AFTER: Duration = Duration::from_secs(2);
const EXPLAIN_AFTER: Duration = Duration::from_secs(10);
/// The same, in rounds, if the lanes that poll never repeat a state.
const LOSE_PATIENCE_AT_ROUND: u64 = 1 << 14;
const MOST_SITES: usize = 6;

/// Looks at a standstill round by round. A new one is needed once anything changes.
pub struct Detector {
    since: Instant,
    rounds: u64,
    /// Brent's search: the state at the last round whose number was a power of two.
    landmark: Option<u64>,
    /// The host as it was when the confirming cycle began; `Some(None)` if it was exiting.
    suspicion: Option<Option<Sleepers>>,
    has_explained: bool,
}

impl Detector {
    pub fn new() -> Self {
        Self { since: Instant::now(), rounds: 0, landmark: None, suspicion: None, has_explained: false }
    }

    /// After a round in which no memory changed, and nothing could be started.
    pub fn step(&mut self, machine: &mut Machine, launches: &[Running]) {
        let mut digest = Digest::default();
        for resident in launches.iter().flat_map(|launch| &launch.residents) {
            digest.write_u64(resident.runner.digest());
        }
        self.rounds += 1;
        let repeats = self.landmark == Some(digest.finish());
        if self.rounds.is_power_of_two() || repeats {
            self.landmark = Some(digest.finish());
        }
        if repeats {
            self.after_cycle(machine, launches);
        } else if self.rounds == LOSE_PATIENCE_AT_ROUND {
            lose_patience(launches);
        }
    }

    fn after_cycle(&mut self, machine: &mut Machine, launches: &[Running]) {
        self.rounds = 0;
        let is_exiting = machine.engine.is_exiting.load(Relaxed);
        let stuck_host = if is_exiting { Some(None) } else { host::sleepers().map(Some) };
        // The host may have submitted something just before it went to sleep.
        let is_confirmed = stuck_host.is_some() && stuck_host == self.suspicion && !machine.engine.has_mail();
        if (is_confirmed || self.since.elapsed() > LOSE_PATIENCE_AFTER) && lose_patience(launches) {
            (self.suspicion, self.landmark) = (None, None);
        } else if is_confirmed {
            conclude(machine, launches);
        } else {
            if self.since.elapsed() > EXPLAIN_AFTER && !std::mem::replace(&mut self.has_explained, true) {
                let name = launches.first().map_or("", |launch| launch.plan.dispatch.name());
                complain(&format!(
                    "atomscope: note: `{name}` is not finished, and only the host can end its wait"
                ));
            }
            machine.watched = stuck_host.is_some().then(BTreeMap::new);
            self.suspicion = stuck_host;
            std::thread::sleep(PAUSE);
        }
    }
}

/// Returns whether that frees any lanes.
fn lose_patience(launches: &[Running]) -> bool {
    let is_held = |launch: &&Running| {
        !launch.plan.dispatch.is_impatient()
            && launch.residents.iter().any(|resident| resident.runner.holds_lanes_back())
    };
    launches.iter().filter(is_held).map(|launch| launch.plan.dispatch.lose_patience()).count() > 0
}

fn conclude(machine: &mut Machine, launches: &[Running]) {
    // Groups that cannot start might have ended the wait.
    if let Some(launch) = launches.iter().find(|launch| launch.has_unstarted_groups()) {
        return launch.plan.dispatch.refuse(launch.plan.dispatch.residency_error());
    }
    let reads = machine.watched.take().unwrap_or_default();
    let (mut waits, mut stuck) = (BTreeMap::new(), 0);
    for resident in launches.iter().flat_map(|launch| &launch.residents) {
        stuck += resident.runner.waiting_items().count();
        // A loop is named by what it reads, if it reads anything.
        let is_named = |wait| reads.is_empty() || matches!(wait, Wait::Barrier | Wait::Wave);
        let live = resident.live();
        for (site, (item, count)) in
            tally(live, resident.runner.waiting_items().filter(|item| is_named(item.wait)))
        {
            waits.entry(site).or_insert_with(|| (live.plan.work_item(live.position, item), 0)).1 += count;
        }
    }
    let (why, help) = match reads.is_empty() {
        true => ("in a loop that nothing can end", "check the loop's exit condition"),
        false => (
            "on memory that nothing is left to change",
            "check the loop's exit condition (NaN never equals itself), and that whoever should write the value gets there",
        ),
    };
    let waits =
        waits.into_iter().map(|(site, (item, count))| (site, (item, format!("{count} waiting here, first"))));
    let site = |(site, (item, label))| machine.sites.for_report(site, label, Some(item));
    let sites = reads.into_iter().chain(waits).take(MOST_SITES).map(site).collect();
    let who = if stuck == 1 { "1 work-item waits".into() } else { format!("{stuck} work-items wait") };
    let kernel = launches.first().map_or("", |launch| launch.plan.dispatch.name());
    report::finding(Finding {
        sites,
        ..Finding::new(Kind::Hang, kernel, format!("{who} for ever {why}"), help)
    });
    for launch in launches {
        launch.plan.dispatch.fail(Error::LaunchFailed(format!("`{}` hangs", launch.plan.dispatch.name())));
    }
}
