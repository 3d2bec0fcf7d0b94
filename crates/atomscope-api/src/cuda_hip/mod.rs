//! CUDA's and HIP's runtime APIs. They differ in little but their prefix, so each function is written
//! once and exported under both names. Layouts and numbers match `include/atomscope/host`.

#[macro_use]
mod entry;

mod context;
mod copy;
mod device;
mod error;
mod event;
mod handles;
mod launch;
mod memory;
mod properties;
mod registry;
mod stream;

use crate::lock;

/// Whose name a function was called by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Api {
    Cuda,
    Hip,
}
