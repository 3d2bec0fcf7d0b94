//! The cold path: from two records that race to a [`Race`], with its cause and its repair.
//!
//! A racy kernel repeats one race millions of times, and finding a cause means searching the [`log`]. So
//! each pair of access kinds is diagnosed once and after that mostly counted.

mod cause;
pub mod log;
mod repair_search;
pub mod stale;

use std::collections::{BTreeMap, BTreeSet};

use atomscope_atomics::Space;

use crate::event::RegionId;
use crate::race::{Cause, Limit, Mode, Race, RaceId, RacedAccess, Sighting};
use crate::shadow::access_kind::{AccessKindId, Conflict};
use crate::shadow::accessor::Accessor;
use crate::shadow::history::Clash;
use crate::shadow::record::Record;
use cause::Diagnosis;
use log::{CellKey, Log};
use repair_search::RaceQuery;

/// Repeats of a pair of sites may be examined for this many log entries, and this many more for each
/// entry logged, so that a racy program slows down by no more than a constant factor.
const INITIAL_BUDGET: u64 = 1 << 20;
const BUDGET_PER_ENTRY: u64 = 1;
/// What a search costs before it reads an entry.
const SEARCH_OVERHEAD: u64 = 16;

/// Where a race happened.
#[derive(Clone, Copy)]
pub struct Spot {
    pub region: RegionId,
    pub tag: u64,
    pub shared: bool,
    pub offset: u64,
    /// Where the later access begins.
    pub start: u64,
}

/// The earlier kind, the later kind, and whether they are stores of one value.
type Pair = (AccessKindId, AccessKindId, bool);

#[derive(Default)]
pub struct Diagnoses {
    /// Those that the caller has not taken yet.
    pub new_races: Vec<Race>,
    pub limits: BTreeSet<Limit>,
    /// The latest race of each pair.
    seen: BTreeMap<Pair, (RaceId, Cause)>,
    races_found: usize,
    /// How much of the budget for examining repeats is gone.
    spent: u64,
    /// The races that the present access has met.
    met: Vec<RaceId>,
    sightings: BTreeMap<Vec<RaceId>, u64>,
}

impl Diagnoses {
    pub fn is_reported(&self, earlier: Record, later: Record) -> bool {
        self.seen.contains_key(&(earlier.kind(), later.kind(), false))
    }

    pub fn report(&mut self, accessor: &Accessor, log: &Log, clash: Clash, same_value: bool, spot: Spot) {
        if accessor.timeline.exhausted || accessor.kinds.exhausted {
            return;
        }
        let query = RaceQuery {
            timeline: accessor.timeline,
            log,
            earlier: accessor.actor(clash.earlier),
            earlier_tick: clash.earlier.tick(),
            later: accessor.me(),
            domain: accessor.domain,
            cell: CellKey::new(spot.region, spot.shared.then_some(accessor.group.index), spot.offset),
        };
        let pair = (clash.earlier.kind(), accessor.new.kind(), same_value);
        let seen = self.seen.get(&pair).copied();
        let id = match seen {
            Some((id, cause)) if !self.reexamines(cause, &query) => id,
            _ => {
                let diagnosis = diagnose(accessor, &query, clash, same_value);
                match seen {
                    Some((id, cause)) if !diagnosis.is_graver_than(cause) => id,
                    _ => {
                        if diagnosis.cause == Cause::Unordered && query.is_truncated() {
                            self.limits.insert(Limit::History);
                        }
                        let id = RaceId(self.races_found);
                        self.races_found += 1;
                        self.seen.insert(pair, (id, diagnosis.cause));
                        self.new_races.push(describe(id, accessor, clash, diagnosis, spot));
                        id
                    }
                }
            }
        };
        if !self.met.contains(&id) {
            self.met.push(id);
        }
    }

    /// Counts the access that has just been checked, if it met any race.
    #[inline]
    pub fn end_access(&mut self) {
        if self.met.is_empty() {
            return;
        }
        match self.sightings.get_mut(&self.met) {
            Some(accesses) => *accesses += 1,
            None => _ = self.sightings.insert(self.met.clone(), 1),
        }
        self.met.clear();
    }

    pub fn take_sightings(&mut self) -> Vec<Sighting> {
        let sightings = std::mem::take(&mut self.sightings).into_iter();
        sightings.map(|(races, accesses)| Sighting { races, accesses }).collect()
    }

    /// A missing order is the cause only if it explains every repeat, so some repeats are examined too.
    fn reexamines(&mut self, cause: Cause, query: &RaceQuery) -> bool {
        if !cause.is_missing_order() {
            return false;
        }
        let budget = INITIAL_BUDGET + BUDGET_PER_ENTRY * query.log.end();
        let spent = self.spent + SEARCH_OVERHEAD + query.cost();
        // The second half of the budget is kept for benign races, which may turn out to be harmful.
        let allowed = if cause.is_benign() { budget } else { budget / 2 };
        let affordable = spent <= allowed && !query.is_truncated();
        if affordable {
            self.spent = spent;
        } else if cause.is_benign() {
            self.limits.insert(Limit::Repeats);
        }
        affordable
    }
}

fn diagnose(accessor: &Accessor, query: &RaceQuery, clash: Clash, same_value: bool) -> Diagnosis {
    let kinds = accessor.kinds;
    match clash.conflict {
        Conflict::Stores if same_value => Cause::SameValue.into(),
        Conflict::Modes => Cause::MixedCopyModes.into(),
        Conflict::Guard => Cause::GuardRead.into(),
        Conflict::Flag => Cause::VolatileFlag.into(),
        Conflict::Scoped => {
            let atomic = |record| (kinds.site_of(record), kinds.class(record).scope());
            Diagnosis::of_atomics(query, [clash.earlier, accessor.new].map(atomic))
        }
        Conflict::Plain | Conflict::Stores => {
            Diagnosis::of_accesses(query, kinds.site(kinds.site_of(accessor.new)).volatile)
        }
    }
}

fn raced_access(accessor: &Accessor, record: Record) -> RacedAccess {
    let (actor, class) = (accessor.actor(record), accessor.kinds.class(record));
    let (site, command) = (accessor.kinds.site_of(record), accessor.timeline.command_of(actor.group).info);
    let [width, height, _] =
        command.launch.map_or([u32::MAX, 1, 1], |launch| launch.group_size).map(|size| size.max(1));
    let mode = match accessor.kinds.site(site).volatile {
        _ if class.is_copy() => class.copy_mode().map_or(Mode::Copy, |(op, ty)| Mode::AtomicCopy(op, ty)),
        _ if class.is_atomic() => Mode::Atomic(class.scope()),
        true => Mode::Volatile,
        false => Mode::Plain,
    };
    let item = if class.is_copy() { 0 } else { actor.item };
    RacedAccess {
        site,
        writes: class.writes(),
        mode,
        command,
        group: accessor.timeline.group(actor.group).position,
        item: [item % width, item / width % height, item / width / height],
    }
}

fn describe(id: RaceId, accessor: &Accessor, clash: Clash, diagnosis: Diagnosis, spot: Spot) -> Race {
    Race {
        id,
        cause: diagnosis.cause,
        earlier: raced_access(accessor, clash.earlier),
        later: raced_access(accessor, accessor.new),
        distance: accessor.distance(clash.earlier),
        same_command: accessor.is_in_my_command(clash.earlier),
        space: if spot.shared { Space::Shared } else { Space::Global },
        region_tag: spot.tag,
        offset: spot.offset,
        repairs: diagnosis.repairs,
    }
}
