//! Builds the compiler helper and the runtime library, and packs them with the headers.
//!
//! Cargo installs only executables and has no stable artifact dependencies, hence a nested build.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

#[allow(dead_code, reason = "the runtime library reads the other columns")]
#[path = "../atomscope-api/src/stand_in/table.rs"]
mod table;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const LLVM_PREFIX: &str = "LLVM_SYS_221_PREFIX";

fn main() -> Result<()> {
    let own = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let crates = own.parent().ok_or("atomscope builds only in its workspace")?;
    let workspace = crates.parent().ok_or("atomscope builds only in its workspace")?;

    let manifests = ["Cargo.toml", "Cargo.lock"].map(|name| workspace.join(name));
    for input in entries(crates)?.iter().filter(|path| **path != own).chain(&manifests) {
        println!("cargo::rerun-if-changed={}", input.display());
    }

    if !has_llvm() {
        println!(
            "cargo::error=LLVM 22 was not found. On Debian, install llvm-22-dev, clang-22, lld-22 and libclc-22; \
             elsewhere, put its llvm-config on the PATH or set {LLVM_PREFIX}"
        );
        return Ok(());
    }
    let built = build_nested(workspace, &out)?;
    let mut files = vec![
        ("bin/atomscope-compiler".to_owned(), built.join("examples/atomscope-compiler")),
        ("lib/libatomscope.so".to_owned(), built.join("libatomscope_api.so")),
    ];
    for library in table::LIBRARIES {
        let built = build_stand_in(library, &crates.join("atomscope-api/stand_in/stand_in.c"), &out)?;
        files.push((format!("lib/nvidia/{}", library.soname), built));
    }
    // Linkers look for this name, and so do some programs.
    files.push(("lib/nvidia/libcuda.so".to_owned(), out.join(table::DRIVER.soname)));
    for name in ["include", "support"] {
        collect(name, &crates.join("atomscope-compiler").join(name), &mut files)?;
    }
    println!("cargo::rerun-if-changed=python");
    collect("python", &own.join("python"), &mut files)?;
    files.retain(|(name, _)| !name.contains("__pycache__"));
    pack(&files, &out)
}

/// Looks where llvm-sys will, whose own error comes late and names no package.
fn has_llvm() -> bool {
    let directory = env::var_os(LLVM_PREFIX).map(|prefix| Path::new(&prefix).join("bin")).unwrap_or_default();
    ["llvm-config-22", "llvm-config22", "llvm22-config", "llvm-config"].iter().any(|name| {
        let output = Command::new(directory.join(name)).arg("--version").output();
        output.is_ok_and(|output| output.stdout.starts_with(b"22."))
    })
}

/// Returns the directory of the artifacts.
fn build_nested(workspace: &Path, out: &Path) -> Result<PathBuf> {
    // OUT_DIR differs between build, test and clippy. The profile's directory does not.
    let builds = out.ancestors().find(|path| path.ends_with("build"));
    let target = builds.and_then(Path::parent).unwrap_or(out).join("payload");
    let (profile, directory) =
        if env::var("PROFILE")? == "release" { ("payload", "payload") } else { ("dev", "debug") };
    let status = Command::new(env::var("CARGO")?)
        .current_dir(workspace)
        .args(["build", "--package", "atomscope-compiler", "--package", "atomscope-api"])
        .args(["--lib", "--example", "atomscope-compiler", "--target-dir"])
        .arg(&target)
        .args(["--profile", profile])
        .args(["--config", "profile.dev.package.atomscope-runtime.opt-level=2"])
        .env("CARGO_BUILD_BUILD_DIR", &target)
        .env_remove("CARGO_BUILD_TARGET")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS")
        .stdout(io::stderr())
        .status()?;
    if !status.success() {
        return Err("the compiler or the runtime library did not build".into());
    }
    Ok(target.join(directory))
}

fn build_stand_in(library: &table::Library, source: &Path, out: &Path) -> Result<PathBuf> {
    let symbols =
        library.rows().flat_map(|row| [Some(row.symbol.to_owned()), row.per_thread_symbol()]).flatten();
    let lines: BTreeSet<String> = symbols.map(|symbol| format!("SYMBOL({symbol})\n")).collect();
    fs::write(out.join("symbols.inc"), String::from_iter(lines))?;
    let built = out.join(library.soname);
    let mut command =
        cc::Build::new().opt_level(2).debug(false).include(out).try_get_compiler()?.to_command();
    command.arg(format!("-DVERSION={}", library.version)).arg("-DLIBRARY=\"libatomscope.so\"");
    command.args(["-shared", "-s"]).arg(format!("-Wl,-soname,{}", library.soname));
    // The runtime's symbols have its soname for their version, so both major versions can be in one process.
    if library.version != table::DRIVER.version {
        let script = out.join("symbols.map");
        fs::write(&script, format!("{} {{ global: *; }};", library.soname))?;
        command.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(script);
    }
    if !command.arg(source).args(["-ldl", "-o"]).arg(&built).status()?.success() {
        return Err(format!("the stand-in for {} did not build", library.soname).into());
    }
    Ok(built)
}

fn entries(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn collect(name: &str, path: &Path, files: &mut Vec<(String, PathBuf)>) -> io::Result<()> {
    if path.is_file() {
        files.push((name.to_owned(), path.to_owned()));
    } else if path.is_dir() {
        for child in entries(path)? {
            let leaf = child.file_name().unwrap_or_default().to_string_lossy();
            collect(&format!("{name}/{leaf}"), &child, files)?;
        }
    }
    Ok(())
}

/// Writes all contents end to end, an index of names and lengths, and a digest of both.
fn pack(files: &[(String, PathBuf)], out: &Path) -> Result<()> {
    let (mut contents, mut index) = (Vec::new(), String::new());
    for (name, path) in files {
        let bytes = fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
        writeln!(index, "({name:?}, {}),", bytes.len())?;
        contents.extend(bytes);
    }
    let digest = blake3::Hasher::new().update(index.as_bytes()).update(&contents).finalize();
    fs::write(out.join("payload.bin"), contents)?;
    fs::write(out.join("payload_index.rs"), format!("&[{index}]"))?;
    println!("cargo::rustc-env=ATOMSCOPE_PAYLOAD_DIGEST={}", &digest.to_hex()[..24]);
    Ok(())
}
