//! The user's cache of compiled things. Keys come from content, so a cache can move between machines.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, serde::Deserialize)]
pub struct Key([u8; blake3::OUT_LEN]);

impl Key {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    pub fn of_value(value: &impl Serialize) -> Self {
        Self::of(&postcard::to_stdvec(value).expect("key material is plain data"))
    }

    /// A key that depends on this one and on `bytes`.
    pub fn with(self, bytes: &[u8]) -> Self {
        Self(blake3::keyed_hash(&self.0, bytes).into())
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0[..16].iter().try_for_each(|byte| write!(formatter, "{byte:02x}"))
    }
}

#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
}

impl Cache {
    pub const VARIABLE: &str = "ATOMSCOPE_CACHE";

    /// `$ATOMSCOPE_CACHE`, else `atomscope` in the user's cache directory.
    pub fn open() -> io::Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let root = variable(Self::VARIABLE)
            .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("atomscope")))
            .or_else(|| Some(std::env::home_dir()?.join(".cache/atomscope")))
            .ok_or_else(|| io::Error::other(format!("no home directory: set {}", Self::VARIABLE)))?;
        Self::at(&root)
    }

    pub fn at(root: &Path) -> io::Result<Self> {
        // The cache holds code that we execute, so it is private to its user.
        DirBuilder::new().recursive(true).mode(0o700).create(root.join("entries"))?;
        Ok(Self { root: std::path::absolute(root)? })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn path(&self, key: Key) -> PathBuf {
        self.root.join("entries").join(key.to_string())
    }

    /// A damaged entry is a miss.
    pub fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let entry = fs::read(self.path(key)).ok()?;
        let (digest, bytes) = entry.split_first_chunk()?;
        (key.with(bytes) == Key(*digest)).then(|| postcard::from_bytes(bytes).ok())?
    }

    /// The entry appears whole or not at all.
    pub fn put(&self, key: Key, value: &impl Serialize) -> io::Result<()> {
        let bytes = postcard::to_stdvec(value).map_err(io::Error::other)?;
        let mut file = tempfile::NamedTempFile::new_in(self.root.join("entries"))?;
        file.write_all(&key.with(&bytes).0)?;
        file.write_all(&bytes)?;
        file.persist(self.path(key))?;
        Ok(())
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

        let mut entry = fs::read(cache.path(key)).unwrap();
        *entry.last_mut().unwrap() ^= 1;
        fs::write(cache.path(key), entry).unwrap();
        assert_eq!(cache.get::<String>(key), None);
    }
}
