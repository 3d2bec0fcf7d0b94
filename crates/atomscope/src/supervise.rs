//! Runs the program once, and collects what its processes report.

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use atomscope_image::environment;
use atomscope_report::session::SessionReader;
use atomscope_report::{Collector, Gap};

use crate::child::Ended;
use crate::failure::{Context, Failure, Result};
use crate::orphans::Orphans;
use crate::progress::ProgressLine;
use crate::{child, compile};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long a process that outlives the program may go without reporting anything. It may be a server that never
/// ends.
const ORPHAN_PATIENCE: Duration = Duration::from_secs(5);

/// `round` is the number of the schedule, and how many there are.
pub fn supervise(
    command: &mut Command,
    session: &Path,
    collector: &mut Collector,
    round: (u64, u64),
    is_checked: bool,
) -> Result<Ended> {
    let mut reader = SessionReader::begin(session).or_cannot("write to the temporary directory")?;
    let _published =
        publish_environment(command).or_cannot("offer the settings to the program's children")?;
    let orphans = is_checked.then(Orphans::adopt).transpose().or_cannot("follow the program's children")?;
    let (running, ended) = mpsc::channel::<()>();
    let status = std::thread::scope(|scope| {
        let (reader, collector) = (&mut reader, &mut *collector);
        scope.spawn(move || {
            let mut progress = ProgressLine::on_terminal();
            while ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                // The last read, below, reports a lasting failure.
                let _ = reader.read(|process, record| collector.take(process, record));
                if let Some(progress) = &mut progress {
                    progress.update(collector, round);
                }
            }
        });
        let status = child::run(command);
        drop(running);
        status
    });
    if let Some(orphans) = orphans {
        wait_for(&orphans, &mut reader, collector);
    }
    reader
        .finish(|process, record| collector.take(process, record))
        .or_cannot("read the program's findings")?;
    status.map_err(|error| cannot_start(command.get_program().as_ref(), &error))
}

pub fn publish_environment(command: &Command) -> io::Result<std::fs::File> {
    // SAFETY: this request takes a string. The executable may have been installed under another name.
    unsafe { libc::prctl(libc::PR_SET_NAME, environment::COMMAND_NAME.as_ptr()) };
    environment::publish(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
}

fn wait_for(orphans: &Orphans, reader: &mut SessionReader, collector: &mut Collector) {
    let mut last_heard = Instant::now();
    while let Some(name) = orphans.any_running() {
        if reader.read(|process, record| collector.take(process, record)).unwrap_or(false) {
            last_heard = Instant::now();
        }
        if last_heard.elapsed() > ORPHAN_PATIENCE || child::interruption().is_some() {
            return collector.cut_short(Gap::Outlived { name: &name }.to_string());
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

fn cannot_start(program: &Path, error: &io::Error) -> Failure {
    let name = program.display();
    let advice = match program.is_file() {
        true if compile::is_source(program) => "; a source goes before `--`".into(),
        true if program.parent() == Some("".as_ref()) => format!("; the one in this directory is ./{name}"),
        _ => String::new(),
    };
    Failure::CouldNot(format!("cannot start {name}: {error}{advice}"))
}
