//! The unpacked helper, runtime library and headers, and calls to the helper.

use std::env;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use crate::llvm::{Llvm, Package};
use crate::protocol::{self, Outcome, Reply, Request};
use crate::{Cache, Code, CodeKind, Image, Key, Pin};

#[derive(Debug, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum CompileError {
    /// The source is wrong or unsupported; this is the compiler's log.
    #[error("{0}")]
    Rejected(String),
    #[error("the compiler could not do its job: {0}")]
    Helper(String),
}

/// A directory whose name is a digest of its contents. It is not evicted while this value lives.
#[derive(Clone, Debug)]
pub struct Toolchain {
    root: PathBuf,
    _pin: Arc<Pin>,
}

impl Toolchain {
    /// The command sets this for the programs that it starts.
    pub const VARIABLE: &str = "ATOMSCOPE_TOOLCHAIN";
    /// Clang looks for headers in the directories that these list.
    pub const SEARCH_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];
    pub const HELPER: &str = "bin/atomscope-compiler";
    pub const LIBRARY: &str = "lib/libatomscope.so";
    /// The headers that programs include.
    pub const INCLUDE: &str = "include";
    /// Source code that the helper compiles itself.
    pub const SUPPORT: &str = "support";
    /// What stands for the root in debug information, which must hold no absolute path of ours.
    pub const SHOWN_AS: &str = "<atomscope>";

    pub fn at(root: PathBuf) -> Self {
        Self { _pin: Pin::new(&root).into(), root }
    }

    pub fn from_environment() -> Option<Self> {
        crate::environment::variable(Self::VARIABLE).map(|root| Self::at(root.into()))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Stands for our version in every cache key.
    pub fn key(&self) -> Key {
        Key::of(self.root.file_name().unwrap_or_default().as_encoded_bytes())
    }

    pub fn call(&self, request: &Request) -> Result<Reply, CompileError> {
        self.exchange(request).map_err(|error| CompileError::Helper(error.to_string()))?
    }

    fn exchange(&self, request: &Request) -> std::io::Result<Outcome> {
        // A file, not a pipe: a helper that dies early must not raise SIGPIPE in the user's program.
        let mut input = tempfile::tempfile()?;
        protocol::send(&mut input, request)?;
        input.rewind()?;
        let output = self.helper()?.stdin(input).output()?;
        protocol::receive(&output.stdout[..]).map_err(|_| {
            let said = String::from_utf8_lossy(&output.stderr);
            // Clang's package brings the library, and is how we find one that is not the system's.
            let package = if Llvm::find().is_some() { Package::LIBRARY } else { Package::CLANG };
            let hint = if said.contains("libLLVM") { format!("\n{package}") } else { String::new() };
            std::io::Error::other(format!("it ended with {}: {}{hint}", output.status, said.trim_end()))
        })
    }

    /// What leads a child process to this toolchain, and to the clang that this process has.
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let clang = Llvm::find().map(|llvm| (Llvm::VARIABLE, llvm.clang()));
        [(Self::VARIABLE, self.root())].into_iter().chain(clang)
    }

    /// It runs from the cache, so it must be told where LLVM is.
    fn helper(&self) -> std::io::Result<Command> {
        const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
        let mut helper = Command::new(self.root.join(Self::HELPER));
        helper.envs(self.variables());
        if let Some(directory) = Llvm::find().and_then(Llvm::private_library_directory) {
            let given = env::var_os(LIBRARY_PATH).filter(|list| !list.is_empty());
            let directories = [directory].into_iter().chain(given.iter().flat_map(env::split_paths));
            helper.env(LIBRARY_PATH, env::join_paths(directories).map_err(std::io::Error::other)?);
        }
        Ok(helper)
    }

    pub(crate) fn code_key(&self, image: &Image, kind: CodeKind) -> Key {
        Key::of_value(&(self.key(), image.key(), kind))
    }

    /// An image's code, from the cache or else from the helper.
    pub fn derive(&self, cache: &Cache, image: &Image, kind: CodeKind) -> Result<Code, CompileError> {
        let key = self.code_key(image, kind);
        if let Some(code) = cache.get(key) {
            return Ok(code);
        }
        let mut reply = self.call(&Request::Derive { image: image.clone(), kind })?;
        let code = reply.bundles.pop().and_then(|mut bundle| bundle.codes.pop());
        let code = code.ok_or_else(|| CompileError::Helper("it returned no code".into()))?;
        // A cache that cannot be written only costs time.
        let _ = cache.put(key, &code);
        Ok(code)
    }
}
