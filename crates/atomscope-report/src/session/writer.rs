//! A process's end of a session.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::SystemTime;

use super::{Record, SESSION_VARIABLE};
use crate::Finding;

pub fn write(record: &Record) {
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
        Record::Observed { observation, .. } => {
            let Finding { kind, severity, kernel, message, help, sites, .. } = observation.finding();
            let sites: String =
                sites.iter().map(|site| format!("\n  {}: {}", site.place, site.label)).collect();
            Some(format!("{}[{kind}] in {kernel}: {message}{sites}\n  help: {help}", severity.name()))
        }
        Record::Refusal(message) | Record::Stopped(message) => Some(format!("error: {message}")),
        Record::Incomplete(message) => Some(format!("warning: {message}")),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::SessionReader;

    fn drain(reader: &mut SessionReader) -> Vec<(usize, Record)> {
        let mut records = Vec::new();
        reader.read(|process, record| records.push((process, record))).unwrap();
        records
    }

    #[test]
    fn records_arrive_once_and_only_when_whole() {
        let directory = tempfile::tempdir().unwrap();
        let mut reader = SessionReader::new(directory.path());
        let skipped = Record::Unchecked { kernel: "k".into() };
        let (mut first, mut second) = (Writer(None), Writer(None));
        first.append(directory.path(), &skipped).unwrap();
        second.append(directory.path(), &Record::Incomplete("full".into())).unwrap();
        let (_, file) = first.0.as_mut().unwrap();
        file.write_all(br#"{"refusal":"#).unwrap();
        assert_eq!(drain(&mut reader), [(0, skipped), (1, Record::Incomplete("full".into()))]);

        file.write_all(b"\"no\"}\n").unwrap();
        assert_eq!(drain(&mut reader), [(0, Record::Refusal("no".into()))]);
        assert_eq!(drain(&mut reader), []);
    }
}
