//! Tells a library's files from the user's, however the compiler was told of them.
//!
//! A name alone is not enough, since a project may well have a directory called `cuda` or `cub`. So the directory must
//! also hold a file that the library always has.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use atomscope_image::{Toolchain, paths};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    Thrust,
    Cub,
    LibCuCxx,
    RocPrim,
    HipCub,
    CuCollections,
    Kokkos,
    /// Any other in a system directory or an installed Python package, and our own headers.
    Other,
}

/// Each library's directory of headers, and a file in it.
const DIRECTORIES: [(&str, &str, Library); 9] = [
    ("thrust", "version.h", Library::Thrust),
    ("cub", "version.cuh", Library::Cub),
    ("cuda", "std/version", Library::LibCuCxx),
    ("rocprim", "rocprim.hpp", Library::RocPrim),
    ("hipcub", "hipcub.hpp", Library::HipCub),
    ("cuco", "static_map.cuh", Library::CuCollections),
    // Kokkos brings its atomics and its `mdspan` along.
    ("desul", "atomics.hpp", Library::Kokkos),
    ("__p0009_bits", "mdspan.hpp", Library::Kokkos),
    ("__p2642_bits", "layout_padded.hpp", Library::Kokkos),
];

/// What this process has learnt. An answer costs system calls, and is asked for at each frame of each finding.
#[derive(Default)]
struct Known {
    system_directories: BTreeSet<String>,
    files: HashMap<String, Option<Library>>,
}

fn known() -> MutexGuard<'static, Known> {
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Library {
    /// `None` for a file of the user's.
    pub fn of(file: &str) -> Option<Self> {
        let Known { system_directories, files } = &mut *known();
        let find = || Self::find(file, system_directories);
        files.get(file).copied().unwrap_or_else(|| *files.entry(file.into()).or_insert_with(find))
    }

    /// From here on, the headers in these directories are libraries' too. Returns whether any was new.
    pub fn add_system_directories(directories: &[String]) -> bool {
        let Known { system_directories, files } = &mut *known();
        let before = system_directories.len();
        system_directories.extend(directories.iter().cloned());
        let has_grown = system_directories.len() > before;
        if has_grown {
            files.clear();
        }
        has_grown
    }

    fn find(file: &str, system_directories: &BTreeSet<String>) -> Option<Self> {
        let whole = paths::tidy(&std::path::absolute(file).unwrap_or_default());
        let is_named_system =
            !is_source(&whole) && system_directories.iter().any(|each| whole.starts_with(each));
        // A project that has moved since it was built takes its own copies of libraries along.
        let path = paths::tidy(paths::seen_from_here(file).as_ref());
        let is_installed = is_named_system
            || file.contains(Toolchain::SHOWN_AS)
            || paths::is_system_file(&path)
            // What nvcc's host code has between a program's line and the runtime.
            || ["/include/cuda_runtime.h", "/include/crt/", ".cudafe1.stub.c"].iter().any(|part| file.contains(part))
            || path.iter().any(|part| part == "site-packages" || part == "dist-packages");
        let by_directory =
            path.ancestors().skip(1).find_map(|directory| Self::in_directory(directory, &path));
        by_directory.or(is_of_kokkos(&path).then_some(Self::Kokkos)).or(is_installed.then_some(Self::Other))
    }

    fn in_directory(directory: &Path, file: &Path) -> Option<Self> {
        let name = directory.file_name()?;
        let &(_, landmark, library) = DIRECTORIES.iter().find(|(own, ..)| name == *own)?;
        if is_source(file) {
            return None;
        } else if directory.is_dir() {
            return directory.join(landmark).is_file().then_some(library);
        }
        // The program was built elsewhere, so only the path is left to go by.
        let below = file.strip_prefix(directory).ok()?.to_str()?;
        (library != Self::LibCuCxx || below.starts_with("std/") || below.starts_with("__")).then_some(library)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Thrust => "Thrust",
            Self::Cub => "CUB",
            Self::LibCuCxx => "libcu++",
            Self::RocPrim => "rocPRIM",
            Self::HipCub => "hipCUB",
            Self::CuCollections => "cuCollections",
            Self::Kokkos => "Kokkos",
            Self::Other => "a library",
        }
    }
}

/// The libraries that have a directory of their own are all headers.
fn is_source(file: &Path) -> bool {
    file.extension().is_some_and(|own| ["cu", "hip", "cpp", "cc", "cxx", "c"].iter().any(|each| own == *each))
}

/// Kokkos installs its headers straight into `include`, beside anyone else's, and also has sources.
fn is_of_kokkos(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_root = |directory: &Path| {
        ["Kokkos_Core.hpp", "core/src/Kokkos_Core.hpp"].iter().any(|core| directory.join(core).is_file())
    };
    (name.starts_with("Kokkos_") || name.starts_with("KokkosExp_"))
        && (!file.exists() || file.ancestors().skip(1).any(is_root))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_counts_only_with_the_librarys_own_files() {
        let files = [
            ("vendor/cub/version.cuh", Some(Library::Cub)),
            ("vendor/cub/agent/../block/block_scan.cuh", Some(Library::Cub)),
            ("vendor/cub/../mine.cuh", None),
            ("vendor/cub/example.cu", None),
            ("vendor/cuda/std/version", Some(Library::LibCuCxx)),
            ("vendor/cuda/atomic", Some(Library::LibCuCxx)),
            ("thrust/engine.cuh", None),
            ("src/cuda/std/mine.h", None),
            ("prefix/include/Kokkos_Core.hpp", Some(Library::Kokkos)),
            ("prefix/include/Cuda/Kokkos_Cuda.hpp", Some(Library::Kokkos)),
            ("prefix/include/mine.hpp", None),
            ("src/Kokkos_Solver.hpp", None),
        ];
        let project = tempfile::tempdir().unwrap();
        for (name, _) in files {
            let path = project.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(&path, "")).unwrap();
        }
        for (name, library) in files {
            assert_eq!(Library::of(project.path().join(name).to_str().unwrap()), library, "{name}");
        }
    }

    #[test]
    fn a_file_that_is_not_on_this_machine_goes_by_its_path() {
        assert_eq!(Library::of("/gone/cccl/thrust/scan.h"), Some(Library::Thrust));
        assert_eq!(Library::of("/gone/cuda/std/__atomic/a.h"), Some(Library::LibCuCxx));
        assert_eq!(Library::of("/gone/cuda/a.cuh"), None);
        assert_eq!(Library::of("/usr/include/boost/a.hpp"), Some(Library::Other));
        assert_eq!(Library::of("./<atomscope>/a.h"), Some(Library::Other));
    }
}
