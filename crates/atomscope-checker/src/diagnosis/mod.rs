//! The cold path: from two records that race to a [`Race`], with its cause and its repair.
//!
//! A racy kernel repeats one race millions of times, and finding a cause means searching the [`log`]. So
//! each pair of access kinds is diagnosed when it first races, and again each time that it races between
//! work-items that lie further apart, since a repair must reach them all. Other repeats are mostly counted.
//! What only the rest of the run can show is left to the [`review`] at the command's end.

mod cause;
mod describe;
mod flow;
mod last_write;
pub mod log;
mod missing_barrier;
mod protocols;
mod repair_search;
mod review;
mod run;
pub mod stale;

use std::collections::{BTreeMap, BTreeSet};

use atomscope_atomics::Scope;

pub use flow::{Purpose, SiteFlow};

use crate::event::RegionId;
use crate::order::timeline::{CommandIndex, Timeline};
use crate::race::{Cause, Limit, Race, RaceId, Sighting};
use crate::shadow::access_kind::{AccessKindId, Conflict};
use crate::shadow::accessor::Accessor;
use crate::shadow::history::Clash;
use crate::shadow::record::Record;
use cause::Diagnosis;
use describe::{describe, last_barrier, signals_across_spaces};
use flow::Flows;
use log::{CellKey, Log};
use repair_search::RaceQuery;
use review::{Review, Sample};
use run::{Run, Side};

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

/// The earlier kind, the later kind, whether they are stores of one value, and whether they are in one command.
type Pair = (AccessKindId, AccessKindId, bool, bool);

/// What is known of a pair's races so far.
#[derive(Clone, Copy)]
struct Seen {
    /// The latest race that was given out, with its cause.
    id: RaceId,
    cause: Cause,
    /// The widest at which the pair has been diagnosed with this cause.
    distance: Scope,
    repeats: u64,
}

#[derive(Default)]
pub struct Diagnoses {
    /// Those that the caller has not taken yet.
    pub new_races: Vec<Race>,
    pub limits: BTreeSet<Limit>,
    pub flows: Flows,
    seen: BTreeMap<Pair, Seen>,
    review: Review,
    races_found: usize,
    /// How much of the budget for examining repeats is gone.
    spent: u64,
    /// The races that the present access has met.
    met: Vec<RaceId>,
    sightings: BTreeMap<Vec<RaceId>, u64>,
}

impl Diagnoses {
    pub fn is_reported(&self, earlier: Record, later: Record) -> bool {
        let (earlier, later) = (earlier.kind(), later.kind());
        self.seen.range((earlier, later, false, false)..=(earlier, later, false, true)).next().is_some()
    }

    pub fn report(&mut self, accessor: &Accessor, log: &Log, clash: Clash, same_value: bool, spot: Spot) {
        if accessor.timeline.exhausted || accessor.kinds.exhausted {
            return;
        }
        let sides = [clash.earlier, accessor.new].map(|record| Side::of(accessor, record));
        let pair =
            (clash.earlier.kind(), accessor.new.kind(), same_value, accessor.is_in_my_command(clash.earlier));
        let (before, distance) = (self.seen.get(&pair).copied(), accessor.distance(clash.earlier));
        let writes = accessor.class.writes();
        let may_guard = |site| self.flows.may_guard(site, sides.map(|side| side.site), writes);
        let query = RaceQuery {
            timeline: accessor.timeline,
            log,
            earlier: sides[0].actor,
            earlier_tick: sides[0].tick,
            later: sides[1].actor,
            domain: accessor.domain,
            cell: CellKey::new(spot.region, spot.shared.then_some(accessor.group.index), spot.offset),
            may_guard: &may_guard,
        };
        let diagnose = || diagnose(accessor, &query, clash, same_value);
        let news = match before {
            None => Some(diagnose()),
            // An order or a scope that would cure only the distant races of a pair is not the cause.
            Some(seen) if distance > seen.distance && seen.cause == Cause::Unordered => {
                Some(diagnose()).filter(|new| new.cause == Cause::Unordered).or(Some(Cause::Unordered.into()))
            }
            Some(seen) if distance > seen.distance && seen.cause.has_scoped_repair() => Some(diagnose()),
            Some(seen) => reexamines(seen.cause, &query, &mut self.spent, &mut self.limits)
                .then(diagnose)
                .filter(|diagnosis| diagnosis.is_graver_than(seen.cause)),
        };
        let seen = match (news, before) {
            (Some(diagnosis), _) => {
                if diagnosis.cause == Cause::Unordered && query.is_truncated() {
                    self.limits.insert(Limit::History);
                }
                let (id, cause) = (RaceId(self.races_found), diagnosis.cause);
                self.races_found += 1;
                let mut race = describe(id, accessor, clash, diagnosis, spot);
                race.last_barrier =
                    (cause == Cause::Unordered).then(|| last_barrier(&query, sides)).flatten();
                race.signals_across_spaces = signals_across_spaces(&query, &race);
                self.new_races.push(race);
                Seen { id, cause, distance, repeats: 0 }
            }
            (None, Some(seen)) => Seen { repeats: seen.repeats + 1, ..seen },
            (None, None) => unreachable!("a pair's first race is always diagnosed"),
        };
        self.seen.insert(pair, seen);
        // Repeats may be by work-items with other parts to play, so a few of them are reviewed too.
        if seen.cause == Cause::Unordered && (seen.repeats == 0 || seen.repeats.is_power_of_two()) {
            let race = match self.new_races.last().filter(|_| seen.repeats == 0) {
                Some(race) => race.clone(),
                None => describe(seen.id, accessor, clash, Cause::Unordered.into(), spot),
            };
            self.review.add(Sample { race, sides, domain: query.domain, cell: query.cell });
        }
        if !self.met.contains(&seen.id) {
            self.met.push(seen.id);
        }
    }

    /// A command has ended. Gives out again those of its races that the whole log explains better.
    pub fn review(&mut self, ended: CommandIndex, timeline: &Timeline, log: &Log) {
        if !timeline.exhausted {
            self.new_races.extend(self.review.conclude(ended, Run { timeline, log, flows: &self.flows }));
        }
        self.review.forget(timeline);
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
}

/// A missing order is the cause only if it explains every repeat, so some repeats are examined too.
fn reexamines(cause: Cause, query: &RaceQuery, spent: &mut u64, limits: &mut BTreeSet<Limit>) -> bool {
    if !cause.is_missing_order() {
        return false;
    }
    let budget = INITIAL_BUDGET + BUDGET_PER_ENTRY * query.log.end();
    let total = *spent + SEARCH_OVERHEAD + query.cost();
    // The second half of the budget is kept for benign races, which may turn out to be harmful.
    let allowed = if cause.is_benign() { budget } else { budget / 2 };
    let affordable = total <= allowed && !query.is_truncated();
    if affordable {
        *spent = total;
    } else if cause.is_benign() {
        limits.insert(Limit::Repeats);
    }
    affordable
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
