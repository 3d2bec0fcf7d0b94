//! CUDA's and HIP's runtime APIs. They differ in little but their prefix, so each function is written
//! once and exported under both names. Layouts and numbers match `include/atomscope/host`.

#[macro_use]
pub mod entry;

mod ascend;
pub mod context;
mod copy;
pub mod device;
pub mod error;
pub mod event;
pub mod handles;
mod lacking;
mod launch;
pub mod memory;
mod module;
mod properties;
mod registry;
mod rtc;
pub mod stream;

use crate::lock;

/// Whose name a function was called by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Cuda,
    Hip,
}
