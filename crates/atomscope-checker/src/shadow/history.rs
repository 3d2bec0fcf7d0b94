//! The past accesses to one cell, and the search among them for those that a new access races with.
//! [`super::forget`] decides which are kept.

use atomscope_atomics::Scope;

use super::access_kind::{AccessKinds, Class, Conflict};
use super::accessor::{Accessor, Known};
use super::forget::{self, Pruner};
use super::record::Record;
use super::values::Values;
use crate::order::group::Group;
use crate::order::release_sequence::ReleaseSequence;
use crate::order::tick::Tick;
use crate::order::timeline::{Actor, CommandIndex, GroupIndex, Timeline};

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
        if kept[0] != Record::default() {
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
    index: Option<Box<Index>>,
}

/// Lets the search of a long history skip the classes that cannot conflict, and records already found known.
struct Index {
    lists: Vec<ClassList>,
    /// The length at which the history is next compacted.
    limit: usize,
    /// The newest tick; once that is retired, all are.
    newest: Record,
}

struct ClassList {
    class: Class,
    positions: Vec<u32>,
    /// All the actors lie within `spread` of `first`.
    first: Actor,
    spread: Scope,
    /// So many records are known to the whole of this command, and of this group.
    known_to_command: (CommandIndex, usize),
    known_to_group: (GroupIndex, usize),
}

impl Index {
    fn add(&mut self, record: Record, position: usize, accessor: &Accessor) {
        let (class, actor) = (accessor.kinds.class(record), accessor.actor(record));
        self.newest.0 = self.newest.0.max(record.0);
        let found = self.lists.iter().position(|list| list.class == class).unwrap_or_else(|| {
            self.lists.push(ClassList {
                class,
                positions: Vec::new(),
                first: actor,
                spread: Scope::Thread,
                known_to_command: Default::default(),
                known_to_group: Default::default(),
            });
            self.lists.len() - 1
        });
        let list = &mut self.lists[found];
        list.positions.push(position as u32);
        list.spread = list.spread.max(accessor.timeline.distance(list.first, actor));
    }
}

impl ClassList {
    fn may_conflict(&self, accessor: &Accessor) -> bool {
        match accessor.class.conflict(self.class) {
            Some(Conflict::Scoped) => {
                let farthest = self.spread.max(accessor.timeline.distance(self.first, accessor.me()));
                farthest > self.class.scope().min(accessor.class.scope())
            }
            conflict => conflict.is_some(),
        }
    }

    /// The position of the newest record that conflicts with the access and is not known to it.
    fn newest_unordered(&mut self, records: &[Record], accessor: &Accessor) -> Option<usize> {
        fn known_to<Who: PartialEq>((whom, count): (Who, usize), me: Who) -> usize {
            if whom == me { count } else { 0 }
        }
        let for_command = known_to(self.known_to_command, accessor.group.command);
        let for_group = if accessor.class.is_in_other_proxy() {
            0
        } else {
            known_to(self.known_to_group, accessor.group.index)
        };
        let skipped = for_command.max(for_group);
        let mut least = if for_group > for_command { Known::ToGroup } else { Known::ToCommand };
        for &position in self.positions[skipped..].iter().rev() {
            let record = records[position as usize];
            let known = accessor.knows(record);
            if known == Known::No && conflict_with(accessor, record, self.class).is_some() {
                return Some(position as usize);
            }
            least = least.min(known);
        }
        match least {
            Known::ToCommand => self.known_to_command = (accessor.group.command, self.positions.len()),
            Known::ToGroup => self.known_to_group = (accessor.group.index, self.positions.len()),
            Known::No | Known::ToItem => {}
        }
        None
    }

    /// The position of such a record that has no excuse, such as another command's.
    fn unexcused(&self, records: &[Record], accessor: &Accessor) -> Option<usize> {
        let is_unexcused =
            |record| accessor.excused_pair(record).is_none() && accessor.knows(record) == Known::No;
        self.positions
            .iter()
            .map(|&position| position as usize)
            .rfind(|&position| is_unexcused(records[position]))
    }

    /// The position of the most distant such record, if it is further away than the one at `newest`.
    fn further_unordered(&self, newest: usize, records: &[Record], accessor: &Accessor) -> Option<usize> {
        let distance = |&position: &usize| accessor.distance(records[position]);
        let positions = self.positions.iter().map(|&position| position as usize);
        let further = positions.filter(|position| distance(position) > distance(&newest));
        further.filter(|&position| accessor.knows(records[position]) == Known::No).max_by_key(distance)
    }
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
        (self.sequence, self.values, self.index) = (None, None, None);
    }

    fn is_short(&self) -> bool {
        self.records.len() <= SHORT
    }

    /// Drops what is retired, and a release sequence that began before `sequences_retired_before`.
    pub fn refresh(&mut self, accessor: &Accessor, sequences_retired_before: Tick) {
        match &self.index {
            Some(index) if accessor.is_retired(index.newest) => {
                (self.records, self.index) = (Vec::new(), None)
            }
            Some(_) => {}
            None => self.records.retain(|&record| !accessor.is_retired(record)),
        }
        self.sequence.take_if(|sequence| sequence.began < sequences_retired_before);
        self.values.take_if(|values| values.are_settled_for(accessor));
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
    pub fn add(&mut self, accessor: &Accessor) {
        if let Some(index) = &mut self.index {
            let last = self.records[self.records.len() - 1];
            let repeats = last == accessor.new && !accessor.class.writes();
            let covered = accessor.kinds.class(last) == accessor.class
                && !accessor.class.observes()
                && accessor.is_covered_by(last);
            if !repeats && !covered {
                index.add(accessor.new, self.records.len(), accessor);
                self.records.push(accessor.new);
            }
        } else {
            let mut pruner = Pruner::default();
            if self.is_short() {
                self.records.retain(|&record| {
                    pruner.keeps(accessor, record, accessor.kinds.class(record), accessor.knows(record))
                });
            }
            if pruner.needs_new(accessor) {
                self.records.push(accessor.new);
            }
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
        self.index = (self.records.len() > SHORT / 2).then(|| {
            let mut index =
                Index { lists: Vec::new(), limit: 2 * self.records.len(), newest: Record::default() };
            self.records
                .iter()
                .enumerate()
                .for_each(|(position, &record)| index.add(record, position, accessor));
            Box::new(index)
        });
    }
}
