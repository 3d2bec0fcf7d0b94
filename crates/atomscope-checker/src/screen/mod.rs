//! The rules of the *screen*, a light check of groups that run on several threads at once.
//!
//! It knows only program order, barriers and syncs of whole waves, and it finds no race: it shows that there is none,
//! or it has a *doubt*. The engine then undoes the groups' work, and gives them to the [`Detector`](crate::Detector).
//! So a rule here may doubt wrongly, but must never pass two accesses that race.

mod marks;
mod shared;

pub use marks::{Care, Found, GroupMarker, MarkFormat, Meeting};
pub use shared::{SharedScreen, Touch};
