//! The installation of LLVM 22 that compiles for us.
//!
//! Its clang is found first, by looking at names alone, because a run from a warm cache asks too. Everything else is
//! looked for near that clang, so that the parts of two installations are not mixed.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fmt, fs};

use crate::{Key, environment, paths};

const VERSION: &str = "22";

/// conda-forge's compilers keep their C and C++ libraries in directories of this name.
pub const CONDA_TRIPLE: &str = "x86_64-conda-linux-gnu";

/// Where a directory that holds a copy of the command, such as a toolkit, has a link to the clang of the original.
pub const CLANG_LINK: &str = "libexec/clang";

/// What has a missing part. It is shown as the advice to install that.
#[derive(Clone, Copy, Debug)]
pub struct Package {
    debian: &'static str,
    conda: &'static str,
}

impl Package {
    pub const CLANG: Self = Self { debian: "clang-22", conda: "clangxx_impl_linux-64=22" };
    pub const LLD: Self = Self { debian: "lld-22", conda: "lld=22" };
    pub const LIBRARY: Self = Self { debian: "libllvm22", conda: "libllvm22" };
    pub const OPENMP: Self = Self { debian: "libomp-22-dev", conda: "llvm-openmp=22" };
    /// conda-forge has no libclc, so our own package carries it.
    pub const LIBCLC: Self = Self { debian: "libclc-22", conda: "atomscope" };
}

impl fmt::Display for Package {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "install the package {} (with conda, {})", self.debian, self.conda)
    }
}

#[derive(Debug)]
pub struct Llvm {
    /// As it was found, since it may be a link to a wrapper that goes by its name.
    clang: PathBuf,
    /// The directory above the real file's.
    prefix: PathBuf,
    is_conda: bool,
    key: Key,
}

impl Llvm {
    /// Names clang. The command sets it for the programs that it starts, which may have another `PATH`.
    pub const VARIABLE: &str = "ATOMSCOPE_CLANG";

    /// The one that the variable names, or else the one beside this executable, or else the first on the `PATH`.
    pub fn find() -> Option<&'static Self> {
        static FOUND: LazyLock<Option<Llvm>> = LazyLock::new(|| match Llvm::named() {
            Some(clang) => Llvm::with_clang(clang.into()),
            None => env::current_exe()
                .ok()
                .and_then(|executable| Llvm::beside(executable.parent()?))
                .or_else(|| Llvm::among(&search_path())),
        });
        FOUND.as_ref()
    }

    /// The variable's value.
    pub fn named() -> Option<OsString> {
        environment::variable(Self::VARIABLE).filter(|value| !value.is_empty())
    }

    /// An environment of conda's need not be active.
    fn beside(directory: &Path) -> Option<Self> {
        let linked = || Self::with_clang(fs::read_link(directory.parent()?.join(CLANG_LINK)).ok()?);
        Self::among(&[directory.into()]).or_else(linked)
    }

    fn among(directories: &[PathBuf]) -> Option<Self> {
        let named = |name: String| {
            directories.iter().filter_map(move |directory| Self::with_clang(directory.join(&name)))
        };
        // Clang's own headers lie under its version, but one prefix can hold several versions, each with it in its name.
        let is_right_version = |llvm: &Self| {
            let real = llvm.clang.canonicalize().unwrap_or_default();
            match real.file_name().and_then(|name| name.to_str()?.strip_prefix("clang-")) {
                Some(version) => version == VERSION,
                None => llvm.library_directories().any(|it| it.join("clang").join(VERSION).is_dir()),
            }
        };
        named(format!("clang-{VERSION}")).next().or_else(|| named("clang".into()).find(is_right_version))
    }

    fn with_clang(clang: PathBuf) -> Option<Self> {
        let file = fs::metadata(&clang).ok().filter(is_executable)?;
        let real = clang.canonicalize().ok()?;
        let prefix = real.ancestors().nth(2).unwrap_or("/".as_ref()).to_owned();
        Some(Self {
            clang: std::path::absolute(clang).ok()?,
            is_conda: prefix.join(CONDA_TRIPLE).join("sysroot").is_dir(),
            prefix,
            // A package gives its files the same times on every machine.
            key: Key::of_value(&(real.as_os_str(), file.size(), file.mtime())),
        })
    }

    pub fn clang(&self) -> &Path {
        &self.clang
    }

    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    /// Tells this clang from any other, and so its C++ library from that of any other.
    pub fn key(&self) -> Key {
        self.key
    }

    /// The C library that an environment of conda's compiles against, in place of the system's.
    pub fn conda_sysroot(&self) -> Option<PathBuf> {
        self.is_conda.then(|| self.prefix.join(CONDA_TRIPLE).join("sysroot"))
    }

    fn library_directories(&self) -> impl Iterator<Item = PathBuf> {
        ["lib", "lib64"].into_iter().map(|name| self.prefix.join(name))
    }

    /// One of its shared libraries, such as `libomp.so`.
    pub fn library(&self, name: &str) -> Option<PathBuf> {
        self.library_directories().map(|directory| directory.join(name)).find(|path| path.exists())
    }

    /// The directory of its libLLVM, unless that is the system's, which the dynamic loader finds by itself.
    pub(crate) fn private_library_directory(&self) -> Option<PathBuf> {
        let library = self.library(&format!("libLLVM.so.{VERSION}.1"))?;
        library.parent().filter(|directory| !paths::is_in_system_directory(directory)).map(PathBuf::from)
    }

    /// Whether the file is one of its headers or libraries. A prefix such as `~/.local` has the user's files too.
    pub(crate) fn holds(&self, path: &Path) -> bool {
        // Clang finds the C++ library by a path from its own directory.
        let own: &[&str] =
            if self.is_conda { &["bin/..", "include", "lib"] } else { &["bin/..", "lib/clang"] };
        path.strip_prefix(&self.prefix).is_ok_and(|below| own.iter().any(|part| below.starts_with(part)))
    }

    /// Another of its programs, such as `ld.lld`, with or without the version in its name.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        self.program_among(name, &search_path())
    }

    fn program_among(&self, name: &str, others: &[PathBuf]) -> Option<PathBuf> {
        let own = [self.prefix.join("bin")];
        let versioned = format!("{name}-{VERSION}");
        // Any number of versions share this prefix, and a plain name there is that of the default one.
        let is_shared = self.prefix == Path::new("/usr");
        let says_version = |program: &PathBuf| wrong_version(program).is_none();
        executables(&own, &versioned)
            .chain(executables(&own, name).filter(|program| !is_shared || says_version(program)))
            .chain(executables(others, &versioned))
            .chain(executables(others, name).filter(says_version))
            .next()
    }
}

/// What the program says of its version, unless that is ours. This runs it, so it is not for a warm run.
pub fn wrong_version(program: &Path) -> Option<String> {
    let said = match Command::new(program).arg("--version").stdin(Stdio::null()).output() {
        Ok(output) if output.stdout.is_empty() => String::from_utf8_lossy(&output.stderr).into_owned(),
        Ok(output) => String::from_utf8_lossy(&output.stdout).into_owned(),
        Err(error) => error.to_string(),
    };
    (!said.contains(&format!(" {VERSION}."))).then(|| said.lines().next().unwrap_or_default().into())
}

fn search_path() -> Vec<PathBuf> {
    // This is where programs are looked for without the variable.
    env::split_paths(&env::var_os("PATH").unwrap_or("/bin:/usr/bin".into())).collect()
}

fn executables(directories: &[PathBuf], name: &str) -> impl Iterator<Item = PathBuf> {
    let paths = directories.iter().map(move |directory| directory.join(name));
    paths.filter(|path| fs::metadata(path).is_ok_and(|file| is_executable(&file)))
}

fn is_executable(file: &fs::Metadata) -> bool {
    file.is_file() && file.mode() & 0o111 != 0
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    /// A directory with these empty programs, and these links to them.
    fn tree(programs: &[&str], links: &[(&str, &str)]) -> (tempfile::TempDir, PathBuf) {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        let place = |name: &str| {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            root.join(name)
        };
        for name in programs {
            fs::write(place(name), "").unwrap();
            fs::set_permissions(place(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        links.iter().for_each(|(name, target)| symlink(root.join(target), place(name)).unwrap());
        (directory, root)
    }

    #[test]
    fn a_clang_with_no_version_in_its_name_is_taken_only_if_it_is_ours() {
        let (_directory, root) = tree(
            &[
                "old/bin/clang",
                "old/lib/clang/21/x",
                "both/bin/clang-21",
                "both/lib/clang/22/x",
                "plain/bin/clang",
                "plain/lib64/clang/22/x",
                "named/bin/clang-22",
            ],
            &[("both/bin/clang", "both/bin/clang-21"), ("links/bin/clang", "named/bin/clang-22")],
        );
        let found = |prefixes: &[&str]| {
            let directories: Vec<_> = prefixes.iter().map(|prefix| root.join(prefix).join("bin")).collect();
            Llvm::among(&directories).map(|llvm| llvm.prefix)
        };
        assert_eq!(found(&["old", "both"]), None);
        assert_eq!(found(&["old", "both", "plain"]), Some(root.join("plain")));
        assert_eq!(found(&["old", "links"]), Some(root.join("named")));
        assert_eq!(found(&["plain", "named"]), Some(root.join("named")));
    }

    #[test]
    fn a_copy_of_the_command_follows_its_link() {
        let links = [("kit/libexec/clang", "env/bin/clang-22"), ("moved/libexec/clang", "gone/bin/clang-22")];
        let (_directory, root) = tree(&["env/bin/clang-22"], &links);
        let found = |directory| Llvm::beside(&root.join(directory)).map(|llvm| llvm.clang);
        assert_eq!(found("env/bin"), Some(root.join("env/bin/clang-22")));
        assert_eq!(found("kit/bin"), found("env/bin"));
        assert_eq!(found("moved/bin"), None);
    }

    #[test]
    fn other_programs_come_from_the_same_installation_first() {
        let programs =
            ["env/bin/clang-22", "env/bin/ld.lld", "path/ld.lld-22", "path/llvm-ar-22", "path/llc"];
        let (_directory, root) = tree(&programs, &[]);
        let llvm = Llvm::among(&[root.join("env/bin")]).unwrap();
        let found = |name| llvm.program_among(name, &[root.join("path")]);
        assert_eq!(found("ld.lld"), Some(root.join("env/bin/ld.lld")));
        assert_eq!(found("llvm-ar"), Some(root.join("path/llvm-ar-22")));
        assert_eq!(found("llc"), None, "it does not say that it is of our version");
    }

    #[test]
    fn only_conda_has_the_libraries_of_a_system() {
        let programs = ["home/bin/clang-22", "env/bin/clang-22", "env/x86_64-conda-linux-gnu/sysroot/x"];
        let (_directory, root) = tree(&programs, &[]);
        let holds = |prefix: &str, file| {
            Llvm::among(&[root.join(prefix).join("bin")]).unwrap().holds(&root.join(prefix).join(file))
        };
        assert!(holds("home", "lib/clang/22/include/stddef.h") && !holds("home", "include/mine.h"));
        assert!(holds("env", "include/CL/cl.h") && !holds("env", "src/mine.h"));
    }
}
