//! Runs and checks GPU programs that use atomics, with no vendor SDK.

mod args;
mod cc;
mod child;
mod command;
mod compile;
mod devices;
mod explain;
mod failure;
mod help;
mod payload;
mod prepare;
mod report;
mod run;
mod terminal;
mod toolkit;

#[doc(hidden)]
pub use command::main;
