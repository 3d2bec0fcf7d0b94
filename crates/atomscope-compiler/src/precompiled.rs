//! Our prelude as a precompiled header. Parsing it is most of what a small file costs.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use atomscope_image::float_flags::{FloatFlags, HOST_ONLY};
use atomscope_image::{Cache, Key, Shelf, Toolchain};

use crate::Error;
use crate::clang::{self, CLANG, Output};

/// Any other flag might put a header of the user's in the prelude, or in the place of one of its own.
/// The last only ever names CCCL.
const SAFE_FLAGS: [&str; 8] = ["-D", "-U", "-O", "-std=", "-f", "-Wno-", "-Wall", "-cxx-isystem"];
pub const UNIT_FLAG: &str = "-cuid=";
/// These differ between files, and change nothing in a parse.
const OWN_FLAGS: [&str; 2] = [UNIT_FLAG, "-fdebug-compilation-dir="];

/// Gives `finish` the pass, with the prelude precompiled if it can be. `pass` names no source or output.
pub fn run(
    toolchain: &Toolchain,
    mut pass: Command,
    user_flags: &[String],
    finish: impl Fn(&mut Command) -> Result<Output, Error>,
) -> Result<Output, Error> {
    let is_safe_flag = |flag: &String| {
        let flag = flag.strip_prefix(HOST_ONLY).unwrap_or(flag);
        SAFE_FLAGS.iter().any(|safe| flag.starts_with(safe)) || FloatFlags::spelling(flag).is_some()
    };
    let is_safe = user_flags.iter().all(is_safe_flag)
        && Toolchain::SEARCH_VARIABLES.iter().all(|name| std::env::var_os(name).is_none());
    let Some(cache) = is_safe.then(|| Cache::holding(toolchain.root())).flatten() else {
        return finish(&mut pass);
    };
    let is_own =
        |flag: &OsStr| OWN_FLAGS.iter().any(|own| flag.as_encoded_bytes().starts_with(own.as_bytes()));
    let shared: Vec<_> = pass.get_args().filter(|flag| !is_own(flag)).collect();
    let key = Key::of_value(&(&shared, clang::key()));
    // A cache that cannot be written only costs time.
    let keep = |bytes: &[u8]| _ = cache.put_bytes(Shelf::Preludes, key, bytes);

    let scratch = tempfile::tempdir()?;
    let header = scratch.path().join("prelude.pch");
    let is_ready = match cache.get_bytes(Shelf::Preludes, key) {
        // Precompiling costs more than a parse, so an empty entry first marks the flags as seen.
        None => {
            keep(&[]);
            false
        }
        Some(bytes) if bytes.is_empty() => precompile(toolchain, CLANG.command().args(shared), &header)
            .inspect(|bytes| keep(bytes))
            .is_some(),
        Some(bytes) => fs::write(&header, bytes).is_ok(),
    };
    if !is_ready {
        return finish(&mut pass);
    }
    let mut quick = CLANG.command();
    quick.args(pass.get_args()).args(["-Xclang", "-fmodules-validate-system-headers"]);
    quick.args(["-Xclang", "-include-pch", "-Xclang"]).arg(&header);
    // Clang refuses a precompiled header that is out of date, so only the plain pass can blame the source.
    finish(&mut quick).or_else(|_| finish(&mut pass).inspect(|_| keep(&[])))
}

/// Gives nothing if clang warns, because every pass must repeat that warning.
fn precompile(toolchain: &Toolchain, command: &mut Command, header: &Path) -> Option<Vec<u8>> {
    let empty = toolchain.root().join(Toolchain::SUPPORT).join("empty.h");
    command.args(["-S", "-Xclang", "-emit-pch", "-Xclang", "-fpch-instantiate-templates"]);
    let output = CLANG.run(command.arg(empty).arg("-o").arg(header)).ok()?;
    output.log.is_empty().then(|| fs::read(header).ok())?
}
