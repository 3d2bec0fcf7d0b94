//! One launch in a process of its own, as the Rust library asks for it. The two ends come from one
//! build, and talk through files in one directory.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Bundle, SharedVariable};

/// In the toolchain: the program's source. Its one argument is the directory.
pub const SOURCE: &str = "support/launcher.c";
/// Holds the [`Job`].
pub const JOB: &str = "job";
/// Holds the [`Ending`], unless the process died.
pub const ENDING: &str = "ending";

#[derive(Serialize, Deserialize)]
pub struct Job {
    /// With code for the back end that the environment names.
    pub bundle: Bundle,
    pub symbol: String,
    pub group_count: [u32; 3],
    pub group_size: [u32; 3],
    pub dimensions: u32,
    pub cooperative: bool,
    pub tiling_key: u64,
    pub dynamic_shared_bytes: u32,
    pub local_arguments: Vec<SharedVariable>,
    /// Packed, with room for the buffers' addresses.
    pub arguments: Vec<u8>,
    pub buffers: Vec<Buffer>,
}

/// An argument that points to device memory.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Buffer {
    /// Of the pointer, in the packed arguments.
    pub offset: u32,
    pub is_returned: bool,
}

impl Buffer {
    pub fn before(self, directory: &Path) -> PathBuf {
        directory.join(format!("before-{}", self.offset))
    }

    pub fn after(self, directory: &Path) -> PathBuf {
        directory.join(format!("after-{}", self.offset))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Ending {
    Finished,
    /// The device does not take this launch.
    Invalid(String),
    /// The kernel started, and failed.
    Failed(String),
    Refused(String),
}
