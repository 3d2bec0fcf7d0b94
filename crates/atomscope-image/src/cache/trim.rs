//! Keeps the cache within its limit, by evicting what was used least recently.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::{FlockOperation, flock};

use super::{Cache, Shelf};

/// Has a byte for each block added since the last trim. Appending needs no lock.
const TALLY: &str = "added";
const BLOCK_BYTES: u64 = 4096;
/// Measuring costs a system call for each file, so it waits until this part of the limit has been added.
const SLACK_DIVISOR: u64 = 16;
/// What `tempfile` starts its names with.
const UNFINISHED_PREFIX: &str = ".tmp";
/// An unfinished file this old was left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);
/// Names on a shelf are digests, at least this long.
const DIGEST_DIGITS: usize = 24;

/// Keeps a file or directory on a shelf from being evicted, until it is dropped or its process ends.
#[derive(Debug)]
pub struct Pin {
    _lock: Option<File>,
}

impl Pin {
    /// The thing may have been evicted just before, so look at it afterwards.
    pub fn new(path: &Path) -> Self {
        let file = File::open(path).ok();
        if let Some(file) = &file {
            // A file system with no locks leaves only recency to protect it.
            _ = flock(file, FlockOperation::LockShared);
            mark_used(file);
        }
        Self { _lock: file }
    }
}

pub fn mark_used(file: &File) {
    // A read-only cache is never trimmed either.
    _ = file.set_modified(SystemTime::now());
}

struct Item {
    used: SystemTime,
    bytes: u64,
    path: PathBuf,
}

impl Cache {
    /// Call it after putting something on a shelf. A failure here only leaves the cache larger.
    pub fn has_grown(&self, bytes: u64) {
        let tally = self.root.join(TALLY);
        let count = || {
            let mut file = File::options().append(true).create(true).open(&tally)?;
            file.write_all(&vec![b'.'; (bytes / BLOCK_BYTES + 1) as usize])?;
            io::Result::Ok(file.metadata()?.len() * BLOCK_BYTES)
        };
        let slack = self.limit_bytes / SLACK_DIVISOR;
        // Only one process can remove the tally.
        if count().is_ok_and(|added| added > slack) && fs::remove_file(&tally).is_ok() {
            self.trim_to(self.limit_bytes - slack);
        }
    }

    fn trim_to(&self, wanted_bytes: u64) {
        let mut items = Vec::new();
        let shelves = Shelf::ALL.into_iter().filter_map(|shelf| fs::read_dir(self.shelf(shelf)).ok());
        for entry in shelves.flatten().flatten() {
            let Ok(used) = entry.metadata().and_then(|found| found.modified()) else { continue };
            let (name, path) = (entry.file_name().into_string().unwrap_or_default(), entry.path());
            // The user may have named a directory that holds other things too.
            if name.len() >= DIGEST_DIGITS && name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                items.push(Item { used, bytes: size(&path), path });
            } else if name.starts_with(UNFINISHED_PREFIX)
                && used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
            {
                evict(&path);
            }
        }
        items.sort_by_key(|item| item.used);
        let mut total: u64 = items.iter().map(|item| item.bytes).sum();
        for item in items {
            if total > wanted_bytes && evict(&item.path) {
                total -= item.bytes;
            }
        }
    }
}

fn size(path: &Path) -> u64 {
    let Ok(found) = fs::symlink_metadata(path) else { return 0 };
    let children = found.is_dir().then(|| fs::read_dir(path)).into_iter().flatten().flatten().flatten();
    found.size().next_multiple_of(BLOCK_BYTES) + children.map(|child| size(&child.path())).sum::<u64>()
}

/// Returns whether it was not pinned, and is gone.
fn evict(path: &Path) -> bool {
    let Ok(file) = File::open(path) else { return false };
    flock(&file, FlockOperation::NonBlockingLockExclusive) != Err(rustix::io::Errno::WOULDBLOCK)
        && fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Key;

    fn age(path: &Path, by: Duration) {
        File::open(path).unwrap().set_modified(SystemTime::now() - by).unwrap();
    }

    #[test]
    fn what_is_used_or_pinned_outlasts_the_rest() {
        let directory = tempfile::tempdir().unwrap();
        let cache = Cache { limit_bytes: 1 << 20, ..Cache::at(directory.path()).unwrap() };
        let key = |number: u32| Key::of_value(&number);
        let [pinned, stale] =
            [1, 2].map(|number| cache.shelf(Shelf::Toolchains).join(key(number).to_string()));
        let _pin = cache.pin_directory(&pinned);
        drop(cache.pin_directory(&stale));
        let [abandoned, unfinished, foreign] =
            [".tmpA", ".tmpB", "notes"].map(|name| cache.shelf(Shelf::Programs).join(name));
        [&abandoned, &unfinished, &foreign].iter().for_each(|path| fs::write(path, "").unwrap());
        [&pinned, &stale, &abandoned, &foreign].iter().for_each(|path| age(path, 2 * ABANDONED_AFTER));

        let value = "x".repeat(20_000);
        for number in 0..200 {
            cache.put(key(number), &value).unwrap();
            assert!(cache.get::<String>(key(0)).is_some(), "after {number}");
            assert!(size(&cache.shelf(Shelf::Entries)) <= cache.limit_bytes + 8 * BLOCK_BYTES);
        }
        assert_eq!([1, 199].map(|number| cache.path(Shelf::Entries, key(number)).exists()), [false, true]);
        let left = [pinned, stale, abandoned, unfinished, foreign].map(|path| path.exists());
        assert_eq!(left, [true, false, false, true, true]);
    }
}
