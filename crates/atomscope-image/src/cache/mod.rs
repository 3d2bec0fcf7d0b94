//! The user's cache of compiled things. Keys come from content, so a cache can move between machines.
//!
//! Any number of processes may use it at once, and any may be killed: a file appears whole, by a rename,
//! and is verified whenever it is read.

mod inputs;
mod key;
mod location;
mod trim;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use inputs::Inputs;
pub use key::Key;
pub use trim::Pin;

/// A directory of the cache. Each thing in one is evicted whole.
#[derive(Clone, Copy, Debug)]
pub enum Shelf {
    Entries,
    /// Precompiled headers, which serve only the clang that made them.
    Preludes,
    Programs,
    Toolchains,
    /// Sources that came as strings.
    Texts,
}

impl Shelf {
    const ALL: [Self; 5] = [Self::Entries, Self::Preludes, Self::Programs, Self::Toolchains, Self::Texts];

    fn name(self) -> &'static str {
        match self {
            Self::Entries => "entries",
            Self::Preludes => "preludes",
            Self::Programs => "programs",
            Self::Toolchains => "toolchains",
            Self::Texts => "texts",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
    limit_bytes: u64,
}

impl Cache {
    pub const VARIABLE: &str = "ATOMSCOPE_CACHE";
    /// In MiB.
    pub const LIMIT_VARIABLE: &str = "ATOMSCOPE_CACHE_LIMIT";
    const DEFAULT_LIMIT: u64 = 2048;

    /// `$ATOMSCOPE_CACHE`, else the first of the usual places that is the user's own and writable.
    pub fn open() -> io::Result<Self> {
        match location::variable(Self::VARIABLE) {
            Some(root) => Self::at(Path::new(&root)),
            None => Self::at(&location::usual()?),
        }
    }

    /// It may be read-only, or another user's: whoever names a directory trusts its owner.
    pub fn at(root: &Path) -> io::Result<Self> {
        let mebibytes = match location::variable(Self::LIMIT_VARIABLE) {
            Some(text) => text.to_str().and_then(|text| text.parse().ok()).ok_or_else(|| {
                io::Error::other(format!("{} is {text:?}, but must be a number of MiB", Self::LIMIT_VARIABLE))
            })?,
            None => Self::DEFAULT_LIMIT,
        };
        location::prepare(root)?;
        for shelf in Shelf::ALL {
            match location::prepare(&root.join(shelf.name())) {
                // A cache that cannot be written may still have all that is needed.
                Err(error) if location::is_read_only(&error) => {}
                other => other?,
            }
        }
        Ok(Self { root: std::path::absolute(root)?, limit_bytes: mebibytes.saturating_mul(1 << 20) })
    }

    /// The cache in which a toolchain was unpacked, which a Rust program may have chosen.
    pub fn holding(toolchain: &Path) -> Option<Self> {
        let shelf = toolchain.parent().filter(|shelf| shelf.ends_with(Shelf::Toolchains.name()))?;
        Self::at(shelf.parent()?).ok()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn shelf(&self, shelf: Shelf) -> PathBuf {
        self.root.join(shelf.name())
    }

    fn path(&self, shelf: Shelf, key: Key) -> PathBuf {
        self.shelf(shelf).join(key.to_string())
    }

    pub fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        postcard::from_bytes(&self.get_bytes(Shelf::Entries, key)?).ok()
    }

    /// For an entry that was stored after its [`Inputs`]. It is a miss if any of those has changed.
    pub fn get_current<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        self.get(key).and_then(|(inputs, value): (Inputs, T)| inputs.are_current().then_some(value))
    }

    pub fn put(&self, key: Key, value: &impl Serialize) -> io::Result<()> {
        self.put_bytes(Shelf::Entries, key, &postcard::to_stdvec(value).map_err(io::Error::other)?)
    }

    /// A damaged entry is a miss.
    pub fn get_bytes(&self, shelf: Shelf, key: Key) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(shelf, key)).ok()?;
        let (mut digest, mut bytes) = ([0; blake3::OUT_LEN], Vec::new());
        file.read_exact(&mut digest).and_then(|()| file.read_to_end(&mut bytes)).ok()?;
        trim::mark_used(&file);
        (key.with(&bytes) == Key(digest)).then_some(bytes)
    }

    /// The entry appears whole or not at all.
    pub fn put_bytes(&self, shelf: Shelf, key: Key, bytes: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.shelf(shelf))?;
        file.write_all(&key.with(bytes).0)?;
        file.write_all(bytes)?;
        file.persist(self.path(shelf, key))?;
        self.has_grown(bytes.len() as u64);
        Ok(())
    }

    /// Makes a directory on a shelf, and keeps it from being evicted.
    pub fn pin_directory(&self, path: &Path) -> Pin {
        // Whoever writes there next reports the failure.
        _ = fs::create_dir_all(path);
        Pin::new(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_entry_is_a_miss() {
        let directory = tempfile::tempdir().unwrap();
        let cache = Cache::at(directory.path()).unwrap();
        let key = Key::of(b"key");
        assert_eq!(cache.get::<String>(key), None);
        cache.put(key, &"value").unwrap();
        assert_eq!(cache.get::<String>(key).as_deref(), Some("value"));

        let whole = fs::read(cache.path(Shelf::Entries, key)).unwrap();
        for index in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[index] ^= 1;
            for damaged in [&flipped, &whole[..index]] {
                fs::write(cache.path(Shelf::Entries, key), damaged).unwrap();
                assert_eq!(cache.get::<String>(key), None);
            }
        }
    }
}
