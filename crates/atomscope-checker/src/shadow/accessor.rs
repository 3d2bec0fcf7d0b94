//! How past accesses stand to the one being made. [`Accessor::knows`] is the happens-before test.

use atomscope_atomics::Scope;

use super::access_kind::{AccessKinds, Class};
use super::record::Record;
use crate::event::Command;
use crate::order::clock::{Clock, Rider};
use crate::order::domain::Domain;
use crate::order::group::Group;
use crate::order::tick::Tick;
use crate::order::timeline::{Actor, Timeline};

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
pub struct Accessor<'a> {
    pub timeline: &'a Timeline,
    pub kinds: &'a AccessKinds,
    pub group: &'a Group,
    pub domain: Domain,
    pub is_shared: bool,
    /// Records before this tick no longer matter: see [`Group::space`].
    pub retired_before: Tick,
    pub new: Record,
    pub class: Class,
    /// See [`crate::Detector::set_coarse`].
    pub is_coarse: bool,
}

impl Accessor<'_> {
    #[inline(always)]
    pub fn is_retired(&self, record: Record) -> bool {
        record.tick() < self.retired_before
    }

    #[inline(always)]
    pub fn me(&self) -> Actor {
        self.group.actor(self.new.item())
    }

    #[inline(always)]
    pub fn actor(&self, record: Record) -> Actor {
        Actor { group: self.timeline.group_at(record.tick()), item: record.item() }
    }

    #[inline(always)]
    pub fn distance(&self, record: Record) -> Scope {
        self.timeline.distance(self.actor(record), self.me())
    }

    /// Spares a look at the timeline's tables, which in a large launch are out of the cache.
    #[inline(always)]
    pub fn is_of_unreleased_sibling(&self, record: Record) -> bool {
        self.group.unreleased_siblings.contains(&record.tick())
    }

    /// Whether the record happens before the new access, and for how many others that is as sure.
    #[inline(always)]
    pub fn knows(&self, record: Record) -> Known {
        match self.follows(record) {
            Known::ToItem | Known::ToGroup if self.may_miss(record) => Known::No,
            known => known,
        }
    }

    /// Whether this access is in another proxy than the record, a write, and nothing has made it see that write.
    #[inline(always)]
    fn may_miss(&self, record: Record) -> bool {
        self.class.is_in_other_proxy() && self.kinds.class(record).writes() && !self.crosses_proxies(record)
    }

    /// The start of a command makes every proxy see a write, and a proxy fence the async proxy.
    fn crosses_proxies(&self, record: Record) -> bool {
        let holds = |clock: &Clock| self.is_held_by(clock, record, self.actor(record));
        if !self.class.is_copy() {
            return holds(&self.timeline.command(self.group.command).known);
        }
        let rider = if self.is_shared { Rider::FencedInShared } else { Rider::FencedInGlobal };
        // A copy's own clock has all that its group knew at the issue.
        let fenced = self.group.own_clock(self.new.item(), self.domain).and_then(|clock| clock.rider(rider));
        self.kinds.class(record).is_in_other_proxy()
            || !self.is_in_my_command(record)
            || fenced.is_some_and(holds)
    }

    /// The same as [`Self::knows`], were the new access an ordinary one.
    #[inline(always)]
    pub fn follows(&self, record: Record) -> Known {
        if record.tick() < self.group.stream_ordered_before {
            return Known::ToCommand;
        }
        if self.is_of_unreleased_sibling(record) {
            return Known::No;
        }
        let actor = self.actor(record);
        if actor.group == self.group.index {
            if record.tick() < self.group.barrier_ordered_before(self.domain) {
                return Known::ToGroup;
            }
            // Order between a pipe and its own group is checked in `crate::pipes`.
            // Any other asynchronous actor may overlap its copies, each of which has a tick of its own.
            let is_in_order = actor.item < self.group.first_async_actor || record.tick() == self.new.tick();
            if actor.item == self.new.item() && is_in_order
                || actor.item.max(self.new.item()) >= self.group.first_pipe
            {
                return Known::ToItem;
            }
        }
        let state = self.timeline.group(actor.group);
        // A group with no slots has released nothing, so no clock can know of it.
        if state.slots.is_none() && state.command == self.group.command {
            return Known::No;
        }
        self.knows_by_clock(record, actor)
    }

    fn knows_by_clock(&self, record: Record, actor: Actor) -> Known {
        let command = self.timeline.command_of(actor.group);
        let at_start = &self.timeline.command_of(self.group.index).known;
        if !self.is_in_my_command(record)
            && command.has_reads_known_to(at_start)
            && (!self.kinds.class(record).writes() || command.is_known_to(at_start))
        {
            return Known::ToCommand;
        }
        if self.needs_boundary(record) {
            return self.knows_across_boundary(record, actor);
        }
        let has_finished = |clock: &Clock| {
            let class = self.kinds.class(record);
            self.is_shared && (!class.writes() || class.is_copy()) && self.is_held_by(clock, record, actor)
        };
        let holds = |clock: &Clock| {
            self.is_held_by(clock, record, actor)
                || clock.rider(Rider::FinishedInShared).is_some_and(has_finished)
        };
        if holds(self.group.common_clock(self.domain)) {
            Known::ToGroup
        } else if self.group.own_clock(self.new.item(), self.domain).is_some_and(holds) {
            Known::ToItem
        } else {
            Known::No
        }
    }

    /// Whether the record is a write that no release and acquire can show to the new access, since the memory is
    /// coarse-grained and the write was made on another device.
    #[inline]
    pub fn needs_boundary(&self, record: Record) -> bool {
        self.is_coarse && self.kinds.class(record).writes() && self.distance(record) == Scope::System
    }

    /// A device writes its cache back when a command ends, and drops stale copies when one starts.
    #[cold]
    fn knows_across_boundary(&self, record: Record, actor: Actor) -> Known {
        let writer = self.timeline.command_of(actor.group);
        if writer.info.device == Command::HOST {
            let at_start = &self.timeline.command_of(self.group.index).known;
            return if self.is_held_by(at_start, record, actor) { Known::ToCommand } else { Known::No };
        }
        let has_its_end = |clock: &Clock| writer.is_known_to(clock);
        if has_its_end(self.group.common_clock(self.domain)) {
            Known::ToGroup
        } else if self.group.own_clock(self.new.item(), self.domain).is_some_and(has_its_end) {
            Known::ToItem
        } else {
            Known::No
        }
    }

    /// Whether a clock holds the record, which this actor made.
    #[inline(always)]
    pub fn is_held_by(&self, clock: &Clock, record: Record, actor: Actor) -> bool {
        let state = self.timeline.group(actor.group);
        state.slots.is_some_and(|slots| slots.is_held_by(clock, actor.item, record.tick()))
            || state.command != self.group.command && self.timeline.command(state.command).is_known_to(clock)
    }

    /// Whether the launch is a dependent one, and a wait for its primaries orders the record.
    pub fn is_of_primary(&self, record: Record) -> bool {
        let dependence = self.timeline.command(self.group.command).dependence.as_ref();
        dependence.is_some_and(|dependence| self.is_held_by(&dependence.awaited, record, self.actor(record)))
    }

    /// Whether an acquire fence is all that this item lacks to know the record.
    pub fn has_staged(&self, record: Record) -> bool {
        let mut staged = self.group.staged_clocks(self.new.item(), self.domain);
        staged.any(|clock| self.is_held_by(clock, record, self.actor(record)))
    }

    /// Whether the record shows that this item has seen the atomic writes before it. The end of a
    /// command passes on no such sight: two streams' updates of one counter stay unordered. A host
    /// thread does pass it on, since its commands are only stretches of one program.
    pub fn has_observed(&self, record: Record) -> bool {
        self.kinds.class(record).observes()
            && match self.knows(record) {
                Known::No => false,
                Known::ToItem | Known::ToGroup => true,
                Known::ToCommand => {
                    !self.is_retired(record)
                        && self.timeline.command_of(self.actor(record).group).info.device == Command::HOST
                }
            }
    }

    /// Whether lockstep puts the record before the new access: see [`Group::note_together`].
    #[inline(always)]
    pub fn follows_in_lockstep(&self, record: Record, class: Class) -> bool {
        self.class.is_in_lockstep()
            && class.is_in_lockstep()
            && !(self.class.is_atomic() && class.is_atomic())
            && self.has_met_since(record)
    }

    /// Whether the record is of a lane that has since been at one instruction with this one.
    #[inline(always)]
    pub fn has_met_since(&self, record: Record) -> bool {
        self.actor(record).group == self.group.index
            && self.group.have_met_since([record.item(), self.new.item()], record.tick(), self.timeline)
    }

    /// Whether an atomic's scope and this one's each include the other's work-item.
    #[inline(always)]
    pub fn scopes_match(&self, record: Record, class: Class) -> bool {
        let reach = class.scope().min(self.class.scope());
        reach >= Scope::Device && self.is_in_my_command(record) || reach >= self.distance(record)
    }

    #[inline(always)]
    pub fn is_in_my_group(&self, record: Record) -> bool {
        self.group.owns(record.tick())
            || record.tick() >= self.group.first_tick
                && self.timeline.group_at(record.tick()) == self.group.index
    }

    #[inline(always)]
    pub fn is_in_my_command(&self, record: Record) -> bool {
        self.group.siblings.contains(&record.tick())
            || self.group.owns(record.tick())
            || self.timeline.group(self.timeline.group_at(record.tick())).command == self.group.command
    }

    /// The number of the pair of sites that excuses a race with the record.
    #[inline]
    pub fn excused_pair(&self, record: Record) -> Option<usize> {
        let (own, other) = (self.class.excuse(), self.kinds.class(record).excuse());
        let in_step = own.pair_within_wave().or(other.pair_within_wave());
        if in_step.is_some() && self.is_shared && self.distance(record) <= Scope::Wave {
            return in_step;
        }
        let pair = own.pair_with(other).filter(|_| self.is_in_my_command(record))?;
        let [here, there] =
            [self.me(), self.actor(record)].map(|actor| self.timeline.group(actor.group).position);
        (own.holds_between(here, there) && other.holds_between(there, here)).then_some(pair)
    }
}
