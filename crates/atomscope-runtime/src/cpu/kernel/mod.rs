//! Loaded code, one launch of it, and what any thread needs to run it.

pub mod crash;
mod dispatch;
mod library;
mod printf;
pub mod services;

pub use dispatch::{Dispatch, unflatten};
pub use library::Library;
