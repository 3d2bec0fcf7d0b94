//! Whose a source file is, and where it is now.

use std::path::{Component, Path, PathBuf};

use crate::llvm::{CONDA_TRIPLE, Llvm};

/// The system's own places for headers, in the order of their search.
pub const SYSTEM_HEADERS: [&str; 2] = ["/usr/local/include", "/usr/include"];
/// The same for libraries.
pub const SYSTEM_LIBRARIES: [&str; 3] = ["/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib"];

/// Whether the file is the system's or the compiler's, so that another machine may have another version of it, or none.
pub fn is_system_file(path: &Path) -> bool {
    is_in_system_directory(path)
        || is_of_conda_compiler(path)
        || Llvm::find().is_some_and(|llvm| llvm.holds(path))
}

/// A program may have been built in another environment than ours.
fn is_of_conda_compiler(path: &Path) -> bool {
    let parts = || path.iter().zip(path.iter().skip(1));
    parts().any(|(outer, inner)| {
        outer == "gcc" && inner == CONDA_TRIPLE || outer == CONDA_TRIPLE && inner == "sysroot"
    })
}

pub(crate) fn is_in_system_directory(path: &Path) -> bool {
    // Clang finds the C++ library by a path from its own directory.
    let others = ["/usr/bin", "/lib", "/usr/lib64", "/lib64", "/bin"];
    SYSTEM_HEADERS.iter().chain(&SYSTEM_LIBRARIES).chain(&others).any(|system| path.starts_with(system))
}

/// Without `.`, and without `..` where the path itself says what that stands for.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidied.file_name().is_some() => _ = tidied.pop(),
            other => tidied.push(other),
        }
    }
    tidied
}

/// A path that a compiler recorded, as seen from a directory: relative if the file lies under that. If the project has
/// moved since, it is the file under the directory whose path ends most alike.
pub fn seen_from(directory: &Path, recorded: &Path) -> PathBuf {
    if recorded.is_relative() || is_system_file(recorded) {
        return recorded.into();
    }
    let recorded = tidy(recorded);
    let under = |path: &Path| path.strip_prefix(directory).ok().map(Path::to_path_buf);
    let found = under(&recorded).or_else(|| match recorded.canonicalize() {
        Ok(resolved) => under(&resolved),
        Err(_) => {
            let mut ends = (1..recorded.iter().count())
                .map(|skipped| recorded.iter().skip(skipped).collect::<PathBuf>());
            ends.find(|end| directory.join(end).is_file())
        }
    });
    found.unwrap_or(recorded)
}

/// The same, from the working directory.
pub fn seen_from_here(recorded: &str) -> String {
    match std::env::current_dir() {
        Ok(here) => seen_from(&here, Path::new(recorded)).display().to_string(),
        Err(_) => recorded.into(),
    }
}

/// For `#[serde(with)]`. Serde by itself refuses a path that is not UTF-8.
pub(crate) mod as_bytes {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}

/// The same for a list.
pub(crate) mod all_as_bytes {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(paths.iter().map(|path| path.as_os_str()))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
        Ok(Vec::<OsString>::deserialize(deserializer)?.into_iter().map(PathBuf::from).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_found_after_its_project_has_moved() {
        let project = tempfile::tempdir().unwrap();
        std::fs::create_dir(project.path().join("src")).unwrap();
        ["a.cu", "src/a.cu"].iter().for_each(|name| std::fs::write(project.path().join(name), "").unwrap());
        let seen = |recorded: &Path| seen_from(project.path(), recorded);
        assert_eq!(seen(&project.path().join("build/../src/a.cu")), Path::new("src/a.cu"));
        assert_eq!(seen(Path::new("/gone/project/src/a.cu")), Path::new("src/a.cu"));
        assert_eq!(seen(Path::new("/gone/project/b.cu")), Path::new("/gone/project/b.cu"));
    }
}
