//! Whole modules of PTX, which a running program hands to CUDA's driver or which `explain` is given.

use atomscope_atomics::Target;
use serde::{Deserialize, Serialize};

use crate::protocol::Request;
use crate::{Bundle, Cache, CompileError, GivenFile, Inputs, Key, Toolchain};

/// The most PTX that one build takes.
pub const MOST_BYTES: usize = 64 << 20;

/// A language whose own compiler has made the PTX. It behaves as CUDA does, and has words of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Triton,
    /// Triton's lower-level language, in which the user manages shared memory.
    Gluon,
    Numba,
}

impl Origin {
    /// Whether one operation works on a block of elements, which its compiler deals out to the threads.
    pub fn has_blocks(self) -> bool {
        matches!(self, Self::Triton | Self::Gluon)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    /// The path names the PTX in errors, and in findings where it has no `.loc`. The bytes may hold several
    /// modules one after another, which are linked.
    pub source: GivenFile,
    pub target: Target,
}

impl Build {
    pub fn check_size(&self) -> Result<(), CompileError> {
        let (path, most) = (self.source.path.display(), MOST_BYTES >> 20);
        match self.source.bytes.len() {
            0..=MOST_BYTES => Ok(()),
            _ => Err(CompileError::Rejected(format!("{path}: error: the PTX has more than {most} MiB\n"))),
        }
    }

    /// A kernel that has an instruction which we lack is no error here. It is refused at its launch.
    pub fn run(&self, toolchain: &Toolchain, cache: &Cache) -> Result<Bundle, CompileError> {
        self.check_size()?;
        // An image quotes the files that `.file` names, and a relative name depends on the working directory.
        let names_files = self.source.bytes.windows(5).any(|word| word == b".file");
        let directory = std::env::current_dir().ok().filter(|_| names_files).map(|it| it.into_os_string());
        let key = Key::of_value(&("ptx", toolchain.key(), self, directory));
        if let Some(bundle) = cache.get_current(key) {
            return Ok(bundle);
        }
        let started = std::time::SystemTime::now();
        let mut reply = toolchain.call(&Request::Ptx(self.clone()))?;
        let bundle =
            reply.bundles.pop().ok_or_else(|| CompileError::Helper("it returned no image".into()))?;
        if let Some(inputs) = Inputs::of(reply.dependencies, started) {
            // A cache that cannot be written only costs time.
            let _ = cache.put(key, &(inputs, &bundle));
        }
        Ok(bundle)
    }
}
