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

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Whose name a function was called by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Api {
    Cuda,
    Hip,
}

/// Ignores poisoning: a panic in one call must not fail every later one.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
