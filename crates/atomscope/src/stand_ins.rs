//! Shows a program our stand-ins for NVIDIA's libraries, in place of any that the machine has, and the hooks that adapt
//! Python's packages to them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use atomscope_image::Toolchain;

use crate::failure::{Context, Result};

/// Within the toolchain. `build.rs` puts them there.
const LIBRARIES: &str = "lib/nvidia";
const HOOKS: &str = "python";

const RUNTIMES: [&str; 2] = ["libcudart.so.12", "libcudart.so.13"];

/// The variables for a program whose kernels are to run on the CPU. If we have just built it, it needs no runtime.
pub fn variables(
    toolchain: &Toolchain,
    scratch: &Path,
    is_our_build: bool,
) -> Result<Vec<(&'static str, OsString)>> {
    let libraries = listable(toolchain.root().join(LIBRARIES), b" :;", scratch.join("nvidia"))
        .or_cannot("show the program our libcuda.so.1")?;
    let hooks = listable(toolchain.root().join(HOOKS), b":", scratch.join(HOOKS))
        .or_cannot("show the program our Python hooks")?;
    let mut variables =
        vec![put_first("LD_LIBRARY_PATH", libraries.as_os_str()), put_first("PYTHONPATH", hooks.as_os_str())];
    if !is_our_build {
        // An RPATH to NVIDIA's runtime comes before any search path, but not before a library that is already loaded.
        // These are small, and do nothing until they are called.
        let runtimes = RUNTIMES.map(|name| libraries.join(name).into_os_string()).join(OsStr::new(":"));
        variables.push(put_first("LD_PRELOAD", &runtimes));
        // AddressSanitizer refuses to start behind a preloaded library, which might have had a `malloc` of its own.
        variables.push(put_first("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref()));
    }
    Ok(variables)
}

/// The directory, or a new link to it if its path has one of the bytes at which the reader splits its list.
fn listable(directory: PathBuf, separators: &[u8], link: PathBuf) -> std::io::Result<PathBuf> {
    if !directory.as_os_str().as_bytes().iter().any(|byte| separators.contains(byte)) {
        return Ok(directory);
    }
    std::os::unix::fs::symlink(directory, &link).map(|()| link)
}

fn put_first(variable: &'static str, entry: &OsStr) -> (&'static str, OsString) {
    let rest = std::env::var_os(variable).filter(|rest| !rest.is_empty());
    (variable, rest.map_or(entry.into(), |rest| [entry, &rest].join(OsStr::new(":"))))
}
