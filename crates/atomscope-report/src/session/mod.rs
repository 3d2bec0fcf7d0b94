//! What a process tells the command that started it.
//!
//! The command names a session directory in [`SESSION_VARIABLE`]. Each process appends [`Record`]s to a
//! file of its own there as things happen, one JSON value a line, so a crash loses no finding. What is lost all
//! the same shows in the [`ledger`]. Both ends come from one build.
//! Without a session, findings, refusals and gaps go to standard error.

mod ledger;
mod races;
mod reader;
mod writer;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use atomscope_image::Language;
use serde::{Deserialize, Serialize};

pub use races::Races;
pub use reader::SessionReader;
pub use writer::join;

use crate::observation::StaleRead;
use crate::{Dialect, FloatSum, Gap, Library, Observation, Unseen};
use writer::write;

/// Names the session directory.
pub const SESSION_VARIABLE: &str = "ATOMSCOPE_SESSION";

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Ids are unique within one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Record {
    /// One with an id that was used before replaces that one, and keeps its count.
    Observed {
        id: ObservationId,
        observation: Box<Observation>,
    },
    Counted(Vec<Count>),
    Refusal(String),
    Incomplete(String),
    Stopped(String),
    Unseen(Unseen),
    Started {
        id: u64,
        kernel: String,
        dialect: Dialect,
        groups: u64,
        items: u64,
    },
    Progress {
        id: u64,
        groups_done: u64,
    },
    Finished {
        id: u64,
        accesses: u64,
        trials: u64,
    },
    /// A load that returned a stale value in a run whose effects were kept.
    Stale {
        dialect: Dialect,
        read: Box<StaleRead>,
    },
    /// The run that was kept gave a result that running one work-item after another does not.
    DependsOnTiming {
        kernel: String,
    },
    UnorderedSum(FloatSum),
    Explored(Exploration),
    Unchecked {
        kernel: String,
    },
    PastLaunchLimit,
    SystemDirectories(Vec<String>),
    /// How many more times each of [`crate::reviewed::REVIEWS`] has been met, by its position.
    Excused(Vec<(usize, u64)>),
    /// The reader's own, at the end: so many launches, copies and fills were submitted and never ended.
    Abandoned {
        commands: u64,
    },
}

/// What `--explore` did with launches that ran together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exploration {
    pub kernels: Vec<String>,
    pub schedules: u64,
    /// How many different results those schedules had.
    pub outcomes: u64,
    pub end: ExplorationEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ExplorationEnd {
    Finished,
    /// More schedules were left after so many.
    Bound {
        schedules: u64,
    },
    /// Some schedule went on for too long to be varied to its end.
    TooLong {
        most_choices: usize,
    },
    TooLarge {
        most_items: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObservationId(pub u64);

/// How many more times an observation has been seen.
pub type Count = (ObservationId, u64);

static HAS_REFUSED: AtomicBool = AtomicBool::new(false);
static PYTHON_PACKAGE: OnceLock<Dialect> = OnceLock::new();
static HOST_LANGUAGE: OnceLock<Language> = OnceLock::new();

/// The program calls this language's host API. The first that it calls gives [`host_dialect`].
pub fn note_host_language(language: Language) {
    HOST_LANGUAGE.get_or_init(|| language);
}

/// The program makes its copies and streams through this Python package. The first counts.
pub fn note_python_package(dialect: Dialect) {
    PYTHON_PACKAGE.get_or_init(|| dialect);
}

/// The words for a finding that involves no kernel, such as a race between two copies.
pub fn host_dialect() -> Dialect {
    let of_language = || Dialect::of(HOST_LANGUAGE.get().copied().unwrap_or(Language::Cuda), None);
    PYTHON_PACKAGE.get().copied().unwrap_or_else(of_language)
}

/// Records a fault when it is first seen. Until it is [counted](count), it stands as seen once. The detector's
/// races go through [`Races`].
pub fn observe(observation: Observation) -> ObservationId {
    let id = ObservationId(next_id());
    write(&Record::Observed { id, observation: Box::new(observation) });
    id
}

/// Adds to observations' counts. It costs a system call, so call it once a launch, not once an access.
pub fn count(counts: Vec<Count>) {
    if !counts.is_empty() {
        write(&Record::Counted(counts));
    }
}

/// The same for what the list of reviews excuses.
pub fn excused(counts: Vec<(usize, u64)>) {
    if !counts.is_empty() {
        write(&Record::Excused(counts));
    }
}

/// Those of a program that has been loaded. The command needs them too, for the host's frames.
pub fn system_directories(directories: &[String]) {
    if Library::add_system_directories(directories) {
        write(&Record::SystemDirectories(directories.into()));
    }
}

pub fn stale_read(dialect: Dialect, read: StaleRead) {
    write(&Record::Stale { dialect, read: Box::new(read) });
}

pub fn depends_on_timing(kernel: &str) {
    write(&Record::DependsOnTiming { kernel: kernel.into() });
}

pub fn unordered_sum(sum: FloatSum) {
    write(&Record::UnorderedSum(sum));
}

pub fn explored(exploration: Exploration) {
    write(&Record::Explored(exploration));
}

/// The program asked for something that we lack, and got an error. The command exits with 125.
pub fn refusal(message: impl Into<String>) {
    HAS_REFUSED.store(true, Ordering::Relaxed);
    write(&Record::Refusal(message.into()));
}

/// Whether this process has had a [`refusal`].
pub fn has_refused() -> bool {
    HAS_REFUSED.load(Ordering::Relaxed)
}

/// A launch, copy or fill has been submitted to a checked device. The check is incomplete until it has
/// [ended](command_ended), however its process ends.
pub fn command_submitted() {
    writer::counters().map(|counters| counters.pending_commands.fetch_add(1, Ordering::SeqCst));
}

pub fn command_ended() {
    writer::counters().map(|counters| counters.pending_commands.fetch_sub(1, Ordering::SeqCst));
}

/// Something went unchecked. The summary says so, and the command does not exit with 0.
pub fn incomplete(gap: Gap) {
    write(&Record::Incomplete(gap.to_string()));
}

/// The summary names it among what was not checked.
pub fn unseen(what: Unseen) {
    static SAID: Mutex<BTreeSet<Unseen>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(what) {
        write(&Record::Unseen(what));
    }
}

/// Checking cannot go on, as past the memory limit. The command exits with 125 unless it found errors.
pub fn stopped(gap: Gap) {
    write(&Record::Stopped(gap.to_string()));
}

/// Under `check`, a launch ran unchecked because the user chose other kernels.
pub fn unchecked(kernel: &str) {
    write(&Record::Unchecked { kernel: kernel.into() });
}

/// The same, because its kernel has had as many launches checked as the user chose.
pub fn past_launch_limit() {
    write(&Record::PastLaunchLimit);
}

/// A checked launch. One that is dropped before [`Launch::finish`] is reported as not finished.
#[derive(Debug)]
pub struct Launch {
    id: u64,
    last_progress: Instant,
}

impl Launch {
    pub fn start(kernel: &str, dialect: Dialect, groups: u64, items: u64) -> Self {
        let id = next_id();
        write(&Record::Started { id, kernel: kernel.into(), dialect, groups, items });
        Self { id, last_progress: Instant::now() }
    }

    /// Cheap enough to call after every group.
    pub fn progress(&mut self, groups_done: u64) {
        if self.last_progress.elapsed() >= PROGRESS_INTERVAL {
            self.last_progress = Instant::now();
            write(&Record::Progress { id: self.id, groups_done });
        }
    }

    /// `accesses` counts the loads, stores and atomics that were checked, and `trials` the runs of the launch
    /// under other schedules.
    pub fn finish(self, accesses: u64, trials: u64) {
        write(&Record::Finished { id: self.id, accesses, trials });
    }
}

fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
