//! The helper, runtime library and headers that this executable carries.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::Mutex;

use atomscope_image::{Cache, Key, Shelf, Toolchain};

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
        Self::in_cache(
            Cache::open().or_cannot(format_args!("open the cache ({} moves it)", Cache::VARIABLE))?,
        )
    }

    pub fn in_cache(cache: Cache) -> Result<Self> {
        // A thread that started a process meanwhile would lend it the open helper, which then cannot be run.
        static UNPACKING: Mutex<()> = Mutex::new(());
        let _turn = UNPACKING.lock();
        let root = cache.shelf(Shelf::Toolchains).join(DIGEST);
        let _pin = cache.pin_directory(&root);
        let written = renew(&cache, &root).or_cannot(format_args!(
            "unpack the toolchain to {} ({} moves it)",
            root.display(),
            Cache::VARIABLE
        ))?;
        let toolchain = Toolchain::at(root);
        if written > 0 {
            cache.has_grown(written);
        }
        Ok(Self { cache, toolchain })
    }
}

/// Each file's path in the toolchain, and its contents.
pub fn files() -> impl Iterator<Item = (&'static str, &'static [u8])> {
    INDEX.iter().scan(CONTENTS, |rest, &(name, length)| Some((name, rest.split_off(..length)?)))
}

/// Cache cleaners remove files one by one, and a crash can leave one of the right length with the wrong bytes.
fn is_intact(path: &Path, bytes: &[u8]) -> bool {
    let Ok(mut file) = File::open(path) else { return false };
    let mut buffer = vec![0; bytes.len().clamp(1, 64 << 10)];
    let mut chunks = bytes.chunks(buffer.len());
    chunks.all(|chunk| file.read_exact(&mut buffer[..chunk.len()]).is_ok() && buffer[..chunk.len()] == *chunk)
        && file.read(&mut buffer).is_ok_and(|more| more == 0)
}

/// Unpacks what is missing or damaged, and returns the bytes written. Comparing every byte would be most of a warm
/// start, so the cache remembers a state in which all was intact.
fn renew(cache: &Cache, root: &Path) -> io::Result<u64> {
    let state = state(root);
    if state.is_some_and(|state| cache.get::<()>(state).is_some()) {
        return Ok(0);
    }
    let written = unpack(&cache.shelf(Shelf::Toolchains), root)?;
    if let Some(state) = state.filter(|_| written == 0) {
        // A cache that cannot be written only costs time.
        _ = cache.put(state, &());
    }
    Ok(written)
}

/// Changes with any of the files. A crash can damage one with no trace in its inode, so it changes at each boot too.
fn state(root: &Path) -> Option<Key> {
    let stamp = |(name, _)| {
        let file = fs::metadata(root.join(name)).ok()?;
        Some((file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
    };
    let stamps: Vec<_> = files().map(stamp).collect::<Option<_>>()?;
    Some(Key::of_value(&("intact", DIGEST, fs::read("/proc/sys/kernel/random/boot_id").ok()?, stamps)))
}

/// Each file appears whole, by a rename, so any number of commands may do this at once. Returns the
/// bytes written.
fn unpack(toolchains: &Path, root: &Path) -> io::Result<u64> {
    let mut written = 0;
    for (name, bytes) in files().filter(|(name, bytes)| !is_intact(&root.join(name), bytes)) {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        let mode = if [Toolchain::HELPER, Toolchain::LIBRARY].contains(&name) { 0o755 } else { 0o644 };
        let mut staged =
            tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(toolchains)?;
        staged.write_all(bytes)?;
        // Closed first: a file that is open for writing cannot be executed.
        staged.into_temp_path().persist(path)?;
        written += bytes.len() as u64;
    }
    Ok(written)
}
