//! Loaded code, one launch of it, and what any thread needs to run it.

mod cluster;
pub mod crash;
mod dispatch;
mod library;
mod printf;
mod residency;
pub mod services;
mod sums;

pub use cluster::SLOT_MARGIN;
pub use dispatch::{Dispatch, THREAD_STACK_BYTES, unflatten};
pub use library::Library;
pub use residency::occupancy;
