//! Has the program's Python processes load our hooks, which adapt Triton, Numba, PyCUDA and PyTorch as they are imported.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use atomscope_image::Toolchain;

use crate::failure::{Context, Result};
use crate::stand_ins::put_first;

/// Within the toolchain. `build.rs` puts them there.
const DIRECTORY: &str = "python";

/// The variable for a program whose kernels are to run on the CPU.
pub fn variable(toolchain: &Toolchain, scratch: &Path) -> Result<(&'static str, OsString)> {
    let mut directory = toolchain.root().join(DIRECTORY);
    // Python splits its list at colons.
    if directory.as_os_str().as_bytes().contains(&b':') {
        let link = scratch.join(DIRECTORY);
        std::os::unix::fs::symlink(&directory, &link).or_cannot("show the program our Python hooks")?;
        directory = link;
    }
    Ok(put_first("PYTHONPATH", directory.as_os_str()))
}
