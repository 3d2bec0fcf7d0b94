//! The record of a run, as it is read after the fact: where an access lies among the log's entries.

use super::flow::Flows;
use super::log::{Entry, Log};
use crate::event::SiteId;
use crate::order::tick::Tick;
use crate::order::timeline::{Actor, CommandIndex, Timeline};
use crate::shadow::accessor::Accessor;
use crate::shadow::record::Record;

/// One access of a race.
#[derive(Clone, Copy)]
pub struct Side {
    pub actor: Actor,
    pub tick: Tick,
    pub site: SiteId,
    pub writes: bool,
}

impl Side {
    pub fn of(accessor: &Accessor, record: Record) -> Self {
        let (site, writes) = (accessor.kinds.site_of(record), accessor.kinds.class(record).writes());
        Self { actor: accessor.actor(record), tick: record.tick(), site, writes }
    }
}

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub timeline: &'a Timeline,
    pub log: &'a Log,
    pub flows: &'a Flows,
}

impl<'a> Run<'a> {
    pub fn command(&self, actor: Actor) -> CommandIndex {
        self.timeline.group(actor.group).command
    }

    /// Where the log stood when the first of the two groups began.
    pub fn start(&self, sides: [Side; 2]) -> u64 {
        let [first, second] = sides.map(|side| self.timeline.group(side.actor.group).log_start);
        first.min(second)
    }

    pub fn entries_of(self, actor: Actor) -> impl Iterator<Item = &'a Entry> {
        self.log.entries_of(self.timeline, actor)
    }

    /// Whether an entry of the access's own work-item came before the access. An atomic load or an acquire
    /// fence does not advance the tick, so where the ticks are equal, the order in the code decides.
    pub fn came_before(&self, entry: &Entry, access: Side) -> bool {
        entry.tick < access.tick
            || entry.tick == access.tick
                && !entry.advances_tick()
                && !self.flows.precedes(access.site, entry.site)
    }
}
