//! The files that a cached build holds for.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::Key;
use crate::llvm::Llvm;
use crate::paths::{self, is_system_file};

/// Each file that mattered, or that would if it existed.
#[derive(Debug, Serialize, Deserialize)]
pub struct Inputs {
    files: Vec<Input>,
    /// It is no part of an entry's key, since a machine with no clang must find the entry too.
    clang: Option<Key>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Input {
    #[serde(with = "paths::as_bytes")]
    path: PathBuf,
    /// As it was judged then: only where the compiler is can its files be recognised.
    is_system: bool,
    /// `None` if there was no such file, as is the next.
    digest: Option<Key>,
    stamp: Option<Stamp>,
}

/// Any change to a file gives it another of these. The time is that of the inode, which no tool sets back.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    bytes: u64,
    changed: (i64, i64),
}

fn stamp(path: &Path) -> Option<Stamp> {
    let file = fs::metadata(path).ok()?;
    Some(Stamp { inode: file.ino(), bytes: file.size(), changed: (file.ctime(), file.ctime_nsec()) })
}

fn digest(path: &Path) -> Option<Key> {
    fs::read(path).ok().map(|bytes| Key::of(&bytes))
}

impl Inputs {
    /// The files as they are now. `None` if one has been saved since the build `started`, because its digest may
    /// then be newer than its code.
    pub fn of(paths: impl IntoIterator<Item = PathBuf>, started: SystemTime) -> Option<Self> {
        let input = |path: PathBuf| Input {
            is_system: is_system_file(&path),
            stamp: stamp(&path),
            digest: digest(&path),
            path,
        };
        let inputs: Vec<Input> = paths.into_iter().map(input).collect();
        let during = started..=SystemTime::now();
        let saved = |input: &Input| fs::metadata(&input.path).and_then(|file| file.modified());
        (!inputs.iter().any(|input| saved(input).is_ok_and(|time| during.contains(&time))))
            .then(|| Self { files: inputs, clang: Llvm::find().map(Llvm::key) })
    }

    /// Whether the build may be used. Where nothing can be compiled, the system's files do not count: the cache has
    /// come from another machine.
    pub fn are_current(&self) -> bool {
        let is_same = |input: &Input| digest(&input.path) == input.digest;
        // A build reads hundreds of system headers, too many to digest at each start.
        let is_untouched = |input: &Input| stamp(&input.path) == input.stamp;
        let (system, own): (Vec<&Input>, Vec<&Input>) = self.files.iter().partition(|input| input.is_system);
        own.into_iter().all(is_same)
            && Llvm::find().is_none_or(|llvm| {
                self.clang == Some(llvm.key())
                    && system.into_iter().all(|input| is_untouched(input) || is_same(input))
            })
    }
}
