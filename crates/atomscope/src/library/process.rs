//! Runs a job in the launcher's process.

use std::fs::{self, File};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use atomscope_image::launcher::{self, Ending, Job};
use atomscope_image::{CodeKind, protocol};
use atomscope_report::session::{Record, SESSION_VARIABLE, SessionReader};
use atomscope_runtime::Settings;
use tempfile::TempDir;

use super::{Error, Program, Result};
use crate::child::describe_signal;
use crate::failure::Context;

const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// A job and its inputs, in files, ready to run any number of times.
pub struct Prepared<'a> {
    program: &'a Program,
    kind: CodeKind,
    scratch: TempDir,
}

/// What one process left behind.
pub struct Run {
    pub ending: Result<()>,
    pub printed: String,
    pub records: Vec<Record>,
}

impl<'a> Prepared<'a> {
    /// `contents` has the bytes of each of the job's buffers.
    pub fn new<'b>(
        program: &'a Program,
        kind: CodeKind,
        job: &Job,
        contents: impl Iterator<Item = &'b [u8]>,
    ) -> Result<Self> {
        let write = || {
            let scratch = tempfile::Builder::new().prefix("atomscope-").tempdir()?;
            protocol::send(File::create(scratch.path().join(launcher::JOB))?, job)?;
            for (buffer, bytes) in job.buffers.iter().zip(contents) {
                fs::write(buffer.before(scratch.path()), bytes)?;
            }
            io::Result::Ok(scratch)
        };
        Ok(Self { program, kind, scratch: write().or_cannot("write a launch's temporary files")? })
    }

    pub fn directory(&self) -> &Path {
        self.scratch.path()
    }

    pub fn run(&self, seed: u64, timeout: Option<Duration>) -> Result<Run> {
        Ok(self.try_run(seed, timeout).or_cannot("run the launch's process")?)
    }

    fn try_run(&self, seed: u64, timeout: Option<Duration>) -> io::Result<Run> {
        let path = |name| self.directory().join(name);
        let session = tempfile::tempdir_in(self.directory())?;
        let reader = SessionReader::begin(session.path())?;
        File::create(path(launcher::ENDING))?;
        let mut child = Command::new(self.program.launcher.path())
            .arg(self.directory())
            .envs(self.program.installation.toolchain.variables())
            .env(SESSION_VARIABLE, session.path())
            .env(Settings::BACKEND, if self.kind == CodeKind::Ptx { "nvidia" } else { "cpu" })
            .env(Settings::CHECK, if matches!(self.kind, CodeKind::Checked(_)) { "1" } else { "0" })
            .env(Settings::SEED, seed.to_string())
            .env(Settings::KERNEL, "")
            .stdin(Stdio::null())
            .stdout(File::create(path("stdout"))?)
            .stderr(File::create(path("stderr"))?)
            .spawn()?;
        let status = wait(&mut child, timeout)?;

        let text = |name| fs::read(path(name)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let mut records = Vec::new();
        reader.finish(|_, record| records.push(record))?;
        let ending = match status {
            Some(status) => {
                let ending = File::open(path(launcher::ENDING)).and_then(protocol::receive).ok();
                judge(status, ending, &records, &text("stderr")?)
            }
            None => Err(Error::TimedOut(timeout.unwrap_or_default())),
        };
        Ok(Run { ending, printed: text("stdout")?, records })
    }
}

/// `None` if it had to be killed.
fn wait(child: &mut Child, timeout: Option<Duration>) -> io::Result<Option<ExitStatus>> {
    let Some(timeout) = timeout else { return child.wait().map(Some) };
    let started = Instant::now();
    while started.elapsed() < timeout {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    child.kill()?;
    child.wait().and(Ok(None))
}

fn judge(status: ExitStatus, ending: Option<Ending>, records: &[Record], said: &str) -> Result<()> {
    let refusal = records.iter().find_map(|record| match record {
        Record::Refusal(why) | Record::Stopped(why) => Some(why.clone()),
        _ => None,
    });
    let with_log = |message: String| format!("{message}\n{said}").trim_end().to_owned();
    Err(match (refusal, ending, status.signal()) {
        (Some(why), ..) | (_, Some(Ending::Refused(why)), _) => Error::Unsupported(why),
        (_, Some(Ending::Invalid(why)), _) => Error::Usage(why),
        (_, Some(Ending::Failed(why)), _) => Error::Kernel(with_log(why)),
        (_, _, Some(signal)) => {
            Error::Kernel(with_log(format!("the launch was ended by {}", describe_signal(signal))))
        }
        (_, Some(Ending::Finished), _) => return Ok(()),
        (_, None, _) => {
            Error::Unsupported(with_log(format!("the launch's process gave no result ({status})")))
        }
    })
}
