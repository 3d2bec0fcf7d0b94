//! How a sweep and the runtime share the work of wave calls.
//!
//! The code runs each work-item as far as its next wave call, barrier or end, and notes in [`Lanes`] where it has
//! stopped. [`WaveCalls::advance`] then makes the calls that can go ahead, and says who goes on next.

use crate::abi::{Group, MAX_GROUP_ITEMS};

/// In [`Lanes::places`], with the code's own number for the barrier in the other bits.
pub const AT_BARRIER: u32 = 1 << 31;
/// In [`Lanes::places`], with a number of the code's own. The work-item waits for nobody and keeps its value, but goes on
/// together only with those that have the same value.
pub const PAUSE: u32 = 1 << 30;
/// In [`Lanes::places`].
pub const ENDED: u32 = u32::MAX;

/// Flags for [`WaveCalls::advance`]. This one says that the whole group has just come from its start or from a barrier.
pub const FIRST: u32 = 1;
/// Without these, the code does not write the high halves, which count as zero.
pub const WIDE_VALUES: u32 = 2;
pub const WIDE_MASKS: u32 = 4;

/// A word for each work-item, by its index. Rows a multiple of 4 KiB apart would share cache sets.
pub type Row = [u32; MAX_GROUP_ITEMS as usize + 16];

#[repr(C, align(64))]
pub struct Lanes {
    /// The site of the wave call at which each work-item has stopped, or [`AT_BARRIER`], [`PAUSE`] or [`ENDED`].
    pub places: Row,
    /// The low halves, then the high ones. A call with no mask has its rank here.
    pub masks: [Row; 2],
    /// What each gives its call, and then what it gets.
    pub values: [Row; 2],
    pub operands: Row,
    /// The work-items that go on next.
    pub runs: [Run; MAX_GROUP_ITEMS as usize],
    pub run_count: u32,
}

/// Work-items that follow each other along x.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Run {
    /// Of the first.
    pub index: u32,
    pub id: [u32; 3],
    pub count: u32,
}

#[repr(C)]
pub struct WaveCalls {
    pub lanes: *mut Lanes,
    /// Returns a place. If that is a wave call or a pause, [`Lanes::runs`] has the work-items that now leave it. If it is
    /// a barrier, all that have not ended are there, and the first run starts with one of them.
    pub advance: unsafe extern "C" fn(group: *const Group, lanes: *mut Lanes, flags: u32) -> u32,
}
