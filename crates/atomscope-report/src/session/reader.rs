//! The command's end of a session.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::Record;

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
