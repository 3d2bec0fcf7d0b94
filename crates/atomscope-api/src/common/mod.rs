//! What the vendors' APIs have in common, in terms that belong to none of them.
//!
//! This layer exports no C symbol, and knows no API's flags or status codes. Each API checks its own
//! arguments, decides when its host waits, and translates an [`Error`] into a code of its own.
//!
//! CUDA, HIP and ACL share the objects here, so a stream that one of them makes is valid in the others.
//! OpenCL has its own contexts, queues and events, because they are counted by reference and chosen
//! by argument rather than by thread. It shares only [`rejections`] and the functions in this file.

pub mod arguments;
pub mod context;
pub mod device;
mod error;
pub mod event;
pub mod handles;
pub mod launch_error;
pub mod managed;
pub mod memory;
pub mod refusal;
pub mod registry;
pub mod rejections;
pub mod stream;

use std::sync::{Mutex, MutexGuard, PoisonError};

use atomscope_image::opencl::PREBUILD_VARIABLE;

use error::require;
pub use error::{Error, Result};

/// Ignores poisoning: a panic in one call must not fail every later one.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether a build at run time should also leave PTX in the cache, for a machine with no compiler.
pub fn prebuilds_ptx() -> bool {
    std::env::var_os(PREBUILD_VARIABLE).is_some_and(|backend| backend == "nvidia")
}
