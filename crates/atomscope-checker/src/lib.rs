//! atomscope's race detector: events in, races out. `docs/checker.md` is the guide to it.
//!
//! It keeps one happens-before relation over work-items, copies and the host, with scoped releases and
//! acquires. `docs/memory-model.md` gives the rules. Where the vendors differ, flags on a command or a site
//! say whose rule holds.
//!
//! It knows no source language and produces no text. Sites, regions and commands are numbers that the
//! caller gives it, and `atomscope-report` puts a [`Race`] into words.
//!
//! ```
//! use atomscope_checker::{Access, Cause, Command, Detector, GroupShape, Item, Site};
//!
//! let mut detector = Detector::new();
//! let site = detector.add_site(Site::default());
//! let region = detector.create_region(4, 0);
//! // Two fills of one buffer, neither of which follows the other.
//! for command in [detector.submit(&[]), detector.submit(&[])] {
//!     detector.begin_command(command, Command::default());
//!     let group = detector.begin_group(command, GroupShape::ONE_ACTOR);
//!     detector.write(Item { group, index: 0 }, Access { site, region, offset: 0, bytes: 4 }, |_| false);
//!     detector.end_group(group);
//!     detector.end_command(command);
//! }
//! assert_eq!(detector.take_races()[0].cause, Cause::Unordered);
//! ```

#![forbid(unsafe_code)]

// The interface.
mod cluster;
pub mod data_cache;
mod dependent;
mod detector;
mod event;
mod excuse;
mod host;
pub mod pipes;
mod race;
pub mod screen;

// Which accesses happen before which.
mod order;
// The past accesses to each byte.
mod shadow;
// The same for groups that a screen has passed.
mod footprint;
// A new access against those.
mod check;
// Why two accesses race, and what would repair it.
mod diagnosis;

pub use check::{
    Arrival, AsyncActor, AsyncTicket, FastAccess, Phase, ShadowCursor, Stale, Summing, UnorderedSum,
    WeakAtomic,
};
pub use cluster::{Lanes, Moment};
pub use detector::Detector;
pub use diagnosis::stale::{StaleRead, StaleReadId};
pub use diagnosis::{Purpose, SiteFlow};
pub use event::{
    Access, Atomic, Barrier, Command, CommandId, Effect, Fence, GroupId, GroupShape, HostThread, Item,
    Launch, MAX_ACTORS_PER_GROUP, RegionId, Site, SiteId, SpaceOrder, Transfer, Usage,
};
pub use excuse::Excuse;
pub use footprint::{Layer, Legend, PageLayers, Role, Vetted, Visits};
pub use host::Knowledge;
pub use race::{
    Cause, Change, LastWrite, Limit, LockFlaw, Mode, Race, RaceId, RacedAccess, Repair, Sighting,
};
pub use shadow::PAGE_BYTES;
