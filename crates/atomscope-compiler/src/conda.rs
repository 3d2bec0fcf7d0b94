//! What clang and lld need when they are conda-forge's, which have their own C and C++ libraries.
//!
//! Clang's configuration files would say much the same, but they are in a package that also hides the system's `ld` and
//! `clang`, and they put the environment's headers ahead of ours, where a vendor's could take their place.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use atomscope_image::llvm::{CONDA_TRIPLE, Llvm};

/// The environment, and its sysroot.
fn environment() -> Option<(PathBuf, PathBuf)> {
    let llvm = Llvm::find()?;
    Some((llvm.prefix().into(), llvm.conda_sysroot()?))
}

/// For every call of clang.
pub fn compile_flags() -> Vec<OsString> {
    let Some((prefix, sysroot)) = environment() else { return Vec::new() };
    vec![
        "--no-default-config".into(),
        "--start-no-unused-arguments".into(),
        "--sysroot".into(),
        sysroot.into(),
        "-idirafter".into(),
        prefix.join("include").into(),
        "--end-no-unused-arguments".into(),
    ]
}

/// A program must find the environment's C++ library when it starts, since the system's may be older.
pub fn link_flags() -> Vec<OsString> {
    let Some((prefix, _)) = environment() else { return Vec::new() };
    let directory = OsString::from(prefix.join("lib"));
    vec!["-L".into(), directory.clone(), "-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), directory]
}

/// The static form of GCC's support library. An old system's shared one has no conversions of half-precision numbers.
pub fn libgcc() -> Option<PathBuf> {
    let versions = fs::read_dir(environment()?.0.join("lib/gcc").join(CONDA_TRIPLE)).ok()?;
    versions.flatten().map(|version| version.path().join("libgcc.a")).filter(|path| path.is_file()).max()
}
