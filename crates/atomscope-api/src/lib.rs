//! The C entry points, one module for each vendor API.

mod acl;
mod cuda_hip;
mod launcher;
mod opencl;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning: a panic in one call must not fail every later one.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
