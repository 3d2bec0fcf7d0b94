//! Checks a new access against the shadow of its bytes, and records it there.
//!
//! [`fast_path`] and [`thorough`] take an access that plainly has no race, and [`full`] takes any. [`atomics`] adds
//! what an atomic does to the order, and [`async_accesses`] is for those that a work-item only issues. [`weak`]
//! lets an atomic load read an older value than the latest, and [`sums`] finds float sums that depend on order.

mod async_accesses;
mod atomics;
mod fast_path;
mod full;
mod phases;
mod sums;
mod thorough;
mod weak;

pub use async_accesses::{AsyncActor, AsyncTicket};
pub use fast_path::{FastAccess, ShadowCursor};
pub(crate) use full::accessor;
pub use phases::{Arrival, Phase};
pub(crate) use sums::Sums;
pub use sums::{Summing, UnorderedSum};
pub use weak::{Stale, WeakAtomic};
