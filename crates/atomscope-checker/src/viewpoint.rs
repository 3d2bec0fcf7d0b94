//! How past accesses stand to the one being made.

use atomscope_atomics::Scope;

use crate::clock::{Clock, Tick};
use crate::group::Group;

use crate::record::{Class, Forms, Record};
use crate::timeline::{Actor, Timeline};

/// For whom a past access happens before, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Known {
    No,
    ToItem,
    ToGroup,
    ToCommand,
}

/// A work-item about to access one space.
#[derive(Clone, Copy)]
pub struct Viewpoint<'a> {
    pub timeline: &'a Timeline,
    pub forms: &'a Forms,
    pub group: &'a Group,
    pub plane: usize,
    /// Records before this tick no longer matter: see [`Group::space`].
    pub stale: Tick,
    pub new: Record,
    pub class: Class,
}

impl Viewpoint<'_> {
    #[inline(always)]
    pub fn is_stale(&self, record: Record) -> bool {
        record.tick() < self.stale
    }

    #[inline(always)]
    pub fn me(&self) -> Actor {
        self.group.actor(self.new.lane())
    }

    #[inline(always)]
    pub fn actor(&self, record: Record) -> Actor {
        Actor { group: self.timeline.group_at(record.tick()), lane: record.lane() }
    }

    #[inline(always)]
    pub fn distance(&self, record: Record) -> Scope {
        self.timeline.distance(self.actor(record), self.me())
    }

    /// Spares a look at the timeline's tables, which in a large launch are out of the cache.
    #[inline(always)]
    fn is_buried_sibling(&self, record: Record) -> bool {
        self.group.buried_siblings.contains(&record.tick())
    }

    #[inline(always)]
    pub fn knows(&self, record: Record) -> Known {
        if record.tick() < self.group.horizon {
            return Known::ToCommand;
        }
        if self.is_buried_sibling(record) {
            return Known::No;
        }
        let actor = self.actor(record);
        if actor.group == self.group.index {
            if record.tick() < self.group.floor(self.plane) {
                return Known::ToGroup;
            }
            // Order among a core's own pipes is another checker's concern.
            if actor.lane == self.new.lane() || actor.lane.max(self.new.lane()) >= self.group.first_pipe {
                return Known::ToItem;
            }
        }
        let state = self.timeline.group(actor.group);
        if state.slots.is_none() && state.command == self.group.command {
            return Known::No;
        }
        self.knows_by_clock(record, actor)
    }

    fn knows_by_clock(&self, record: Record, actor: Actor) -> Known {
        let command = self.timeline.command_of(actor.group).slot;
        if self.timeline.command_of(self.group.index).known.get(command) > 0 {
            return Known::ToCommand;
        }
        let state = self.timeline.group(actor.group);
        let holds = |clock: &Clock| {
            let by_slots = |slots| clock.get(slots + 1 + actor.lane).max(clock.get(slots)) > record.tick();
            state.slots.is_some_and(by_slots) || state.command != self.group.command && clock.get(command) > 0
        };
        if holds(self.group.common_clock(self.plane)) {
            Known::ToGroup
        } else if self.group.own_clock(self.new.lane(), self.plane).is_some_and(holds) {
            Known::ToItem
        } else {
            Known::No
        }
    }

    /// Whether the record shows that this item has seen the atomic writes before it. The end of a
    /// command passes on no such sight: two streams' updates of one counter stay unordered.
    pub fn has_observed(&self, record: Record) -> bool {
        self.forms.class(record).observes() && matches!(self.knows(record), Known::ToItem | Known::ToGroup)
    }

    /// Whether an atomic's scope and this one's each include the other's work-item.
    #[inline(always)]
    pub fn scopes_match(&self, record: Record, class: Class) -> bool {
        let reach = class.scope().min(self.class.scope());
        reach >= Scope::Device && self.is_in_my_command(record) || reach >= self.distance(record)
    }

    #[inline(always)]
    pub fn is_in_my_command(&self, record: Record) -> bool {
        self.group.siblings.contains(&record.tick())
            || self.timeline.group(self.timeline.group_at(record.tick())).command == self.group.command
    }

    #[inline(always)]
    pub fn is_buried(&self, record: Record) -> bool {
        self.is_buried_sibling(record)
            || self.timeline.group(self.timeline.group_at(record.tick())).has_buried(record.tick())
    }

    /// Whether whoever comes to know the record will know this group's accesses so far, too.
    #[inline(always)]
    pub fn is_sealed_in_group(&self, record: Record, class: Class) -> bool {
        record.tick() >= self.group.first_tick
            && self.timeline.group_at(record.tick()) == self.group.index
            && self.group.is_sealed(record.lane(), record.tick(), self.plane)
            && (!class.is_atomic() || self.group.narrowest >= Scope::Group)
    }

    /// Whether whatever races with the new access will race with this record of the same class.
    #[inline(always)]
    pub fn is_covered_by(&self, record: Record) -> bool {
        self.is_sealed_in_group(record, self.class) || self.is_buried(record) && self.is_in_my_command(record)
    }

    /// Whether whatever races with the record will race with the new access, which is not a store.
    #[inline(always)]
    pub fn supersedes(&self, record: Record, class: Class, known: Known) -> bool {
        let follows = class == self.class && known != Known::No;
        if !class.is_atomic() {
            return follows;
        }
        // Those who follow an update whose value is used have observed the atomics before it.
        let chains = self.class.is_used_update()
            && class.scope() >= self.class.scope()
            && self.is_in_my_command(record);
        // An atomic of a narrow scope could reach the new access and not the record.
        let alike = if follows && known >= Known::ToGroup { Scope::Device } else { self.group.narrowest };
        (follows || chains) && self.distance(record) <= alike
    }
}
