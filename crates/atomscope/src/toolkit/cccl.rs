//! The toolkit's copy of the user's CCCL, laid out so that builds find it where they would in CUDA 12's or 13's.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::Directory;
use crate::compile::cccl::DIRECTORIES;

/// CCCL's own CMake packages, which find its headers in `include` beside `lib`.
const PACKAGES: [&str; 4] = ["cccl", "libcudacxx", "cub", "thrust"];

/// Each file's path in the toolkit, and its contents. All are read before any is written, because the CCCL that was
/// found may be this very toolkit's.
pub fn read(directories: &[PathBuf]) -> io::Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for directory in directories {
        for name in DIRECTORIES {
            collect(&format!("include/cccl/{name}"), &directory.join(name), &mut files)?;
        }
    }
    // A checkout's packages work only in its own layout.
    if let [directory] = directories {
        let prefixes = directory.ancestors().take(3);
        let mut places = prefixes.flat_map(|prefix| {
            ["lib/cmake", "lib64/cmake", "cccl/lib/cmake"].map(|place| prefix.join(place))
        });
        if let Some(place) = places.find(|place| place.join(PACKAGES[0]).is_dir()) {
            for name in PACKAGES {
                collect(&format!("lib/cmake/{name}"), &place.join(name), &mut files)?;
            }
        }
    }
    Ok(files)
}

fn collect(name: &str, path: &Path, files: &mut Vec<(String, Vec<u8>)>) -> io::Result<()> {
    if path.is_file() {
        files.push((name.to_owned(), fs::read(path)?));
    } else if path.is_dir() {
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            collect(&format!("{name}/{}", entry.file_name().display()), &entry.path(), files)?;
        }
    }
    Ok(())
}

impl Directory<'_> {
    /// Two releases must not mix, and neither must one with our own libcu++.
    pub(super) fn remove_cccl(&self) -> io::Result<()> {
        let headers = DIRECTORIES.iter().chain(&["cccl"]).map(|name| format!("include/{name}"));
        for name in headers.chain(PACKAGES.map(|name| format!("lib/cmake/{name}"))) {
            // Of a link, this removes only the link.
            match fs::remove_dir_all(self.0.join(name)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// It takes the place of our own libcu++.
    pub(super) fn add_cccl(&self, files: &[(String, Vec<u8>)]) -> io::Result<()> {
        self.remove_cccl()?;
        files.iter().try_for_each(|(name, bytes)| self.file(name, bytes))?;
        DIRECTORIES.iter().try_for_each(|name| self.link(&format!("include/{name}"), format!("cccl/{name}")))
    }
}
