//! The past accesses to one cell: finding those that a new access races with, and forgetting only
//! those that another record stands in for.

use std::collections::BTreeSet;

use atomscope_atomics::Scope;

use crate::clock::Tick;
use crate::group::Group;
use crate::knowledge::Channel;
use crate::record::{Class, Conflict, Forms, Record};
use crate::timeline::{Actor, CommandIndex, GroupIndex, Timeline};
use crate::viewpoint::{Known, Viewpoint};

/// Longer histories are indexed by class.
const SHORT: usize = 12;

#[derive(Clone, Copy, Debug)]
pub struct Race {
    pub earlier: Record,
    pub conflict: Conflict,
}

/// Decides, from the oldest record to the newest, which of them a new read or atomic leaves in place.
#[derive(Default)]
struct Sweep {
    /// A signal is among those kept, so observers after it have a use of their own.
    has_signal: bool,
    /// The same for any atomic, and the updates after it.
    has_atomic: bool,
    has_unknown_signal: bool,
    covered: bool,
}

impl Sweep {
    #[inline(always)]
    fn keeps(&mut self, view: &Viewpoint, record: Record, class: Class, known: Known) -> bool {
        let is_witness = class.observes() && (self.has_signal || self.has_atomic && class.writes());
        if !is_witness && view.supersedes(record, class, known) {
            return false;
        }
        self.has_signal |= class.is_signal();
        self.has_atomic |= class.is_atomic();
        self.has_unknown_signal |= class.is_signal() && known == Known::No;
        // The ticket rule could excuse the covering record alone.
        self.covered &= !(view.class.writes() || view.class.is_atomic() && class.is_used_update());
        self.covered |= class == view.class && view.is_covered_by(record);
        true
    }

    #[inline(always)]
    fn needs_new(&self, view: &Viewpoint) -> bool {
        !self.covered || view.class.observes() && self.has_unknown_signal
    }
}

#[inline(always)]
fn conflict_with(view: &Viewpoint, record: Record, class: Class) -> Option<Conflict> {
    view.class
        .conflict(class)
        .filter(|&conflict| conflict != Conflict::Scoped || !view.scopes_match(record, class))
}

/// Adds the access to a history of at most two records, if it cannot race and the result fits.
#[inline(always)]
pub fn add_inline(records: &mut [Record; 2], view: &Viewpoint) -> bool {
    let [older, newer] = *records;
    if view.class.is_store() {
        let is_known = |record| view.is_stale(record) || view.knows(record) != Known::No;
        let safe = is_known(older) && is_known(newer);
        if safe {
            *records = [Record::default(), view.new];
        }
        return safe;
    }
    let mut sweep = Sweep::default();
    let mut kept = [Record::default(); 2];
    for record in [older, newer] {
        if view.is_stale(record) {
            continue;
        }
        let (class, known) = (view.forms.class(record), view.knows(record));
        if known == Known::No && conflict_with(view, record, class).is_some() {
            return false;
        }
        if sweep.keeps(view, record, class, known) {
            kept = [kept[1], record];
        }
    }
    if sweep.needs_new(view) {
        if kept[0] != Record::default() {
            return false;
        }
        kept = [kept[1], view.new];
    }
    *records = kept;
    true
}

/// A history that does not fit in its cell.
#[derive(Default)]
pub struct History {
    /// From the oldest to the newest.
    pub records: Vec<Record>,
    pub channel: Option<Box<Channel>>,
    index: Option<Box<Index>>,
}

struct Index {
    lists: Vec<ClassList>,
    /// The length at which the history is next compacted.
    limit: usize,
    /// The newest tick; once that is stale, all are.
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
    fn add(&mut self, record: Record, position: usize, view: &Viewpoint) {
        let (class, actor) = (view.forms.class(record), view.actor(record));
        self.newest.0 = self.newest.0.max(record.0);
        let found = self.lists.iter().position(|list| list.class == class).unwrap_or_else(|| {
            self.lists.push(ClassList {
                class,
                positions: Vec::new(),
                first: actor,
                spread: Scope::Thread,
                known_to_command: (0, 0),
                known_to_group: (0, 0),
            });
            self.lists.len() - 1
        });
        let list = &mut self.lists[found];
        list.positions.push(position as u32);
        list.spread = list.spread.max(view.timeline.distance(list.first, actor));
    }
}

impl ClassList {
    fn may_conflict(&self, view: &Viewpoint) -> bool {
        match view.class.conflict(self.class) {
            Some(Conflict::Scoped) => {
                let farthest = self.spread.max(view.timeline.distance(self.first, view.me()));
                farthest > self.class.scope().min(view.class.scope())
            }
            conflict => conflict.is_some(),
        }
    }

    /// The position of the newest record that conflicts with the access and is not known to it.
    fn newest_unordered(&mut self, records: &[Record], view: &Viewpoint) -> Option<usize> {
        let known_to = |(whom, count), me| if whom == me { count } else { 0 };
        let for_command = known_to(self.known_to_command, view.group.command);
        let for_group = known_to(self.known_to_group, view.group.index);
        let skipped = for_command.max(for_group);
        let mut least = if for_group > for_command { Known::ToGroup } else { Known::ToCommand };
        for &position in self.positions[skipped..].iter().rev() {
            let record = records[position as usize];
            let known = view.knows(record);
            if known == Known::No && conflict_with(view, record, self.class).is_some() {
                return Some(position as usize);
            }
            least = least.min(known);
        }
        match least {
            Known::ToCommand => self.known_to_command = (view.group.command, self.positions.len()),
            Known::ToGroup => self.known_to_group = (view.group.index, self.positions.len()),
            Known::No | Known::ToItem => {}
        }
        None
    }
}

/// The ticket rule: whether the item has seen, by one of the `later` records, that an access is over.
fn is_observed(class: Class, later: &[Record], view: &Viewpoint) -> bool {
    let start = match class {
        _ if class.is_signal() => Some(0),
        // An atomic read leaves no trace in the cell, but comes before the update that follows it.
        _ if class.is_atomic() => later.iter().position(|&record| view.forms.class(record).is_used_update()),
        _ => None,
    };
    start.is_some_and(|start| later[start..].iter().rev().any(|&record| view.has_observed(record)))
}

/// Those whose older records a record stands in for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cover {
    Command(CommandIndex),
    Group(GroupIndex),
    Actor(Actor),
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
        (self.channel, self.index) = (None, None);
    }

    fn is_short(&self) -> bool {
        self.records.len() <= SHORT
    }

    /// Drops what is stale, and a release sequence that began before `stale_sequences`.
    pub fn refresh(&mut self, view: &Viewpoint, stale_sequences: Tick) {
        match &self.index {
            Some(index) if view.is_stale(index.newest) => (self.records, self.index) = (Vec::new(), None),
            Some(_) => {}
            None => self.records.retain(|&record| !view.is_stale(record)),
        }
        self.channel.take_if(|channel| channel.tick < stale_sequences);
    }

    /// Finds races with the access: all of them in a short history, and one of each class in a long one.
    /// `is_reported` spares the search for an observer where a race would only be counted.
    pub fn find_races(
        &mut self,
        view: &Viewpoint,
        races: &mut Vec<Race>,
        is_reported: impl Fn(Race) -> bool,
    ) {
        let records = &self.records;
        let mut consider = |position: usize| {
            let (earlier, class) = (records[position], view.forms.class(records[position]));
            let Some(conflict) = conflict_with(view, earlier, class) else { return };
            let race = Race { earlier, conflict };
            if conflict == Conflict::Flag && is_reported(race)
                || !is_observed(class, &records[position + 1..], view)
            {
                races.push(race);
            }
        };
        match &mut self.index {
            None => {
                (0..records.len()).rev().filter(|&at| view.knows(records[at]) == Known::No).for_each(consider)
            }
            Some(index) => {
                for list in index.lists.iter_mut().filter(|list| list.may_conflict(view)) {
                    list.newest_unordered(records, view).into_iter().for_each(&mut consider);
                }
            }
        }
    }

    /// A store takes the place of all before it, but for `equal`, an unordered store of the same value.
    pub fn add_store(&mut self, view: &Viewpoint, equal: Option<Record>) {
        // A volatile flag's write continues or ends the release sequence as an atomic store does.
        let channel = self.channel.take().filter(|_| view.class.is_fenced());
        self.clear();
        // A flag's write goes, as its observers do.
        let equal = equal.filter(|&record| !view.forms.class(record).is_signal());
        self.records.extend(equal.into_iter().chain([view.new]));
        self.channel = channel;
    }

    /// Adds a read or an atomic.
    pub fn add(&mut self, view: &Viewpoint) {
        if let Some(index) = &mut self.index {
            let last = self.records[self.records.len() - 1];
            let repeats = last == view.new && !view.class.writes();
            let covered =
                view.forms.class(last) == view.class && !view.class.observes() && view.is_covered_by(last);
            if !repeats && !covered {
                index.add(view.new, self.records.len(), view);
                self.records.push(view.new);
            }
        } else {
            let mut sweep = Sweep::default();
            if self.is_short() {
                self.records.retain(|&record| {
                    sweep.keeps(view, record, view.forms.class(record), view.knows(record))
                });
            }
            if sweep.needs_new(view) {
                self.records.push(view.new);
            }
        }
        if self.records.len() > self.index.as_ref().map_or(SHORT, |index| index.limit) {
            self.compact(view);
        }
    }

    /// Of a short history's buried records, keeps the newest of each class and command.
    pub fn tidy(&mut self, ended: &Group, timeline: &Timeline, forms: &Forms) {
        let cover = |record: Record| {
            if ended.buried_siblings.contains(&record.tick()) {
                return Some((forms.class(record), ended.command));
            }
            let group =
                timeline.try_group_at(record.tick()).filter(|group| group.has_buried(record.tick()))?;
            Some((forms.class(record), group.command))
        };
        if self.index.is_some() || !self.is_short() {
            return;
        }
        for position in (0..self.records.len()).rev() {
            let own = cover(self.records[position]).filter(|(class, _)| !class.is_used_update());
            if own.is_some() && self.records[position + 1..].iter().any(|&newer| cover(newer) == own) {
                self.records.remove(position);
            }
        }
    }

    /// Drops every record that a newer one stands in for.
    fn compact(&mut self, view: &Viewpoint) {
        let mut redundant = vec![false; self.records.len()];
        let mut covers = BTreeSet::new();
        let mut superseding = false;
        for (&record, redundant) in self.records.iter().zip(&mut redundant).rev() {
            let (class, actor) = (view.forms.class(record), view.actor(record));
            let group = view.timeline.group(actor.group);
            let command = Cover::Command(group.command);
            *redundant = [command, Cover::Group(actor.group), Cover::Actor(actor)]
                .iter()
                .any(|&cover| covers.contains(&(class, cover)))
                || superseding && view.supersedes(record, class, view.knows(record));
            superseding |= record == view.new;
            if view.is_buried(record) {
                covers.insert((class, command));
            } else if view.is_sealed_in_group(record, class) {
                covers.insert((class, Cover::Group(actor.group)));
            } else if group.live {
                covers.insert((class, Cover::Actor(actor)));
            }
        }

        // An actor's first sight of a signal stays, for those who follow it but not its later reads.
        let mut observers: Option<BTreeSet<Actor>> = None;
        // So does the update that the ticket rule ties atomic reads to.
        let mut has_open_read = false;
        let mut redundant = redundant.into_iter();
        self.records.retain(|&record| {
            let class = view.forms.class(record);
            let first_sight = class.observes()
                && !view.is_buried(record)
                && observers.as_mut().is_some_and(|observers| observers.insert(view.actor(record)));
            let ends_reads = has_open_read && class.is_used_update();
            let stays = redundant.next() == Some(false) || first_sight || ends_reads;
            if stays && class.is_signal() {
                observers = Some(BTreeSet::new());
            }
            has_open_read = !ends_reads && (has_open_read || stays && class.is_atomic() && !class.writes());
            stays
        });

        self.index = (self.records.len() > SHORT / 2).then(|| {
            let mut index =
                Index { lists: Vec::new(), limit: 2 * self.records.len(), newest: Record::default() };
            self.records.iter().enumerate().for_each(|(position, &record)| index.add(record, position, view));
            Box::new(index)
        });
    }
}
