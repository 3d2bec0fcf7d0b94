//! The helper, runtime library and headers that this executable carries.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use atomscope_image::{Cache, Toolchain};

use crate::failure::{Context, Result};

static CONTENTS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/payload.bin"));
static INDEX: &[(&str, usize)] = include!(concat!(env!("OUT_DIR"), "/payload_index.rs"));
const DIGEST: &str = env!("ATOMSCOPE_PAYLOAD_DIGEST");

/// The user's cache, with our toolchain unpacked in it.
pub struct Installation {
    pub cache: Cache,
    pub toolchain: Toolchain,
}

impl Installation {
    pub fn open() -> Result<Self> {
        let cache = Cache::open().or_cannot(format_args!("open the cache ({} moves it)", Cache::VARIABLE))?;
        let toolchains = cache.root().join("toolchains");
        let root = toolchains.join(DIGEST);
        if !is_unpacked(&root) {
            unpack(&toolchains, &root)
                .or_cannot(format_args!("unpack the toolchain to {}", root.display()))?;
        }
        Ok(Self { cache, toolchain: Toolchain::at(root) })
    }
}

/// Each file's path in the toolchain, and its contents.
pub fn files() -> impl Iterator<Item = (&'static str, &'static [u8])> {
    INDEX.iter().scan(CONTENTS, |rest, &(name, length)| Some((name, rest.split_off(..length)?)))
}

/// Cache cleaners remove old files one by one, so the directory alone proves nothing.
fn is_unpacked(root: &Path) -> bool {
    INDEX.iter().all(|(name, length)| is_whole(&root.join(name), *length))
}

fn is_whole(path: &Path, length: usize) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() == length as u64)
}

/// Each file appears whole, by a rename, so any number of commands may do this at once.
fn unpack(toolchains: &Path, root: &Path) -> io::Result<()> {
    fs::create_dir_all(toolchains)?;
    let staging = tempfile::tempdir_in(toolchains)?;
    for (name, bytes) in files() {
        let (staged, path) = (staging.path().join("file"), root.join(name));
        if is_whole(&path, bytes.len()) {
            continue;
        }
        let mode = if [Toolchain::HELPER, Toolchain::LIBRARY].contains(&name) { 0o755 } else { 0o644 };
        File::options().write(true).create_new(true).mode(mode).open(&staged)?.write_all(bytes)?;
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        fs::rename(staged, path)?;
    }
    Ok(())
}
