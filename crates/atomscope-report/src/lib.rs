//! From what a checked program did wrong to what its user reads.
//!
//! ```text
//! a checked process:  Observation --> fold races by cause --> its session file
//! the command:        Collector --> wording --> Filter --> fold by lines --> Report --> text, JSON, SARIF
//! ```
//!
//! The runtime records an [`Observation`]: a fault as typed facts. Everything else happens here: the
//! [`Kind`] and [`Severity`] that it gets, every word of its [`Finding`], in the [`Vocabulary`] of the
//! program's language, and which findings are one.

#![deny(unsafe_code)]

mod baseline;
mod collect;
mod explored;
mod failed_call;
mod filter;
mod finding;
mod float_sums;
mod fold;
mod kind;
mod library;
pub mod observation;
mod printable;
mod racing_pair;
mod render;
mod report;
pub mod session;
mod summary;
mod symbolize;
mod verdict;
mod wording;

pub use baseline::{Baseline, Matched};
pub use collect::{Collector, RunningLaunch};
pub use failed_call::{Call, Rejection};
pub use filter::{BadSuppression, Filter};
pub use finding::{Allocation, Finding, Frame, FrameKind, Place, Site, WorkItem};
pub use float_sums::FloatSum;
pub use kind::{Kind, Severity};
pub use library::{Library, matches_kernel, reviewed, short_name};
pub use observation::Observation;
pub use printable::{printable, printable_line};
pub use report::{Found, Report};
pub use summary::Summary;
pub use verdict::{Verdict, pipe_race_verdict};
pub use wording::{Dialect, Gap, Unseen, Vocabulary, counted};

/// For short lists, which are shown in the order in which their items first came.
fn add_once<T: PartialEq>(list: &mut Vec<T>, new: T) {
    if !list.contains(&new) {
        list.push(new);
    }
}
