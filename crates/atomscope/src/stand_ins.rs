//! Shows a program our stand-ins for NVIDIA's libraries, in place of any that the machine has.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use atomscope_image::Toolchain;

use crate::failure::{Context, Result};

/// Within the toolchain. `build.rs` puts them there.
const DIRECTORY: &str = "lib/nvidia";

/// The variables for a program whose kernels are to run on the CPU.
pub fn variables(toolchain: &Toolchain, scratch: &Path) -> Result<Vec<(&'static str, OsString)>> {
    let mut directory = toolchain.root().join(DIRECTORY);
    // The loader splits its lists at these.
    if directory.as_os_str().as_bytes().iter().any(|byte| b" :;".contains(byte)) {
        let link = scratch.join("nvidia");
        std::os::unix::fs::symlink(&directory, &link).or_cannot("show the program our libcuda.so.1")?;
        directory = link;
    }
    Ok(vec![put_first("LD_LIBRARY_PATH", directory.as_os_str())])
}

fn put_first(variable: &'static str, entry: &OsStr) -> (&'static str, OsString) {
    let rest = std::env::var_os(variable).filter(|rest| !rest.is_empty());
    (variable, rest.map_or(entry.into(), |rest| [entry, &rest].join(OsStr::new(":"))))
}
