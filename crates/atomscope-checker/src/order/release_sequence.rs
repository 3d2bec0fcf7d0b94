//! What the releases into one cell hold for those who read it.

use super::domain::PerDomain;
use super::thread_clocks::{Level, Snapshot};
use super::tick::Tick;
use super::timeline::{Actor, GroupIndex, Timeline};

/// One wave, group, cluster or device, or the system. A release and an acquire synchronise if there is an instance
/// that holds both work-items and that both scopes reach.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ScopeInstance {
    Wave(GroupIndex, u16),
    Group(GroupIndex),
    /// By its first group.
    Cluster(GroupIndex),
    Device(u32),
    System,
}

impl ScopeInstance {
    pub fn around(actor: Actor, level: Level, timeline: &Timeline) -> Self {
        match level {
            Level::Wave => Self::Wave(actor.group, (actor.item / timeline.wave_width(actor.group)) as u16),
            Level::Group => Self::Group(actor.group),
            Level::Cluster => Self::Cluster(timeline.cluster_of(actor.group)),
            Level::Device => Self::Device(timeline.command_of(actor.group).info.device),
            Level::System => Self::System,
        }
    }

    fn can_have_readers(self, timeline: &Timeline) -> bool {
        match self {
            Self::Wave(group, _) | Self::Group(group) | Self::Cluster(group) => timeline.group(group).live,
            Self::Device(_) | Self::System => true,
        }
    }
}

/// The snapshots that were published in a cell since its last store, joined for each scope instance.
/// A cell whose loads may be stale keeps a copy with each of its older values.
#[derive(Clone, Default)]
pub struct ReleaseSequence {
    pub began: Tick,
    /// No other cell's sequence has this number, nor a later one of this cell.
    pub number: u64,
    /// The one work-item that has published here, whose own stores do not end the sequence.
    pub publisher: Option<Actor>,
    /// Sorted.
    snapshots: Vec<(ScopeInstance, PerDomain<Snapshot>)>,
}

impl ReleaseSequence {
    pub fn new(began: Tick, number: u64, publisher: Actor) -> Self {
        Self { began, number, publisher: Some(publisher), snapshots: Vec::with_capacity(1) }
    }

    fn find(&self, instance: ScopeInstance) -> Result<usize, usize> {
        self.snapshots.binary_search_by_key(&instance, |&(instance, _)| instance)
    }

    pub fn get(&self, instance: ScopeInstance) -> Option<&PerDomain<Snapshot>> {
        self.find(instance).ok().map(|index| &self.snapshots[index].1)
    }

    pub fn entry(&mut self, instance: ScopeInstance, timeline: &Timeline) -> &mut PerDomain<Snapshot> {
        if self.snapshots.len() == self.snapshots.capacity() && self.find(instance).is_err() {
            self.snapshots.retain(|(held, _)| held.can_have_readers(timeline));
        }
        let index = self.find(instance).unwrap_or_else(|index| {
            self.snapshots.insert(index, (instance, Default::default()));
            index
        });
        &mut self.snapshots[index].1
    }
}
