#![doc = include_str!("../../../docs/rust.md")]

mod args;
mod cc;
mod child;
mod command;
mod compile;
mod devices;
mod embedded;
mod explain;
mod failure;
mod help;
mod library;
mod orphans;
mod payload;
mod prepare;
mod progress;
mod report_files;
mod run;
mod runs;
mod side_by_side;
mod stand_ins;
mod supervise;
mod terminal;
mod toolkit;

pub use atomscope_atomics::{self as atomics, Target};
pub use atomscope_report::{Allocation, Finding, Kind, Place, Severity, Site, WorkItem};
pub use atomscope_runtime::Backend;
#[doc(hidden)]
pub use command::main;
pub use library::{Error, Extent, Launch, Output, Program, Report, Result, Source};
pub use zerocopy;
