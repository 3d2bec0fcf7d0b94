//! The past accesses to one cell, and the search among them for those that a new access races with.
//! [`super::forget`] decides which are kept.

use super::access_kind::{AccessKinds, Class, Conflict};
use super::accessor::{Accessor, Known};
use super::clearance::Clearance;
use super::forget::{self, Pruner};
use super::index::Index;
use super::record::Record;
use super::values::Values;
use crate::order::group::Group;
use crate::order::release_sequence::ReleaseSequence;
use crate::order::tick::Tick;
use crate::order::timeline::Timeline;

/// Longer histories are indexed by class.
const SHORT: usize = 12;

/// A record that the new access races with.
#[derive(Clone, Copy, Debug)]
pub struct Clash {
    pub earlier: Record,
    pub conflict: Conflict,
}

#[inline(always)]
pub fn conflict_with(accessor: &Accessor, record: Record, class: Class) -> Option<Conflict> {
    accessor
        .class
        .conflict(class)
        .filter(|&conflict| conflict != Conflict::Scoped || !accessor.scopes_match(record, class))
        .filter(|_| !accessor.follows_in_lockstep(record, class))
}

/// Adds the access to a history of at most two records, if it cannot race and the result fits.
#[inline(always)]
pub fn add_inline(records: &mut [Record; 2], accessor: &Accessor) -> bool {
    let [older, newer] = *records;
    if accessor.class.replaces_history() {
        let is_known = |record| accessor.is_retired(record) || accessor.knows(record) != Known::No;
        let safe = is_known(older) && is_known(newer);
        if safe {
            *records = [Record::default(), accessor.new];
        }
        return safe;
    }
    let mut pruner = Pruner::default();
    let mut kept = [Record::default(); 2];
    for record in [older, newer] {
        if accessor.is_retired(record) {
            continue;
        }
        let (class, known) = (accessor.kinds.class(record), accessor.knows(record));
        if known == Known::No && conflict_with(accessor, record, class).is_some() {
            return false;
        }
        if pruner.keeps(accessor, record, class, known) {
            kept = [kept[1], record];
        }
    }
    if pruner.needs_new(accessor) {
        let are_alike = || kept.iter().all(|&record| accessor.kinds.class(record) == accessor.class);
        if kept[0] != Record::default() && !(are_alike() && accessor.can_drop_older(kept)) {
            return false;
        }
        kept = [kept[1], accessor.new];
    }
    *records = kept;
    true
}

/// A history that does not fit in its cell.
#[derive(Default)]
pub struct History {
    /// From the oldest to the newest.
    pub records: Vec<Record>,
    pub sequence: Option<Box<ReleaseSequence>>,
    /// Only while loads may read older values than the latest.
    pub values: Option<Box<Values>>,
    pub(super) index: Option<Box<Index>>,
    /// The index is right about so many records. It catches up only when it is needed.
    pub(super) indexed: u32,
    /// Any other access ends it.
    pub(super) clearance: Option<Clearance>,
}

/// The ticket rule: whether the item has seen, by one of the `later` records, that an access is over.
fn is_observed(class: Class, later: &[Record], accessor: &Accessor) -> bool {
    let start = match class {
        _ if class.is_signal() => Some(0),
        // An atomic read leaves no trace in the cell, but comes before the update that follows it.
        _ if class.is_atomic() => {
            later.iter().position(|&record| accessor.kinds.class(record).is_used_update())
        }
        _ => None,
    };
    start.is_some_and(|start| later[start..].iter().rev().any(|&record| accessor.has_observed(record)))
}

impl History {
    /// A copy for a part of the cell that does not begin it, and so has no release sequence.
    pub fn copy_records(&self) -> Self {
        Self { records: self.records.clone(), ..Self::default() }
    }

    /// Keeps only a small allocation for the next use.
    pub fn clear(&mut self) {
        self.records.clear();
        self.records.shrink_to(SHORT);
        (self.sequence, self.values, self.index, self.clearance) = (None, None, None, None);
    }

    fn is_short(&self) -> bool {
        self.records.len() <= SHORT
    }

    /// Drops what is retired, and a release sequence that began before `sequences_retired_before`.
    pub fn refresh(&mut self, accessor: &Accessor, sequences_retired_before: Tick) {
        self.clearance = None;
        if self.index.is_none() || self.records.last().is_none_or(|&last| accessor.is_retired(last)) {
            self.records.retain(|&record| !accessor.is_retired(record));
            self.index.take().inspect(|_| self.records.shrink_to(SHORT));
        }
        self.update_index(accessor);
        self.sequence.take_if(|sequence| sequence.began < sequences_retired_before);
        self.values.take_if(|values| values.are_settled_for(accessor));
    }

    pub(super) fn update_index(&mut self, accessor: &Accessor) {
        if let Some(index) = &mut self.index {
            index.update(&self.records, self.indexed as usize, accessor);
            self.indexed = self.records.len() as u32;
        }
    }

    /// Finds races with the access: all of them in a short history, and one of each class in a long one.
    /// `is_reported` spares the search for an observer where a race would only be counted.
    pub fn find_clashes(
        &mut self,
        accessor: &Accessor,
        clashes: &mut Vec<Clash>,
        is_reported: impl Fn(Clash) -> bool,
    ) {
        let records = &self.records;
        let mut consider = |position: usize| {
            let (earlier, class) = (records[position], accessor.kinds.class(records[position]));
            let Some(conflict) = conflict_with(accessor, earlier, class) else { return };
            let clash = Clash { earlier, conflict };
            if conflict == Conflict::Flag && is_reported(clash)
                || accessor.class.is_in_other_proxy()
                || !is_observed(class, &records[position + 1..], accessor)
            {
                clashes.push(clash);
            }
        };
        match &mut self.index {
            None => (0..records.len())
                .rev()
                .filter(|&at| accessor.knows(records[at]) == Known::No)
                .for_each(consider),
            Some(index) => {
                for list in index.lists.iter_mut().filter(|list| list.may_conflict(accessor)) {
                    let Some(newest) = list.newest_unordered(records, accessor) else { continue };
                    consider(newest);
                    if accessor.excused_pair(records[newest]).is_some() {
                        list.unexcused(records, accessor).into_iter().for_each(&mut consider);
                    }
                    // A store is about to replace the history, so this is the last chance to see how far
                    // the race reaches. Stores of one value stay, and would be searched again each time.
                    if accessor.class.replaces_history() && !list.class.is_store() {
                        list.further_unordered(newest, records, accessor).into_iter().for_each(&mut consider);
                    }
                }
            }
        }
    }

    /// Adds an access whose races have been sought. `repeats` is as for [`Self::add_store`].
    pub fn add_checked(&mut self, accessor: &Accessor, repeats: bool) {
        if accessor.class.is_store() { self.add_store(accessor, repeats) } else { self.add(accessor) }
    }

    /// A store takes the place of all before it, unless it `repeats` the value of stores that it does not follow.
    /// That race is benign, so a later access must still be checked against all of them.
    pub fn add_store(&mut self, accessor: &Accessor, repeats: bool) {
        // A volatile flag's write continues or ends the release sequence as an atomic store does.
        let sequence = self.sequence.take().filter(|_| accessor.class.is_fenced());
        // A flag's write cannot stay: the reads that observed it, and so excuse it, are being dropped.
        let can_stay = |class: Class| class.is_store() && !class.is_signal();
        let has_only_such =
            self.index.as_ref().is_some_and(|index| index.lists.iter().all(|list| can_stay(list.class)));
        if accessor.class.replaces_history() && !(repeats && has_only_such) {
            self.records.retain(|&record| {
                repeats && can_stay(accessor.kinds.class(record)) && accessor.knows(record) == Known::No
            });
            self.records.shrink_to(SHORT);
            self.index = None;
        }
        (self.sequence, self.values) = (sequence, None);
        self.add(accessor);
    }

    /// Adds an access that replaces nothing.
    #[inline(always)]
    pub fn add(&mut self, accessor: &Accessor) {
        let is_alike = |record| accessor.kinds.class(record) == accessor.class;
        let length = self.records.len();
        if let Some(&last) = self.records.last().filter(|&&last| is_alike(last)) {
            let repeats = last == accessor.new && !accessor.class.writes();
            if repeats || !accessor.class.observes() && accessor.is_covered_by(last) {
                return;
            }
            while let [.., older, _] = self.records[..]
                && is_alike(older)
                && accessor.can_drop_older([older, last])
            {
                self.records.swap_remove(self.records.len() - 2);
                self.indexed = self.indexed.min(self.records.len() as u32 - 1);
            }
        }
        if self.records.len() < length {
            self.records.push(accessor.new);
        } else {
            self.add_and_prune(accessor);
        }
    }

    fn add_and_prune(&mut self, accessor: &Accessor) {
        let mut pruner = Pruner::default();
        if self.index.is_some() {
            let is_superseded = |last: &mut Record| {
                accessor.kinds.class(*last) == accessor.class
                    && !accessor.class.observes()
                    && accessor.supersedes(*last, accessor.class, accessor.knows(*last))
            };
            self.records.pop_if(is_superseded);
            self.indexed = self.indexed.min(self.records.len() as u32);
        } else if self.is_short() {
            self.records.retain(|&record| {
                pruner.keeps(accessor, record, accessor.kinds.class(record), accessor.knows(record))
            });
        }
        if pruner.needs_new(accessor) {
            self.records.push(accessor.new);
        }
        if self.records.len() > self.index.as_ref().map_or(SHORT, |index| index.limit) {
            self.compact(accessor);
        }
    }

    /// Forgets what the end of a group has made needless. A long history waits for its next compaction.
    pub fn tidy(&mut self, ended: &Group, timeline: &Timeline, kinds: &AccessKinds) {
        if self.index.is_none() && self.is_short() {
            forget::drop_ended(&mut self.records, ended, timeline, kinds);
        }
    }

    fn compact(&mut self, accessor: &Accessor) {
        forget::compact(&mut self.records, accessor);
        self.index = (self.records.len() > SHORT / 2).then(|| Box::new(Index::new(2 * self.records.len())));
        self.indexed = 0;
    }
}
