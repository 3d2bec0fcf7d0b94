//! When one access may be forgotten because another stands in for it.
//!
//! A million work-items may read one cell, and a later write must be checked against them all. Keeping
//! every read would not scale, and dropping one by chance would lose races. So a record is dropped only
//! under this invariant:
//!
//! > Any future access that races with the dropped record also races with a record that is kept.
//!
//! There are six ways to know that, besides retirement and a store's replacing all before it.
//! `docs/checker.md` has a trace for each.
//!
//! - **Superseded.** The new access follows the record and conflicts with the same accesses. Whoever is
//!   ordered after the new one is ordered after the record too. See [`Accessor::supersedes`].
//! - **Chained.** The new access is an update whose value is used, and the record an earlier atomic of its
//!   launch. Whoever is ordered after the new one has observed the record. It is in the same function.
//! - **Awaits the barrier.** The record's work-item has stopped without releasing it. Only the group's
//!   barrier can make it known, and that also makes known the group's other accesses so far.
//! - **Ended unreleased.** The record's group has ended without releasing it. Only the end of the launch
//!   can make it known, and that also makes known all the launch's other accesses.
//! - **Fenced alike.** The record's work-item has fenced and then stopped, and so passed nothing on. The barrier
//!   hands its fence to the group along with the others', so it stands in for their accesses that are fenced as far.
//!   It may also have released into its group's only cell, if they had done so before.
//! - **Released after.** The record's group has ended, having released only into one cell. Whoever learns of the
//!   record there also learns of all that the cell held by then. See [`crate::order::outlet`].
//!
//! The ticket rule (`docs/memory-model.md`) restrains all six. It excuses an atomic write once a later
//! read has observed it, so a record that is such a read must stay as a *witness*, and a record that
//! could be excused cannot stand in for one that could not.
//!
//! Lockstep restrains the first two. It orders the new access before its wave's later ones, but not the record that
//! it would stand in for, unless that is the same lane's and of its class, or the whole group knows it.
//!
//! The last two leave out sites with an [`Excuse`](crate::Excuse), which may hold for one work-item and not another.

use std::collections::{BTreeMap, BTreeSet};

use atomscope_atomics::Scope;
use foldhash::{HashSet, HashSetExt};

use super::access_kind::{AccessKinds, Class};
use super::accessor::{Accessor, Known};
use super::record::Record;
use crate::order::group::Group;
use crate::order::timeline::{Actor, CommandIndex, GroupIndex, Timeline};

impl Accessor<'_> {
    /// Whether whatever races with the record will race with the new access, which is not a store.
    #[inline(always)]
    pub fn supersedes(&self, record: Record, class: Class, known: Known) -> bool {
        if self.class.is_in_lockstep()
            && known < Known::ToGroup
            && (class != self.class || self.actor(record) != self.me())
        {
            return false;
        }
        let follows = class == self.class && known != Known::No;
        if !class.is_atomic() {
            return follows;
        }
        // Those who follow an update whose value is used have observed the atomics before it.
        let chains = self.class.is_used_update()
            && class.scope() >= self.class.scope()
            && self.is_in_my_command(record);
        // A third atomic of a narrow scope could reach the new access and not the record, unless the two
        // are so close that every scope in the launch holds both or neither.
        let alike = if follows && known >= Known::ToGroup { Scope::Device } else { self.group.narrowest };
        (follows || chains) && self.distance(record) <= alike
    }

    /// Whether whatever races with the new access will race with this record of the same class.
    #[inline(always)]
    pub fn is_covered_by(&self, record: Record) -> bool {
        self.awaits_my_barrier(record, self.class)
            || self.has_ended_unreleased(record) && self.is_in_my_command(record)
    }

    /// Whether whoever comes to know the record will know this group's accesses so far, too.
    #[inline(always)]
    pub fn awaits_my_barrier(&self, record: Record, class: Class) -> bool {
        self.is_alike_in_my_group(record, class)
            && self.group.awaits_barrier(record.item(), record.tick(), self.domain)
    }

    /// Whether it is this group's, and it makes no difference to any scope which of the group's work-items made it.
    #[inline(always)]
    fn is_alike_in_my_group(&self, record: Record, class: Class) -> bool {
        self.is_in_my_group(record) && (!class.is_atomic() || self.group.narrowest >= Scope::Group)
    }

    /// Whether nothing is lost with the older of two records of the new access's class, which have none between them.
    #[inline(always)]
    pub fn can_drop_older(&self, [older, newer]: [Record; 2]) -> bool {
        // Two reads in a row have seen the same signals, so one witness serves if whoever knows either knows both.
        !self.class.has_excuse()
            && self.stands_in(newer, older)
            && (!self.class.observes() || !self.class.writes() && self.stands_in(older, newer))
    }

    /// Whether whoever comes to know `kept` will know `other` too. Both are of the new access's class.
    #[inline(always)]
    fn stands_in(&self, kept: Record, other: Record) -> bool {
        if self.is_in_my_group(kept) {
            self.stands_in_within_group(kept, other)
        } else {
            stands_in_since_its_end(kept, other, self.timeline)
        }
    }

    /// The same, if `kept` is this group's.
    #[inline(always)]
    pub fn stands_in_within_group(&self, kept: Record, other: Record) -> bool {
        let [kept_at, other_at] = [kept, other].map(|record| (record.item(), record.tick()));
        self.is_alike_in_my_group(other, self.class)
            && self.group.is_known_only_with(kept_at, other_at, self.domain)
    }

    #[inline(always)]
    fn has_ended_unreleased(&self, record: Record) -> bool {
        self.is_of_unreleased_sibling(record)
            || self.timeline.group(self.timeline.group_at(record.tick())).has_ended_unreleased(record.tick())
    }
}

/// Whether the group of `kept` has ended, and whoever comes to know that record will know `other` too.
///
/// No later atomic can be in that group or its cluster, so a scope that holds `kept` holds all its launch.
#[inline]
fn stands_in_since_its_end(kept: Record, other: Record, timeline: &Timeline) -> bool {
    let [index, others] = [kept, other].map(|record| timeline.group_at(record.tick()));
    let (group, others) = (timeline.group(index), timeline.group(others));
    let is_held =
        |clock| others.slots.is_some_and(|slots| slots.is_held_by(clock, other.item(), other.tick()));
    !group.live
        && group.command == others.command
        && (group.has_ended_unreleased(kept.tick())
            || timeline.outlets.of(index).is_some_and(|held| held.iter().all(is_held)))
}

/// Goes through a short history from its oldest record to its newest, and decides which of them a new read
/// or atomic leaves in place, and whether it needs a record of its own.
#[derive(Default)]
pub struct Pruner {
    /// A signal has been kept, so each later record that observes it is a witness.
    has_signal: bool,
    /// An atomic has been kept, so each later update whose value is used is a witness.
    has_atomic: bool,
    /// A signal has been kept that the new access does not follow, so the new access may be its witness.
    has_unknown_signal: bool,
    /// A kept record stands in for the new access.
    covered: bool,
}

impl Pruner {
    #[inline(always)]
    pub fn keeps(&mut self, accessor: &Accessor, record: Record, class: Class, known: Known) -> bool {
        let is_witness = class.observes() && (self.has_signal || self.has_atomic && class.writes());
        if !is_witness && accessor.supersedes(record, class, known) {
            return false;
        }
        self.has_signal |= class.is_signal();
        self.has_atomic |= class.is_atomic();
        self.has_unknown_signal |= class.is_signal() && known == Known::No;
        // This record comes after the covering one and before the new access. If it can be a witness, a
        // later access may be excused from racing with the covering record, but not with the new one.
        self.covered &= !(accessor.class.writes() || accessor.class.is_atomic() && class.is_used_update());
        self.covered |= class == accessor.class && accessor.is_covered_by(record);
        true
    }

    #[inline(always)]
    pub fn needs_new(&self, accessor: &Accessor) -> bool {
        !self.covered || accessor.class.observes() && self.has_unknown_signal
    }
}

/// Once a group has ended: of the records that ended unreleased, keeps the newest of each class and command. Also drops
/// those that the very newest was released after.
pub fn drop_ended(records: &mut Vec<Record>, ended: &Group, timeline: &Timeline, kinds: &AccessKinds) {
    let cover = |record: Record| {
        if ended.unreleased_siblings.contains(&record.tick()) {
            return Some((kinds.class(record), ended.command));
        }
        let group = timeline.try_group_at(record.tick())?;
        group.has_ended_unreleased(record.tick()).then(|| (kinds.class(record), group.command))
    };
    for position in (0..records.len()).rev() {
        // An update whose value is used may be a witness.
        let own = cover(records[position]).filter(|(class, _)| !class.is_used_update());
        if own.is_some() && records[position + 1..].iter().any(|&newer| cover(newer) == own) {
            records.remove(position);
        }
    }
    let Some(&newest) = records.last().filter(|newest| ended.owns(newest.tick())) else { return };
    let class = kinds.class(newest);
    while let [.., older, _] = records[..]
        && kinds.class(older) == class
        && !class.observes()
        && !class.has_excuse()
        && stands_in_since_its_end(newest, older, timeline)
    {
        records.swap_remove(records.len() - 2);
    }
}

/// Those whose older records of its class a record stands in for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cover {
    /// The record ended unreleased.
    Command(CommandIndex),
    /// It awaits the barrier.
    Group(GroupIndex),
    /// It supersedes them by program order.
    Actor(Actor),
}

/// Applies all the rules to a long history at once: drops every record that a newer one stands in for.
pub fn compact(records: &mut Vec<Record>, accessor: &Accessor) {
    let mut redundant = find_redundant(records, accessor).into_iter();
    // An actor's first sight of a signal stays, for those who follow it but not its later reads.
    let mut observers: Option<BTreeSet<Actor>> = None;
    // So does the update that the ticket rule ties atomic reads to.
    let mut has_open_read = false;
    records.retain(|&record| {
        let class = accessor.kinds.class(record);
        let first_sight = class.observes()
            && !accessor.has_ended_unreleased(record)
            && observers.as_mut().is_some_and(|observers| observers.insert(accessor.actor(record)));
        let ends_reads = has_open_read && class.is_used_update();
        let stays = redundant.next() == Some(false) || first_sight || ends_reads;
        if stays && class.is_signal() {
            observers = Some(BTreeSet::new());
        }
        has_open_read = !ends_reads && (has_open_read || stays && class.is_atomic() && !class.writes());
        stays
    });
}

/// For each record, whether a newer one stands in for it. Witnesses are not spared yet.
fn find_redundant(records: &[Record], accessor: &Accessor) -> Vec<bool> {
    let mut redundant = vec![false; records.len()];
    let mut covers = HashSet::with_capacity(records.len());
    let mut is_older_than_new = false;
    // By class, the newest record whose group has ended with one outlet.
    let mut released = BTreeMap::new();
    for (&record, redundant) in records.iter().zip(&mut redundant).rev() {
        let (class, actor) = (accessor.kinds.class(record), accessor.actor(record));
        let group = accessor.timeline.group(actor.group);
        let command = Cover::Command(group.command);
        *redundant = [command, Cover::Group(actor.group), Cover::Actor(actor)]
            .iter()
            .any(|&cover| covers.contains(&(class, cover)))
            || released
                .get(&class)
                .is_some_and(|&kept| stands_in_since_its_end(kept, record, accessor.timeline))
            || is_older_than_new && accessor.supersedes(record, class, accessor.knows(record));
        is_older_than_new |= record == accessor.new;
        if accessor.has_ended_unreleased(record) {
            covers.insert((class, command));
        } else if accessor.awaits_my_barrier(record, class) {
            covers.insert((class, Cover::Group(actor.group)));
        } else if group.live {
            covers.insert((class, Cover::Actor(actor)));
        } else if !class.has_excuse() && accessor.timeline.outlets.of(actor.group).is_some() {
            released.entry(class).or_insert(record);
        }
    }
    redundant
}
