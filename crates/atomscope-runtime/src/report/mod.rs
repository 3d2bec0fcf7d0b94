//! What a process tells the command that started it.
//!
//! The command names a session directory in [`SESSION_VARIABLE`]. Each process appends
//! [`Record`]s to a file of its own there as things happen, so a crash loses none. Without a
//! session, findings, refusals and limits go to standard error.

mod finding;
mod host_stack;
mod session;

pub use finding::{Allocation, Finding, Kind, Place, Severity, Site, WorkItem};
pub use host_stack::{Frame, HostStack};
pub use session::{
    FindingId, Launch, Record, SESSION_VARIABLE, SessionReader, finding, limit, recount, refusal, revise,
    stopped, unchecked,
};
