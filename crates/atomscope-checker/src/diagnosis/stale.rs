//! Why a load could read a stale value, and what would have forbidden that.

use std::collections::HashMap;

use atomscope_atomics::Scope;

use super::cause::Diagnosis;
use super::describe::{describe, signals_across_spaces};
use super::log::{Entry, Log, What};
use super::repair_search::RaceQuery;
use super::{Spot, race_query};
use crate::event::{Effect, SiteId};
use crate::order::timeline::Actor;
use crate::race::{Race, RaceId};
use crate::shadow::access_kind::Conflict;
use crate::shadow::accessor::Accessor;
use crate::shadow::history::Clash;
use crate::shadow::record::Record;

/// A load that missed a write. It stands for all with the same two sites and distance.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StaleRead {
    /// The write is the earlier access and the load the later. They are no race, being atomic, but they are as
    /// unordered as one. The repairs would have made the write happen before the load; with none, only
    /// `seq_cst` helps.
    pub accesses: Race,
    /// If each of the two work-items wrote one cell and then read the other's: the other write and load.
    pub mirror: Vec<SiteId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StaleReadId(usize);

#[derive(Default)]
pub struct StaleReads {
    all: Vec<StaleRead>,
    ids: HashMap<(SiteId, SiteId, Scope), StaleReadId>,
}

impl StaleReads {
    pub fn get(&self, id: StaleReadId) -> &StaleRead {
        &self.all[id.0]
    }

    /// The accessor's load is about to miss this write.
    pub fn explain(&mut self, accessor: &Accessor, log: &Log, missed: Record, spot: Spot) -> StaleReadId {
        let (kinds, distance) = (accessor.kinds, accessor.distance(missed));
        *self.ids.entry((kinds.site_of(accessor.new), kinds.site_of(missed), distance)).or_insert_with(|| {
            let query = race_query(accessor, log, missed, spot, &|_| true);
            let (clash, id) = (Clash { earlier: missed, conflict: Conflict::Plain }, RaceId(self.all.len()));
            let mut accesses = describe(id, accessor, clash, Diagnosis::of_accesses(&query, false), spot);
            accesses.signals_across_spaces = signals_across_spaces(&query, &accesses);
            self.all.push(StaleRead { accesses, mirror: mirror(&query) });
            StaleReadId(self.all.len() - 1)
        })
    }
}

/// The reader's last write of another cell, and the writer's first load of another cell after its write.
fn mirror(query: &RaceQuery) -> Vec<SiteId> {
    let signals = |actor: Actor| {
        let entries = query.log.entries_of(query.timeline, actor);
        entries.filter(|entry| matches!(entry.what, What::Signal { .. }) && entry.cell() != query.cell)
    };
    let writes = |entry: &&Entry| !matches!(entry.what, What::Signal { effect: Effect::Load, .. });
    let reads_later = |entry: &&Entry| {
        matches!(entry.what, What::Signal { used: true, .. }) && entry.tick > query.earlier_tick
    };
    let Some(write) = signals(query.later).filter(writes).last() else { return Vec::new() };
    let load = signals(query.earlier).filter(reads_later).find(|load| load.cell() == write.cell());
    [Some(write), load].into_iter().flatten().map(|entry| entry.site).collect()
}
