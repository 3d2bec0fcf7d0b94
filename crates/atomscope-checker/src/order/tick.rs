//! The detector's time.

use std::ops::{Add, Sub};

/// A point in one group's time. The [`Timeline`](super::timeline::Timeline) hands ticks to groups in
/// blocks, so a tick also names its group and its command.
///
/// A work-item's tick advances only when it synchronises. All of its accesses between two such points
/// share a tick, since whoever is ordered after one of them is ordered after all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tick(pub u32);

impl Tick {
    /// Before every access. It marks empty shadow, and a clock's entry that knows nothing.
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self(u32::MAX);
}

impl Add<u32> for Tick {
    type Output = Self;

    #[inline(always)]
    fn add(self, ticks: u32) -> Self {
        Self(self.0 + ticks)
    }
}

/// It wraps, so that one comparison of the difference tests both ends of a range.
impl Sub for Tick {
    type Output = u32;

    #[inline(always)]
    fn sub(self, earlier: Self) -> u32 {
        self.0.wrapping_sub(earlier.0)
    }
}
