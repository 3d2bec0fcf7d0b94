//! The index of a long [history](super::history).

use atomscope_atomics::Scope;

use super::access_kind::{Class, Conflict};
use super::accessor::{Accessor, Known};
use super::history::conflict_with;
use super::record::Record;
use crate::order::timeline::{Actor, CommandIndex, GroupIndex};

/// Lets the search of a long history skip the classes that cannot conflict, and records already found known.
pub struct Index {
    pub lists: Vec<ClassList>,
    /// The length at which the history is next compacted.
    pub limit: usize,
}

pub struct ClassList {
    pub class: Class,
    positions: Vec<u32>,
    /// All the actors lie within `spread` of `first`.
    first: Actor,
    spread: Scope,
    /// So many records are known to the whole of this command, and of this group.
    known_to_command: (CommandIndex, usize),
    known_to_group: (GroupIndex, usize),
}

impl Index {
    pub fn new(limit: usize) -> Self {
        Self { lists: Vec::new(), limit }
    }

    /// Takes in the records from this position on, in the place of any that it had there.
    pub fn update(&mut self, records: &[Record], first: usize, accessor: &Accessor) {
        for list in &mut self.lists {
            let same = list
                .positions
                .iter()
                .rposition(|&position| (position as usize) < first)
                .map_or(0, |at| at + 1);
            list.positions.truncate(same);
            list.known_to_command.1 = list.known_to_command.1.min(same);
            list.known_to_group.1 = list.known_to_group.1.min(same);
        }
        (first..records.len()).for_each(|position| self.add(records[position], position, accessor));
    }

    fn add(&mut self, record: Record, position: usize, accessor: &Accessor) {
        let (class, actor) = (accessor.kinds.class(record), accessor.actor(record));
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
    pub fn may_conflict(&self, accessor: &Accessor) -> bool {
        match accessor.class.conflict(self.class) {
            Some(Conflict::Scoped) => {
                let farthest = self.spread.max(accessor.timeline.distance(self.first, accessor.me()));
                farthest > self.class.scope().min(accessor.class.scope())
            }
            conflict => conflict.is_some(),
        }
    }

    /// For whom an access of the accessor's class races with none of these records.
    pub fn clear_for(&mut self, records: &[Record], accessor: &Accessor) -> Known {
        if !self.may_conflict(accessor) {
            let is_narrow = accessor.class.conflict(self.class).is_some()
                && self.class.scope().min(accessor.class.scope()) < Scope::Device;
            return if is_narrow { Known::ToItem } else { Known::ToCommand };
        }
        match self.newest_unordered(records, accessor) {
            Some(_) => Known::No,
            None if self.known_to_command == (accessor.group.command, self.positions.len()) => {
                Known::ToCommand
            }
            None if self.known_to_group == (accessor.group.index, self.positions.len()) => Known::ToGroup,
            None => Known::ToItem,
        }
    }

    /// The position of the newest record that conflicts with the access and is not known to it.
    pub fn newest_unordered(&mut self, records: &[Record], accessor: &Accessor) -> Option<usize> {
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
    pub fn unexcused(&self, records: &[Record], accessor: &Accessor) -> Option<usize> {
        let is_unexcused =
            |record| accessor.excused_pair(record).is_none() && accessor.knows(record) == Known::No;
        self.positions
            .iter()
            .map(|&position| position as usize)
            .rfind(|&position| is_unexcused(records[position]))
    }

    /// The position of the most distant such record, if it is further away than the one at `newest`.
    pub fn further_unordered(&self, newest: usize, records: &[Record], accessor: &Accessor) -> Option<usize> {
        let distance = |&position: &usize| accessor.distance(records[position]);
        let positions = self.positions.iter().map(|&position| position as usize);
        let further = positions.filter(|position| distance(position) > distance(&newest));
        further.filter(|&position| accessor.knows(records[position]) == Known::No).max_by_key(distance)
    }
}
