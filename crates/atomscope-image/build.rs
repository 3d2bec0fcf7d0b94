//! Derives the ABI's fingerprint from the sources that define it, so that nobody has to remember to raise a
//! version. `abi::FINGERPRINT` says what it is for.

use std::path::Path;
use std::{fs, io};

/// This crate has the ABI's types and the layout of `Code`, and the other has the enums that both contain.
/// Whole directories are hashed, since a list of files could miss one. That errs on the safe side: a
/// needless change only has stored code derived again.
const SOURCES: [&str; 2] = ["src", "../atomscope-atomics/src"];

fn main() -> io::Result<()> {
    let mut hasher = blake3::Hasher::new();
    for directory in SOURCES {
        println!("cargo::rerun-if-changed={directory}");
        hash(Path::new(directory), &mut hasher)?;
    }
    let [a, b, c, d, ..] = *hasher.finalize().as_bytes();
    println!("cargo::rustc-env=ATOMSCOPE_ABI_FINGERPRINT={}", u32::from_le_bytes([a, b, c, d]));
    Ok(())
}

fn hash(path: &Path, hasher: &mut blake3::Hasher) -> io::Result<()> {
    if path.is_dir() {
        let mut children =
            fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        children.sort();
        return children.iter().try_for_each(|child| hash(child, hasher));
    }
    if path.extension().is_some_and(|extension| extension == "rs") {
        hasher.update(&fs::read(path)?);
    }
    Ok(())
}
