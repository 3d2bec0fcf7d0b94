//! atomscope's race checker: events in, findings out.
//!
//! It keeps one happens-before relation over work-items, copies and the host, with the scoped
//! releases and acquires of PTX, HSA and OpenCL. `docs/memory-model.md` gives the rules. Where the
//! vendors differ it takes the more lenient rule: it may miss a race, and should not invent one.
//!
//! ```
//! use atomscope_checker::{Access, Checker, Command, Item, Kind, Site};
//!
//! let mut checker = Checker::new();
//! let site = checker.add_site(Site::default());
//! let region = checker.create_region(4, 0);
//! // Two fills of one buffer, neither of which follows the other.
//! for command in [checker.submit(&[]), checker.submit(&[])] {
//!     checker.begin_command(command, Command::default());
//!     let group = checker.begin_group(command, [0; 3], 1, 0);
//!     checker.write(Item { group, index: 0 }, Access { site, region, offset: 0, bytes: 4 }, |_| false);
//!     checker.end_group(group);
//!     checker.end_command(command);
//! }
//! assert_eq!(checker.take_findings()[0].kind, Kind::DataRace);
//! ```

#![forbid(unsafe_code)]

// The interface.
mod checker;
mod event;
mod finding;
pub mod pipes;

// Who knows what.
mod clock;
mod copies;
mod group;
mod knowledge;
mod residents;
mod timeline;

// Who accessed what.
mod access;
mod arena;
mod history;
mod record;
mod shadow;
mod signal;
mod usual;
mod viewpoint;

// From a race to a finding.
mod fold;
mod hypothesis;
mod log;
mod reporter;
mod spelling;
mod text;
mod verdict;

pub use checker::Checker;
pub use copies::Transfer;
pub use event::{
    Access, Atomic, Barrier, Command, CommandId, Effect, Fence, GroupId, Item, Language, Launch,
    MAX_GROUP_ITEMS, RegionId, Site, SiteId, Usage,
};
pub use finding::{Change, Finding, Kind, Limit, Mode, Place, Repair, Severity, Side};
pub use usual::{Glimpse, Window};
