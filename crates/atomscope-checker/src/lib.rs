//! atomscope's race checker: events in, findings out.

#![forbid(unsafe_code)]

mod event;
mod finding;

pub use checker::Checker;
pub use event::{
    Access, Atomic, Barrier, Command, CommandId, Effect, Fence, GroupId, Item, Language, Launch,
    MAX_GROUP_ITEMS, RegionId, Site, SiteId, Usage,
};
pub use finding::{Change, Finding, Kind, Limit, Mode, Place, Repair, Severity, Side};
mod checker;
