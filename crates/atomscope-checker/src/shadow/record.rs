//! A past access in eight bytes.

use super::access_kind::AccessKindId;
use crate::event::MAX_ACTORS_PER_GROUP;
use crate::order::tick::Tick;

pub const ITEM_BITS: u32 = MAX_ACTORS_PER_GROUP.ilog2();

/// When, by whom and how an access was made. Its tick names its group, so with the index of its item it
/// names its actor. The default, with tick zero, is always retired.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Record(pub u64);

impl Record {
    #[inline]
    pub fn new(tick: Tick, item: u32, kind: AccessKindId) -> Self {
        Self(u64::from(tick.0) << u32::BITS | u64::from(kind.0 << ITEM_BITS | item))
    }

    #[inline]
    pub fn tick(self) -> Tick {
        Tick((self.0 >> u32::BITS) as u32)
    }

    #[inline]
    pub fn item(self) -> u32 {
        self.0 as u32 % MAX_ACTORS_PER_GROUP
    }

    #[inline]
    pub fn kind(self) -> AccessKindId {
        AccessKindId(self.0 as u32 >> ITEM_BITS)
    }
}
