//! What the checker finds.

use std::sync::Arc;

use atomscope_atomics::{Op, Scope, Space, Type};

use crate::event::{Command, SiteId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    DataRace,
    NarrowScope,
    MissingRelease,
    MissingAcquire,
    SameValueWrite,
    GuardRead,
    VolatileSync,
    DmaMode,
}

impl Kind {
    /// The name in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::DataRace => "data-race",
            Self::NarrowScope => "narrow-scope",
            Self::MissingRelease => "missing-release",
            Self::MissingAcquire => "missing-acquire",
            Self::SameValueWrite => "same-value-write",
            Self::GuardRead => "guard-read",
            Self::VolatileSync => "volatile-sync",
            Self::DmaMode => "dma-mode",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Warning,
    Error,
}

/// A registered site, with the line that it was registered with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub site: SiteId,
    pub file: Arc<str>,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Plain,
    Volatile,
    Atomic(Scope),
    /// By an Ascend core's pipe.
    Copy,
    AtomicCopy(Op, Type),
}

/// One of the two accesses of a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Side {
    pub place: Place,
    pub writes: bool,
    pub mode: Mode,
    pub command: Command,
    pub group: [u32; 3],
    /// The work-item's id in its group.
    pub item: [u32; 3],
}

/// A change to the program. A finding's repairs together would have made its accesses safe.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repair {
    pub place: Place,
    pub change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    WidenAtomic {
        has: Scope,
        needs: Scope,
    },
    WidenFence {
        has: Scope,
        needs: Scope,
    },
    /// This atomic carried the signal, and nothing released before it.
    Release {
        needs: Scope,
    },
    /// This atomic or volatile read took the signal, and nothing acquired after it.
    Acquire {
        needs: Scope,
    },
    /// This barrier lies between the accesses, but does not name their space.
    NameSpace,
}

impl Change {
    /// The scope that the repair must have.
    pub fn needs(self) -> Option<Scope> {
        match self {
            Self::WidenAtomic { needs, .. }
            | Self::WidenFence { needs, .. }
            | Self::Release { needs }
            | Self::Acquire { needs } => Some(needs),
            Self::NameSpace => None,
        }
    }
}

/// Two conflicting accesses that nothing orders, and all the others with the same cause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Counts up from 0. A finding given out again with the same id replaces the earlier one.
    pub id: usize,
    pub kind: Kind,
    pub severity: Severity,
    pub earlier: Side,
    pub later: Side,
    /// The narrowest scope that holds both sides.
    pub distance: Scope,
    /// Whether both sides belong to one launch.
    pub same_command: bool,
    /// `Global` or `Shared`.
    pub space: Space,
    /// The region's tag; 0 for shared memory.
    pub region_tag: u64,
    /// A byte that both sides access.
    pub offset: u64,
    pub repairs: Vec<Repair>,
    /// Accesses on other lines that were folded into this finding.
    pub folded: Vec<Place>,
    /// How many accesses met the fault.
    pub count: u64,
}

/// A bound that was reached, so that the findings are not the whole story.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Limit {
    /// A race reached back beyond the remembered synchronisation, so its kind may be too general.
    History,
    /// Some repeats of a warning were counted without asking whether they were errors.
    Repeats,
    /// The checker ran out of timestamps or sites, and left accesses unchecked.
    Capacity,
}

impl Limit {
    /// A sentence for the closing summary.
    pub const fn description(self) -> &'static str {
        match self {
            Self::History => {
                "a race reached back beyond the synchronisation that is remembered, so a missing fence \
                 or narrow scope may be reported as a plain data race"
            }
            Self::Repeats => "some repeats of a missing-acquire warning were counted but not examined",
            Self::Capacity => {
                "the race checker ran out of timestamps or sites, and some accesses were not checked"
            }
        }
    }
}
