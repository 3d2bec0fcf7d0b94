//! Happens-before: which past accesses each work-item is ordered after.
//!
//! Most order costs one comparison of ticks: that of streams ([`timeline`]) and of barriers ([`group`]).
//! Only work-items that synchronise through atomics, fences or wave syncs get vector clocks of their own
//! ([`thread_clocks`]), which pass from one to another through a cell's [`release_sequence`].

pub mod clock;
pub mod domain;
pub mod group;
pub mod outlet;
pub mod release_sequence;
pub mod residents;
pub mod thread_clocks;
pub mod tick;
pub mod timeline;
pub mod total_order;
