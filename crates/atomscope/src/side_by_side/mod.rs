//! Makes several runs of a check at once, with the results that they would have one after another.
//!
//! What one run did says nothing of the next, which has another seed. So each run that shares the machine is
//! watched by a [`guard`], and is ended *before* it touches anything outside itself. Its output and its findings
//! are held back. It can therefore be thrown away at any time, and be made again alone, with no guard. That is
//! the answer to every doubt and every failure here.

mod attempt;
mod guard;
mod memory;
mod output;
mod seccomp;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use atomscope_report::session::{Record, SESSION_VARIABLE};
use atomscope_runtime::Settings;
use rustix::event::{Timespec, poll};

use crate::child::{self, Ended};
use crate::progress::ProgressLine;
use crate::supervise::publish_environment;
use attempt::{Attempt, State};
use guard::Guard;
use output::Held;

const POLL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// Nobody sees a held run's output, so one that may hang is given up: after this, and so many times the first
/// run's time.
const PATIENCE: (Duration, u32) = (Duration::from_secs(30), 4);
/// How long a run has to end after an interrupt.
const GRACE: Duration = Duration::from_secs(5);

/// A run that ended without having touched anything.
pub struct Finished {
    pub status: ExitStatus,
    /// Each with its process's number.
    pub records: Vec<(usize, Record)>,
    pub output: Held,
}

/// Decides how many runs go together, and which of them count.
pub struct SideBySide {
    threads: usize,
    memory_limit_bytes: u64,
    cache: PathBuf,
    /// The first run, which goes alone, and shows what a run needs.
    first: Option<Ended>,
    /// How the runs that went alone have exited.
    known_statuses: Vec<ExitStatus>,
    is_ruled_out: bool,
}

impl SideBySide {
    pub fn new(threads: usize, memory_limit_bytes: u64, cache: &Path) -> Self {
        let (first, known_statuses) = (None, Vec::new());
        Self { threads, memory_limit_bytes, cache: cache.into(), first, known_statuses, is_ruled_out: false }
    }

    pub fn note_run_alone(&mut self, ended: Ended) {
        self.first.get_or_insert(ended);
        match ended.status.code() {
            Some(_) => self.known_statuses.push(ended.status),
            // It may well happen again, and a run that a signal ends never counts.
            None => self.is_ruled_out = true,
        }
    }

    /// The most runs that may go together now. Each gets as many threads as the first kept busy, so that it takes
    /// about as long as it would alone.
    pub fn width(&self) -> usize {
        let Some(first) = self.first.filter(|_| !self.is_ruled_out) else { return 1 };
        let busy_threads = first.cpu_time.div_duration_f64(first.time).round().max(1.0) as usize;
        (self.threads / busy_threads).min((self.memory_budget() / first.peak_bytes.max(1)) as usize).max(1)
    }

    fn memory_budget(&self) -> u64 {
        self.memory_limit_bytes.min(memory::available_bytes() / 2)
    }

    /// Takes each run's command and empty session directory, and the command as it is before a run's own variables
    /// are set. Returns the runs that count, which are the first so many. The next must go alone.
    pub fn run(&mut self, runs: Vec<(Command, PathBuf)>, common: Command) -> Vec<Finished> {
        let wanted = runs.len();
        let mut finished = self.try_run(runs, common).unwrap_or_default();
        self.is_ruled_out |= finished.len() < wanted;
        // A failure may come from the guard or from sharing the machine, unless the program also fails so alone.
        let counts = |run: &&Finished| {
            let is_refusal = |record: &Record| matches!(record, Record::Refusal(_) | Record::Stopped(_));
            (run.status.success() || self.known_statuses.contains(&run.status))
                && !run.records.iter().any(|(_, record)| is_refusal(record))
        };
        match child::interruption() {
            Some(_) => finished.truncate(1),
            None => finished.truncate(finished.iter().take_while(counts).count()),
        }
        finished
    }

    /// Returns the runs before the first that had to be given up.
    fn try_run(&self, runs: Vec<(Command, PathBuf)>, mut common: Command) -> io::Result<Vec<Finished>> {
        // A process that has lost its variables cannot tell which run it belongs to. With these it is refused, or
        // stopped by the guard, instead of running unchecked or under another seed.
        common.env(SESSION_VARIABLE, "/dev/null").env(Settings::SEED, "unknown");
        let _published = publish_environment(&common)?;
        let guard = Guard::new(&self.cache)?;
        let threads = (self.threads / runs.len()).to_string();
        let memory_budget = self.memory_budget();
        let mut attempts = Vec::new();
        for (mut command, session) in runs {
            command.env(Settings::THREADS, &threads);
            attempts.push(Attempt::start(command, &session, &guard)?);
        }
        self.watch(&mut attempts, memory_budget)?;
        attempts.into_iter().map(Attempt::finish).collect()
    }

    /// Until all have ended. Dropping an attempt kills it, and those after one that is given up go with it: it may
    /// be about to write what they have read.
    fn watch(&self, attempts: &mut Vec<Attempt>, memory_budget: u64) -> io::Result<()> {
        let mut progress = ProgressLine::on_terminal();
        let mut last_look = Instant::now();
        let mut deadline =
            last_look + PATIENCE.0 + self.first.map_or(Duration::ZERO, |it| it.time) * PATIENCE.1;
        let mut is_interrupted = false;
        while let Some(oldest) = attempts.iter().position(|attempt| attempt.state == State::Running) {
            let mut sources: Vec<_> = attempts.iter().flat_map(Attempt::sources).collect();
            match poll(&mut sources, Some(&POLL_INTERVAL)) {
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            if let Some(given_up) = attempts.iter_mut().position(|attempt| attempt.serve() == State::GivenUp)
            {
                attempts.truncate(given_up);
            }
            if let Some(signal) = child::interruption().filter(|_| !is_interrupted) {
                // One after another, only the first would have begun.
                attempts.truncate(1);
                attempts.iter().for_each(|attempt| attempt.signal(signal));
                (is_interrupted, deadline) = (true, Instant::now() + GRACE);
            }
            if last_look.elapsed() < LOOK_INTERVAL {
                continue;
            }
            last_look = Instant::now();
            let groups: Vec<_> = attempts.iter().map(Attempt::group).collect();
            if last_look > deadline && is_interrupted {
                attempts.iter().for_each(|attempt| attempt.signal(libc::SIGKILL));
            } else if last_look > deadline || memory::resident_bytes(&groups) > memory_budget {
                attempts.truncate(oldest);
            }
            progress.iter_mut().for_each(|line| line.update_side_by_side(oldest, groups.len()));
        }
        Ok(())
    }
}
