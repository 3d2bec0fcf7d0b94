//! The runs of one program, whose output and findings come in order whether or not they went side by side.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use atomscope_report::Collector;
use atomscope_report::session::SESSION_VARIABLE;
use atomscope_runtime::Settings;

use crate::child;
use crate::failure::{Context, Result};
use crate::side_by_side::{Finished, SideBySide};
use crate::supervise::supervise;

/// What sets a run apart from the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Plan {
    pub seed: u64,
    /// The one that it keeps, under `--explore`.
    pub outcome: Option<u64>,
    /// The number of the schedule, and how many there are.
    pub round: (u64, u64),
}

pub struct Runs<'a> {
    command: &'a dyn Fn() -> Command,
    is_checked: bool,
    scratch: &'a Path,
    input: Option<(File, u64)>,
    sessions: u64,
    side_by_side: SideBySide,
    /// The next runs, if they have been tried side by side. One that is not finished must go alone.
    ahead: VecDeque<(Plan, Option<Finished>)>,
    /// The first status that is not 0.
    pub first_failure: u8,
}

impl<'a> Runs<'a> {
    pub fn new(
        command: &'a dyn Fn() -> Command,
        is_checked: bool,
        scratch: &'a Path,
        side_by_side: SideBySide,
    ) -> Self {
        let (input, ahead) = (seekable_input(), VecDeque::new());
        Self { command, is_checked, scratch, input, sessions: 0, side_by_side, ahead, first_failure: 0 }
    }

    /// Gives the collector the first of these runs. The others are those that are expected to follow it.
    pub fn next(&mut self, collector: &mut Collector, plans: impl Iterator<Item = Plan>) -> Result<()> {
        let mut plans = plans.peekable();
        let Some(&plan) = plans.peek() else { return Ok(()) };
        if let Some((file, start)) = self.input.as_mut().filter(|_| self.sessions > 0) {
            file.seek(SeekFrom::Start(*start)).or_cannot("rewind standard input")?;
        }
        if self.ahead.front().is_none_or(|(next, _)| *next != plan) {
            self.ahead = self.run_ahead(plans.take(self.side_by_side.width()).collect())?;
        }
        collector.start_run(plan.seed);
        let finished = self.ahead.pop_front().and_then(|(_, finished)| finished);
        let status = match finished.and_then(|finished| hand_over(finished, collector)) {
            Some(status) => status,
            None => self.run_alone(plan, collector)?,
        };
        if self.first_failure == 0 {
            self.first_failure = child::exit_code(status);
        }
        if !status.success() {
            collector.program_failed();
        }
        if let Some(signal) = status.signal() {
            collector.cut_short(format!("the program was ended by {}", child::describe_signal(signal)));
        } else if child::interruption().is_some() {
            collector.cut_short("the program was interrupted".into());
        }
        Ok(())
    }

    fn run_ahead(&mut self, plans: Vec<Plan>) -> Result<VecDeque<(Plan, Option<Finished>)>> {
        if plans.len() < 2 {
            return Ok(VecDeque::new());
        }
        let runs = plans.iter().map(|plan| self.prepare(*plan)).collect::<Result<_>>()?;
        let finished = self.side_by_side.run(runs, (self.command)());
        Ok(plans.into_iter().zip(finished.into_iter().map(Some).chain([None])).collect())
    }

    fn run_alone(&mut self, plan: Plan, collector: &mut Collector) -> Result<ExitStatus> {
        // It may change what they have read.
        self.ahead.clear();
        let (mut command, session) = self.prepare(plan)?;
        let ended = supervise(&mut command, &session, collector, plan.round, self.is_checked)?;
        self.side_by_side.note_run_alone(ended);
        Ok(ended.status)
    }

    /// A run's command, and its new session directory.
    fn prepare(&mut self, plan: Plan) -> Result<(Command, PathBuf)> {
        let session = self.scratch.join(self.sessions.to_string());
        self.sessions += 1;
        fs::create_dir(&session).or_cannot("make a temporary directory")?;
        let mut command = (self.command)();
        command
            .env(SESSION_VARIABLE, &session)
            .env(Settings::SEED, plan.seed.to_string())
            .env(Settings::EXPLORE, plan.outcome.map_or(String::new(), |outcome| outcome.to_string()));
        Ok((command, session))
    }
}

/// `None` if the output cannot be written, as to a closed pipe. The program must then meet that failure itself.
fn hand_over(
    Finished { status, records, output }: Finished,
    collector: &mut Collector,
) -> Option<ExitStatus> {
    output.print().ok()?;
    records.into_iter().for_each(|(process, record)| collector.take(process, record));
    Some(status)
}

/// Standard input and its position, if it is a file that each schedule can read again.
fn seekable_input() -> Option<(File, u64)> {
    let mut file = File::from(io::stdin().as_fd().try_clone_to_owned().ok()?);
    file.stream_position().ok().map(|start| (file, start))
}
