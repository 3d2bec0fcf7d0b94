//! The session files: one JSON record a line. Both ends come from one build.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::Finding;

/// Names the session directory.
pub const SESSION_VARIABLE: &str = "ATOMSCOPE_SESSION";

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Ids are unique within one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Record {
    Finding { id: u64, finding: Box<Finding> },
    Recount { id: u64, count: u64 },
    Refusal(String),
    Limit(String),
    Stopped(String),
    Started { id: u64, kernel: String, groups: u64, items: u64 },
    Progress { id: u64, groups_done: u64 },
    Finished { id: u64, accesses: u64 },
    Unchecked { kernel: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FindingId(u64);

/// Records a finding when it is first seen.
pub fn finding(finding: Finding) -> FindingId {
    let id = next_id();
    write(&Record::Finding { id, finding: Box::new(finding) });
    FindingId(id)
}

/// Replaces a finding, when more has been learnt about it.
pub fn revise(FindingId(id): FindingId, finding: Finding) {
    write(&Record::Finding { id, finding: Box::new(finding) });
}

/// Replaces a finding's count. It costs a system call, so call it once a launch, not once an access.
pub fn recount(FindingId(id): FindingId, count: u64) {
    write(&Record::Recount { id, count });
}

/// The program asked for something that we lack, and got an error. The command exits with 125.
pub fn refusal(message: impl Into<String>) {
    write(&Record::Refusal(message.into()));
}

/// A bound was reached, and something went unchecked. The summary says so.
pub fn limit(message: impl Into<String>) {
    write(&Record::Limit(message.into()));
}

/// Checking cannot go on, as past the memory limit. The command exits with 125 unless it found errors.
pub fn stopped(message: impl Into<String>) {
    write(&Record::Stopped(message.into()));
}

/// Under `check`, a launch ran unchecked because the user chose other kernels.
pub fn unchecked(kernel: &str) {
    write(&Record::Unchecked { kernel: kernel.into() });
}

/// A checked launch. One that is dropped before [`Launch::finish`] is reported as not finished.
#[derive(Debug)]
pub struct Launch {
    id: u64,
    last_progress: Instant,
}

impl Launch {
    pub fn start(kernel: &str, groups: u64, items: u64) -> Self {
        let id = next_id();
        write(&Record::Started { id, kernel: kernel.into(), groups, items });
        Self { id, last_progress: Instant::now() }
    }

    /// Cheap enough to call after every group.
    pub fn progress(&mut self, groups_done: u64) {
        if self.last_progress.elapsed() >= PROGRESS_INTERVAL {
            self.last_progress = Instant::now();
            write(&Record::Progress { id: self.id, groups_done });
        }
    }

    /// `accesses` counts the loads, stores and atomics that were checked.
    pub fn finish(self, accesses: u64) {
        write(&Record::Finished { id: self.id, accesses });
    }
}

fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn write(record: &Record) {
    static DIRECTORY: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| std::env::var_os(SESSION_VARIABLE).map(PathBuf::from));
    static WRITER: Mutex<Writer> = Mutex::new(Writer(None));

    let mut writer = WRITER.lock().unwrap_or_else(PoisonError::into_inner);
    let written = DIRECTORY.as_ref().is_some_and(|directory| writer.append(directory, record).is_ok());
    if let (false, Some(text)) = (written, plain_text(record)) {
        // There is nowhere left to report a failure to.
        let _ = writeln!(io::stderr(), "atomscope: {text}");
    }
}

fn plain_text(record: &Record) -> Option<String> {
    match record {
        Record::Finding { finding, .. } => {
            let Finding { kind, severity, kernel, message, help, sites, .. } = &**finding;
            let sites: String =
                sites.iter().map(|site| format!("\n  {}: {}", site.place, site.label)).collect();
            Some(format!("{}[{kind}] in {kernel}: {message}{sites}\n  help: {help}", severity.name()))
        }
        Record::Refusal(message) | Record::Stopped(message) => Some(format!("error: {message}")),
        Record::Limit(message) => Some(format!("warning: {message}")),
        _ => None,
    }
}

/// The open file, and the process that opened it: a forked child starts its own.
struct Writer(Option<(u32, File)>);

impl Writer {
    fn append(&mut self, directory: &Path, record: &Record) -> io::Result<()> {
        let process = std::process::id();
        let (_, file) = match self.0.take().filter(|(owner, _)| *owner == process) {
            Some(open) => self.0.insert(open),
            None => {
                // The time sorts files by age, and tells apart processes that had one id.
                let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
                let path = directory.join(format!("{now:020}-{process}.jsonl"));
                self.0.insert((process, File::options().append(true).create_new(true).open(path)?))
            }
        };
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        file.write_all(&line)
    }
}

/// Follows a session's files while they grow.
#[derive(Debug)]
pub struct SessionReader {
    directory: PathBuf,
    /// Each file's process number, and how much of it has been read.
    files: BTreeMap<PathBuf, (usize, u64)>,
}

impl SessionReader {
    pub fn new(directory: &Path) -> Self {
        Self { directory: directory.into(), files: BTreeMap::new() }
    }

    /// Hands over each record that is new and whole, with a number for its process.
    pub fn read(&mut self, mut take: impl FnMut(usize, Record)) -> io::Result<()> {
        let mut entries = fs::read_dir(&self.directory)?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let next = self.files.len();
            let (process, position) = self.files.entry(entry.path()).or_insert((next, 0));
            let length = entry.metadata()?.len();
            if length == *position {
                continue;
            }
            let mut file = BufReader::new(File::open(entry.path())?);
            file.seek(SeekFrom::Start(*position))?;
            let mut line = Vec::new();
            while *position < length && file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
                *position += line.len() as u64;
                let unreadable =
                    |error| Record::Stopped(format!("a process left an unreadable record: {error}"));
                take(*process, serde_json::from_slice(&line).unwrap_or_else(unreadable));
                line.clear();
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Kind;

    fn drain(reader: &mut SessionReader) -> Vec<(usize, Record)> {
        let mut records = Vec::new();
        reader.read(|process, record| records.push((process, record))).unwrap();
        records
    }

    #[test]
    fn records_arrive_once_and_only_when_whole() {
        let directory = tempfile::tempdir().unwrap();
        let mut reader = SessionReader::new(directory.path());
        let race =
            Record::Finding { id: 0, finding: Finding::new(Kind::DataRace, "k", "race", "fix").into() };
        let (mut first, mut second) = (Writer(None), Writer(None));
        first.append(directory.path(), &race).unwrap();
        second.append(directory.path(), &Record::Limit("full".into())).unwrap();
        let (_, file) = first.0.as_mut().unwrap();
        file.write_all(br#"{"refusal":"#).unwrap();
        assert_eq!(drain(&mut reader), [(0, race), (1, Record::Limit("full".into()))]);

        file.write_all(b"\"no\"}\n").unwrap();
        assert_eq!(drain(&mut reader), [(0, Record::Refusal("no".into()))]);
        assert_eq!(drain(&mut reader), []);
    }
}
