//! Spares the many reads, or the many atomics, of one cell a search of its [`History`].
//!
//! Once one of them has been found to race with none of the records, the same mostly holds for all of its class that its
//! group or its launch makes. It stays so while only they add to the history.

use atomscope_atomics::Scope;

use super::access_kind::{Class, Conflict};
use super::accessor::{Accessor, Known};
use super::history::History;
use super::record::Record;
use crate::order::timeline::{CommandIndex, GroupIndex};

/// Such accesses race with none of a history's records, nor with each other.
#[derive(Clone, Copy)]
pub struct Clearance {
    class: Class,
    accessors: Accessors,
}

/// An index is used again only once every record is retired.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Accessors {
    Group(GroupIndex),
    Command(CommandIndex),
}

impl History {
    /// Whether an access that is no store has nothing to do here but be added: it has no race, and meets no release
    /// sequence and nothing that is retired. For most accesses to a cell that many use, that takes no search.
    #[inline(always)]
    pub fn is_clear_for(&mut self, accessor: &Accessor) -> bool {
        self.is_plain(accessor) && (self.was_clear_for(accessor) || self.find_clear_for(accessor))
    }

    #[inline(always)]
    fn is_plain(&self, accessor: &Accessor) -> bool {
        self.records.last().is_some_and(|&last| !accessor.is_retired(last))
            && self.sequence.is_none()
            && self.values.is_none()
    }

    #[inline(always)]
    fn was_clear_for(&self, accessor: &Accessor) -> bool {
        self.clearance.is_some_and(|Clearance { class, accessors }| {
            class == accessor.class
                && (accessors == Accessors::Command(accessor.group.command)
                    || accessors == Accessors::Group(accessor.group.index))
        })
    }

    /// Adds the access if the history was found clear for its like, and ends in records of its group that make room
    /// for it. That is so while a group's work-items use a cell one after the other. Returns whether it did.
    #[inline(always)]
    pub fn try_shift(&mut self, accessor: &Accessor) -> bool {
        let is_like_new = |record: Record| {
            accessor.kinds.class(record) == accessor.class && accessor.is_in_my_group(record)
        };
        let is_clear = self.is_plain(accessor)
            && self.was_clear_for(accessor)
            && !accessor.class.observes()
            && !accessor.class.has_excuse();
        let (true, [rest @ .., older, newer]) = (is_clear, &mut self.records[..]) else { return false };
        if !is_like_new(*newer) {
            return false;
        } else if accessor.awaits_my_barrier(*newer, accessor.class) {
            return true;
        }
        let can_shift = is_like_new(*older) && accessor.stands_in_within_group(*newer, *older);
        if can_shift {
            (*older, *newer) = (*newer, accessor.new);
            self.indexed = self.indexed.min(rest.len() as u32);
        }
        can_shift
    }

    fn find_clear_for(&mut self, accessor: &Accessor) -> bool {
        self.update_index(accessor);
        let (records, class) = (&self.records, accessor.class);
        let clear_for = |&record: &Record| {
            let other = accessor.kinds.class(record);
            match class.conflict(other) {
                _ if accessor.is_retired(record) => Known::No,
                None => Known::ToCommand,
                Some(Conflict::Scoped)
                    if class.scope().min(other.scope()) >= Scope::Device
                        && accessor.is_in_my_command(record) =>
                {
                    Known::ToCommand
                }
                Some(_) => accessor.knows(record),
            }
        };
        let least = match &mut self.index {
            None => records.iter().map(clear_for).min(),
            Some(index) => index.lists.iter_mut().map(|list| list.clear_for(records, accessor)).min(),
        };
        let reach = if class.writes() { class.scope() } else { Scope::System };
        self.clearance = match least {
            Some(Known::ToCommand) if reach >= Scope::Device => {
                Some(Accessors::Command(accessor.group.command))
            }
            Some(Known::ToCommand | Known::ToGroup)
                if reach >= Scope::Group && !class.is_in_other_proxy() =>
            {
                Some(Accessors::Group(accessor.group.index))
            }
            _ => None,
        }
        .map(|accessors| Clearance { class, accessors });
        least != Some(Known::No)
    }
}
