//! Running clang and lld.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use atomscope_image::llvm::{self, Llvm, Package};
use atomscope_image::{Key, Toolchain};

use crate::sites::TOOLCHAIN_PATH;
use crate::{Error, conda};

#[derive(Clone, Copy)]
pub struct Tool {
    name: &'static str,
    package: Package,
}

pub const CLANG: Tool = Tool { name: "clang", package: Package::CLANG };
pub const LLD: Tool = Tool { name: "ld.lld", package: Package::LLD };

/// Gives bitcode with line tables, and with no pass run on it.
pub const RAW_BITCODE: [&str; 10] = [
    "-O2",
    "-Xclang",
    "-disable-llvm-passes",
    "-gline-tables-only",
    "-fno-discard-value-names",
    // Vendors' compilers let kernels pun types and spin for ever.
    "-fno-strict-aliasing",
    "-fno-finite-loops",
    "-fno-threadsafe-statics",
    "-emit-llvm",
    "-c",
];

pub struct Output {
    pub stdout: Vec<u8>,
    pub log: String,
}

impl Tool {
    pub fn path(self) -> Result<PathBuf, Error> {
        let Some(llvm) = Llvm::find() else {
            let missing = Error::Missing { what: "clang 22", package: Package::CLANG };
            return Err(Llvm::named().map_or(missing, Error::MisnamedClang));
        };
        if self.name == CLANG.name {
            return Ok(llvm.clang().into());
        }
        llvm.program(self.name).ok_or(Error::Missing { what: "lld 22", package: self.package })
    }

    /// If there is no such tool, [`Self::run`] says so.
    pub fn command(self) -> Command {
        let mut command = Command::new(self.path().unwrap_or_default());
        // With this, which an active environment's compilers set, conda-forge's clang takes that one's headers.
        command.env_remove("CONDA_BUILD_SYSROOT").stdin(Stdio::null());
        command
    }

    /// A failure is the source's fault, and carries the tool's own messages.
    pub fn run(self, command: &mut Command) -> Result<Output, Error> {
        if self.name == CLANG.name {
            // A log is shown as plain text, since its escape codes could not be told from those in the user's paths.
            command.arg("-fno-color-diagnostics").args(conda::compile_flags());
        }
        let output = command.output().map_err(|error| self.path().err().unwrap_or(error.into()))?;
        let log = String::from_utf8_lossy(&output.stderr).into_owned();
        if output.status.success() {
            Ok(Output { stdout: output.stdout, log })
        } else if ["'omp.h' file not found", "library -lomp"].iter().any(|error| log.contains(error)) {
            Err(Error::Missing { what: "clang's OpenMP", package: Package::OPENMP })
        } else {
            Err(Error::Source(log))
        }
    }
}

/// A tool of another version fails in ways that look like the source's fault, so a failure asks this.
pub fn wrong_version() -> Option<Error> {
    [CLANG, LLD].into_iter().find_map(|tool| {
        let path = tool.path().ok()?;
        let found = format!("{} says `{}`", path.display(), llvm::wrong_version(&path)?);
        Some(Error::Mismatched { what: tool.name, found, package: tool.package })
    })
}

/// For the key of whatever is kept of clang's work.
pub fn key() -> Option<Key> {
    Llvm::find().map(Llvm::key)
}

/// Clang with our headers, recording no absolute path of its own accord.
pub fn with_headers(toolchain: &Toolchain) -> Command {
    let mut command = CLANG.command();
    command.arg("-isystem").arg(toolchain.root().join(Toolchain::INCLUDE));
    command.arg(format!("-ffile-prefix-map={}={TOOLCHAIN_PATH}", toolchain.root().display()));
    command.args(["-fdebug-compilation-dir=.", "-Wno-unused-command-line-argument", "-D__ATOMSCOPE__"]);
    command
}

/// Standard input that holds `text`.
pub fn input(text: &[u8]) -> io::Result<Stdio> {
    let mut file = tempfile::tempfile()?;
    file.write_all(text)?;
    file.rewind()?;
    Ok(file.into())
}

pub fn ask(arguments: &[String]) -> Result<String, Error> {
    let output = CLANG.run(CLANG.command().args(arguments))?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The directive that puts a file's bytes in assembly.
pub fn include_bytes(path: &Path) -> String {
    format!(".incbin {}", quoted(path))
}

/// Any path as a string literal, of C or of assembly.
pub fn quoted(path: &Path) -> String {
    let octal: String =
        path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    format!("\"{octal}\"")
}

/// Writes an object from assembly, with `bytes` at its end.
pub fn assemble(text: &str, bytes: &[u8], output: &Path) -> Result<(), Error> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(bytes)?;
    let text = format!("{text}\n{}\n.section .note.GNU-stack,\"\",@progbits\n", include_bytes(file.path()));
    let mut command = CLANG.command();
    command.args(["-c", "-x", "assembler", "-", "-o"]).arg(output).stdin(input(text.as_bytes())?);
    CLANG.run(&mut command).map(drop)
}

/// Asks clang to list in `list` the files that it reads. The driver ignores `-MD` in a device pass.
pub fn list_dependencies(command: &mut Command, list: &Path) {
    for flag in ["-sys-header-deps", "-MT", "object", "-dependency-file"] {
        command.args(["-Xclang", flag]);
    }
    command.arg("-Xclang").arg(list);
}

/// Leaves out our own headers.
pub fn read_dependencies(toolchain: &Toolchain, list: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = parse_dependencies(&std::fs::read(list)?);
    paths.retain(|path| !path.starts_with(toolchain.root()));
    Ok(paths)
}

/// Reads a make rule, in which `\ `, `\#` and `$$` are escapes.
pub fn parse_dependencies(rule: &[u8]) -> Vec<PathBuf> {
    use std::os::unix::ffi::OsStringExt;
    let mut words = vec![Vec::new()];
    let mut bytes = rule.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        let literal = match (byte, bytes.peek()) {
            (b'\\', Some(b' ' | b'#')) | (b'$', Some(b'$')) => bytes.next(),
            (b'\\', Some(b'\n')) | (b' ' | b'\n', _) => None,
            _ => Some(byte),
        };
        match (literal, words.last_mut()) {
            (Some(byte), Some(word)) => word.push(byte),
            _ => words.push(Vec::new()),
        }
    }
    let paths = words.into_iter().filter(|word| !word.is_empty()).skip(1);
    paths.map(|path| std::ffi::OsString::from_vec(path).into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependency_paths_are_unescaped() {
        let paths = parse_dependencies(b"object: my\\ kernels/a.cu \\\n  b$$\\#.h\n");
        assert_eq!(paths, [PathBuf::from("my kernels/a.cu"), PathBuf::from("b$#.h")]);
    }
}

#[cfg(test)]
mod properties {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn escaped_dependencies_come_back(paths in prop::collection::vec("[a é#$:/.]{1,8}", 0..5)) {
            let escape = |path: &String| path.replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$");
            let rule = format!("object: {}\n", paths.iter().map(escape).collect::<Vec<_>>().join(" \\\n  "));
            prop_assert_eq!(parse_dependencies(rule.as_bytes()), paths.iter().map(PathBuf::from).collect::<Vec<_>>());
        }
    }
}
