//! Source that came as a string, in a file of the cache.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomscope_image::{Cache, Key, Pin, Shelf};

use crate::failure::{Context, Result};

/// The file stays while this value lives.
pub struct SavedText {
    path: PathBuf,
    _pin: Pin,
}

impl SavedText {
    pub fn new(cache: &Cache, name: &OsStr, text: &str) -> Result<Self> {
        let directory = cache.shelf(Shelf::Texts).join(Key::of_value(&(name, text)).to_string());
        let saved = Self { _pin: cache.pin_directory(&directory), path: directory.join(name) };
        save(&directory, &saved.path, text).or_cannot("write to the cache")?;
        Ok(saved)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// The file appears whole, so any number of processes may do this at once.
fn save(directory: &Path, path: &Path, text: &str) -> io::Result<()> {
    if fs::read(path).is_ok_and(|saved| saved == text.as_bytes()) {
        return Ok(());
    }
    fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}
