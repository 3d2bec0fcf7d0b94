//! The library for Rust programs. It compiles as the command does, and makes each launch in a process
//! of its own: so a kernel cannot break Rust's guarantees, and parallel tests share no findings.

mod arguments;
mod error;
mod launch;
mod process;
mod program;
mod report;
mod source;

pub use error::{Error, Result};
pub use launch::{Extent, Launch, Output};
pub use program::Program;
pub use report::Report;
pub use source::Source;
