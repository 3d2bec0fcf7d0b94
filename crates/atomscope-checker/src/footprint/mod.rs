//! What the detector keeps of groups that a [screen](crate::screen) has passed.
//!
//! Such groups release nothing, so only the end of their launch can order their accesses before anything else. One access
//! of each role then stands in for all the others to its cell, and the screen's marks are just those. They are kept as
//! they came, in packed [`Layer`]s. Mostly the host waits, or the next launch's take their place, before anything needs
//! them. Otherwise the first access to a page [unpacks](unpack) them into its cells, as ordinary records.

mod admit;
mod layer;
mod unpack;

use std::rc::Rc;

use atomscope_atomics::Scope;

pub use admit::Vetted;
pub use layer::{Layer, Role};

use crate::event::{Effect, GroupShape, RegionId, SiteId};
use crate::order::group::Group;
use crate::order::tick::Tick;
use crate::order::timeline::Timeline;
use crate::screen::MarkFormat;
use crate::shadow::access_kind::{AccessKind, AccessKinds, Operation};
use crate::shadow::accessor::Accessor;
use crate::shadow::record::Record;

/// The sites of some consecutive groups' visits.
#[derive(Default)]
pub struct Visits {
    /// The first group's place among those of the screen.
    pub first_group: u32,
    /// By group, where its visits start among `sites`.
    pub starts: Vec<u32>,
    pub sites: Vec<SiteId>,
}

/// What a screen's marks mean.
pub struct Legend {
    pub format: MarkFormat,
    /// In the order of their groups.
    pub visits: Vec<Visits>,
    /// That of all its atomics in global memory, if it has any. They are relaxed.
    pub scope: Option<Scope>,
    pub group_items: u32,
}

impl Legend {
    pub fn site_of(&self, mark: u32) -> SiteId {
        let group = self.format.group(mark);
        let visits = &self.visits[self.visits.partition_point(|visits| visits.first_group <= group) - 1];
        let start = visits.starts[(group - visits.first_group) as usize];
        visits.sites[(start + self.format.visit(mark)) as usize]
    }
}

/// A screen's layers on one page, in the order of their [`Role`]s.
pub struct PageLayers {
    pub region: RegionId,
    /// Of the page's first byte.
    pub offset: u64,
    pub layers: Vec<Layer>,
}

/// A screen in the detector's time.
struct Origin {
    legend: Legend,
    /// That of an empty group, which the screen's own follow directly. It knows what each of them knew as it began.
    tick: Tick,
}

/// A layer that the shadow holds.
pub(crate) struct Footprint {
    layer: Layer,
    origin: Rc<Origin>,
    /// Any of its records. They all conflict with the same accesses, and become known together.
    sample: Record,
}

impl Origin {
    fn kind_of(&self, mark: u32, role: Role, kinds: &mut AccessKinds) -> AccessKind {
        let scope = self.legend.scope.unwrap_or(Scope::Device);
        let atomic = |effect| Operation::Atomic { effect, scope, fenced: false };
        let operation = match role {
            Role::Write => Operation::Write { fenced: false },
            Role::Read => Operation::Read,
            Role::AtomicLoad => atomic(Effect::Load),
            Role::Update | Role::Sum => atomic(Effect::Update),
        };
        kinds.get(self.legend.site_of(mark), operation)
    }

    fn record_of(&self, mark: u32, kind: AccessKind) -> Record {
        let format = self.legend.format;
        Record::new(
            Timeline::tick_of_later_group(self.tick, 1 + format.group(mark)),
            format.item(mark),
            kind.id,
        )
    }

    fn record_in(&self, mark: u32, role: Role, kinds: &mut AccessKinds) -> Record {
        self.record_of(mark, self.kind_of(mark, role, kinds))
    }

    /// The empty group, as if it were live.
    fn stand_in(&self, timeline: &Timeline) -> Group {
        let (mut group, shape) =
            (Group::blank(), GroupShape { items: self.legend.group_items, ..GroupShape::ONE_ACTOR });
        group.begin(timeline.group_at(self.tick), self.tick, shape, timeline);
        // These hold only for a group that begins now.
        (group.siblings, group.unreleased_siblings) = Default::default();
        group
    }
}

/// For a record of a screen whose [`Origin::stand_in`] this is. To take all memory for coarse-grained only loses order.
fn accessor<'a>(
    (timeline, kinds): (&'a Timeline, &'a AccessKinds),
    stand_in: &'a Group,
    new: Record,
    kind: AccessKind,
) -> Accessor<'a> {
    Accessor { new, is_coarse: true, ..crate::check::accessor(timeline, kinds, stand_in, false, 0, kind) }
}
