//! The commands and groups since the host last waited for everything, and their time.
//!
//! Ticks are handed to groups in blocks, in rising order. So a tick alone names its group and
//! command, an access fits in eight bytes, and "ordered by the streams" is mostly one comparison.

mod dependence;
mod merge;

use std::collections::HashMap;

use atomscope_atomics::Scope;

pub use dependence::Dependence;

use super::clock::{Clock, Joiner, Slot};
use super::outlet::Outlets;
use super::tick::Tick;
use super::total_order::{RESERVED_SLOTS, TotalOrder};
use crate::event::{Command, CommandId, HostThread, RegionId};

const BLOCK_TICKS: u32 = 16;
/// Ticks below it mark empty shadow, and those from `END_OF_TIME` are left for markers.
const START_OF_TIME: Tick = Tick(BLOCK_TICKS);
const END_OF_TIME: Tick = Tick(u32::MAX - 2 * BLOCK_TICKS + 1);

/// A command that has not been retired. It is also the command's place in the order of submission.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommandIndex(u32);

/// A group, live or ended, that has not been retired. Unlike a [`GroupId`](crate::GroupId), it is not reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupIndex(u32);

impl GroupIndex {
    pub fn number(self) -> u32 {
        self.0
    }
}

/// Whoever made an access, live or not: a work-item, an asynchronous actor, or a whole copy or fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Actor {
    pub group: GroupIndex,
    pub item: u32,
}

/// A group's entries in every clock: one for the group as a whole, then one for each of its items.
#[derive(Clone, Copy)]
pub struct GroupSlots(Slot);

impl GroupSlots {
    /// Holds the tick before which the accesses of all its items are known.
    pub fn whole(self) -> Slot {
        self.0
    }

    pub fn item(self, item: u32) -> Slot {
        Slot(self.0.0 + 1 + item)
    }

    /// Whether the clock holds what the item did at this tick.
    #[inline]
    pub fn is_held_by(self, clock: &Clock, item: u32, tick: Tick) -> bool {
        clock.get(self.whole()) > tick || clock.get(self.item(item)) > tick
    }
}

/// A command's entry in a clock that knows all of it.
const WHOLE_COMMAND: Tick = Tick(2);
/// The same in one that knows only its reads.
const READS_OF_COMMAND: Tick = Tick(1);

/// What one of the host's threads is ordered after.
#[derive(Clone, Default)]
pub struct HostClock {
    clock: Clock,
    /// It knows at least so many commands, in the order in which they began.
    preceding: usize,
}

impl HostClock {
    pub fn join(&mut self, other: &Self, joiner: &mut Joiner) {
        joiner.join(&mut self.clock, &other.clock);
        self.preceding = self.preceding.max(other.preceding);
    }
}

#[derive(Clone)]
pub struct CommandState {
    pub info: Command,
    pub submitter: HostThread,
    slot: Slot,
    /// What all of its actors know from the start.
    pub known: Clock,
    /// What its end passes on.
    pub passed_on: Clock,
    /// Every tick below this is ordered before the command, by streams, events and the host's waits.
    pub stream_ordered_before: Tick,
    /// Its atomic loads may read older values, so its `seq_cst` fences have more to do.
    pub has_stale_reads: bool,
    /// Only for a programmatic dependent launch.
    pub dependence: Option<Box<Dependence>>,
    /// One of its work-items has let such launches start before its group ended.
    pub has_triggered: bool,
    /// Screened groups of its own have made atomics there, which the log lacks.
    pub unlogged_regions: Vec<RegionId>,
    /// How many of its groups are live, or have released something.
    live_or_releasing_groups: u32,
    after: Vec<CommandIndex>,
    /// Every tick below this was taken before the command began.
    pub first_tick: Tick,
    /// How many commands, in the order in which they began, all precede this one.
    preceding: usize,
}

impl CommandState {
    /// Whether the clock is ordered after the command's end.
    #[inline]
    pub fn is_known_to(&self, clock: &Clock) -> bool {
        clock.get(self.slot) >= WHOLE_COMMAND
    }
}

pub struct GroupState {
    pub command: CommandIndex,
    pub position: [u32; 3],
    /// Its place in its cluster, whose groups have consecutive indices.
    pub rank: u8,
    /// Only a group that releases gets any.
    pub slots: Option<GroupSlots>,
    /// Accesses from this tick on have not been released to other groups.
    pub released_before: Tick,
    pub live: bool,
    /// Where the log of synchronisation stood when it began.
    pub log_start: u64,
}

impl GroupState {
    /// Whether it has ended without releasing this tick's accesses: only its command's end can order them.
    #[inline]
    pub fn has_ended_unreleased(&self, tick: Tick) -> bool {
        !self.live && tick >= self.released_before
    }
}

#[derive(Clone, Copy)]
struct Block {
    group: GroupIndex,
    /// The first tick of the group's next block, or zero.
    next: Tick,
}

pub struct Timeline {
    /// Every tick below this is ordered before all present and future commands.
    pub retired_before: Tick,
    /// Ticks or slots ran out, so order is unknown until the host next waits for everything.
    pub exhausted: bool,
    pub total_order: TotalOrder,
    pub outlets: Outlets,
    groups: Vec<GroupState>,
    commands: Vec<CommandState>,
    blocks: Vec<Block>,
    begun: Vec<CommandIndex>,
    /// By id, from `first_command` on. The host's own stretches of work are commands that have none.
    submitted: Vec<CommandIndex>,
    first_command: u64,
    slots: u32,
    /// How many of the commands have ended.
    ended: usize,
    /// The indices of the first of `commands` and of `groups`. Only a [`merge`] raises them.
    first_command_index: u32,
    first_group_index: u32,
    /// So many of the first commands each stand for several.
    merged: usize,
    /// Those that stand for the commands before `first_command` which can still be named.
    kept: HashMap<CommandId, CommandIndex>,
    /// No merge is due before there are so many commands.
    merge_at: usize,
}

impl Default for Timeline {
    fn default() -> Self {
        Self {
            retired_before: START_OF_TIME,
            exhausted: false,
            total_order: TotalOrder::default(),
            outlets: Outlets::default(),
            groups: Vec::new(),
            commands: Vec::new(),
            blocks: Vec::new(),
            begun: Vec::new(),
            submitted: Vec::new(),
            first_command: 0,
            slots: RESERVED_SLOTS,
            ended: 0,
            first_command_index: 0,
            first_group_index: 0,
            merged: 0,
            kept: HashMap::new(),
            merge_at: 0,
        }
    }
}

impl Timeline {
    /// `None` for a command that has been retired.
    pub fn index_of(&self, id: CommandId) -> Option<CommandIndex> {
        let position = id.0.checked_sub(self.first_command);
        position.map(|position| self.submitted[position as usize]).or_else(|| self.kept.get(&id).copied())
    }

    /// Where a command is among `commands`. One that has been merged since gives some ended command.
    #[inline]
    fn position_of(&self, command: CommandIndex) -> usize {
        command.0.saturating_sub(self.first_command_index) as usize
    }

    /// How many commands have begun, those that were merged included.
    fn begun_count(&self) -> usize {
        self.first_command_index as usize + self.begun.len()
    }

    /// Whether every command has been retired.
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    pub fn submit(&mut self, submitter: HostThread, host: &HostClock, after: &[CommandId]) -> CommandId {
        let index = self.add_command(submitter, host, after);
        self.submitted.push(index);
        CommandId(self.first_command + self.submitted.len() as u64 - 1)
    }

    pub fn add_command(
        &mut self,
        submitter: HostThread,
        host: &HostClock,
        after: &[CommandId],
    ) -> CommandIndex {
        let state = CommandState {
            info: Command::default(),
            submitter,
            slot: self.allocate_slots(1),
            known: host.clock.clone(),
            passed_on: Clock::default(),
            stream_ordered_before: self.retired_before,
            has_stale_reads: false,
            dependence: None,
            has_triggered: false,
            unlogged_regions: Vec::new(),
            live_or_releasing_groups: 0,
            after: after.iter().filter_map(|&id| self.index_of(id)).collect(),
            first_tick: Tick::ZERO,
            preceding: host.preceding,
        };
        self.commands.push(state);
        CommandIndex(self.first_command_index + self.commands.len() as u32 - 1)
    }

    pub fn begin_command(&mut self, index: CommandIndex, info: Command, joiner: &mut Joiner) {
        let first_tick = self.next_block();
        let command = self.command_mut(index);
        let (mut known, after) = (std::mem::take(&mut command.known), std::mem::take(&mut command.after));
        let mut preceding = command.preceding;
        for earlier in after.iter().map(|&earlier| self.command(earlier)) {
            joiner.join(&mut known, &earlier.passed_on);
            preceding = preceding.max(earlier.preceding);
        }
        preceding = self.follow_primaries(index, &mut known, joiner).max(preceding);
        let preceding = self.count_known(&known, preceding);
        let first_unordered = self.first_tick_after(preceding);
        let command = self.command_mut(index);
        command.passed_on = command.dependence.as_ref().map_or(&known, |it| &it.awaited).clone();
        (command.info, command.known, command.stream_ordered_before) = (info, known, first_unordered);
        (command.first_tick, command.preceding) = (first_tick, preceding);
        self.begun.push(index);
    }

    /// The first tick that is not of one of so many commands, in the order in which they began.
    fn first_tick_after(&self, commands: usize) -> Tick {
        let next = self.begun.get(commands - self.first_command_index as usize);
        next.map_or(self.next_block(), |&next| self.command(next).first_tick)
    }

    /// How many commands, in the order in which they began, the clock knows, given that it knows so many.
    fn count_known(&self, clock: &Clock, at_least: usize) -> usize {
        let at_least = at_least.max(self.first_command_index as usize);
        let rest = &self.begun[at_least - self.first_command_index as usize..];
        at_least + rest.iter().take_while(|&&index| self.command(index).is_known_to(clock)).count()
    }

    pub fn end_command(&mut self, index: CommandIndex) {
        self.ended += 1;
        let command = self.command_mut(index);
        command.passed_on.raise(command.slot, WHOLE_COMMAND);
    }

    /// Whether every other command that has begun precedes this one.
    pub fn runs_alone(&self, index: CommandIndex) -> bool {
        self.command(index).preceding + 1 == self.begun_count()
    }

    /// The thread comes to know what the command passes on: all of it, once it has ended.
    pub fn pass_to_host(&self, index: CommandIndex, host: &mut HostClock, joiner: &mut Joiner) {
        let command = self.command(index);
        joiner.join(&mut host.clock, &command.passed_on);
        host.preceding = host.preceding.max(command.preceding);
    }

    /// The command passes on all that the thread knows.
    pub fn pass_from_host(&mut self, index: CommandIndex, host: &HostClock, joiner: &mut Joiner) {
        joiner.join(&mut self.command_mut(index).passed_on, &host.clock);
    }

    /// Whether the thread knows every submitted command to be complete.
    pub fn is_known_to_host(&self, host: &mut HostClock) -> bool {
        host.preceding = self.count_known(&host.clock, host.preceding);
        host.preceding == self.first_command_index as usize + self.commands.len()
    }

    /// Forgets all commands and groups. Returns whether time starts again, so that no old tick may stay.
    pub fn retire_all(&mut self) -> bool {
        let restarts = self.next_block().0 > END_OF_TIME.0 / 2;
        *self = Self {
            retired_before: if restarts { START_OF_TIME } else { self.next_block() },
            first_command: self.first_command + self.submitted.len() as u64,
            ..Self::default()
        };
        restarts
    }

    /// Returns the group and its first tick.
    pub fn begin_group(
        &mut self,
        command: CommandIndex,
        position: [u32; 3],
        log_start: u64,
    ) -> (GroupIndex, Tick) {
        let (group, released_before) =
            (GroupIndex(self.first_group_index + self.groups.len() as u32), Tick::ZERO);
        self.command_mut(command).live_or_releasing_groups += 1;
        self.groups.push(GroupState {
            command,
            position,
            rank: 0,
            slots: None,
            released_before,
            live: true,
            log_start,
        });
        (group, self.allocate_block(group))
    }

    pub fn end_group(&mut self, group: GroupIndex) {
        self.total_order.end_group(group);
        let group = self.group_mut(group);
        group.live = false;
        let (command, released_nothing) = (group.command, group.released_before == Tick::ZERO);
        self.command_mut(command).live_or_releasing_groups -= u32::from(released_nothing);
    }

    /// Adds a group that has ended with no barrier and no release. Returns its only tick.
    pub fn add_ended_group(&mut self, command: CommandIndex, position: [u32; 3], log_start: u64) -> Tick {
        let (group, tick) = self.begin_group(command, position, log_start);
        self.end_group(group);
        tick
    }

    pub fn has_ticks_for_groups(&self, groups: u64) -> bool {
        u64::from((END_OF_TIME - self.next_block()) / BLOCK_TICKS) > groups
    }

    /// That of the group which was added so many after the one with this tick, if none took further ticks meanwhile.
    pub fn tick_of_later_group(tick: Tick, groups: u32) -> Tick {
        tick + groups * BLOCK_TICKS
    }

    /// Whether all of the command's other groups have ended, having released nothing.
    pub fn others_ended_unreleased(&self, group: GroupIndex) -> bool {
        self.command_of(group).live_or_releasing_groups == 1
    }

    /// Whether no group of any command has begun after this one.
    pub fn is_latest(&self, group: GroupIndex) -> bool {
        (group.0 - self.first_group_index) as usize + 1 == self.groups.len()
    }

    fn next_block(&self) -> Tick {
        self.retired_before + self.blocks.len() as u32 * BLOCK_TICKS
    }

    fn allocate_block(&mut self, group: GroupIndex) -> Tick {
        if self.next_block() >= END_OF_TIME {
            self.exhausted = true;
        } else {
            self.blocks.push(Block { group, next: Tick::ZERO });
        }
        Tick(self.next_block().0 - BLOCK_TICKS)
    }

    #[inline]
    fn block_of(&self, tick: Tick) -> usize {
        ((tick - self.retired_before) / BLOCK_TICKS) as usize
    }

    /// The tick that follows in the same group.
    #[inline]
    pub fn tick_after(&mut self, tick: Tick) -> Tick {
        if !(tick + 1).0.is_multiple_of(BLOCK_TICKS) {
            return tick + 1;
        }
        self.block_after(tick)
    }

    /// The same, unless the group would need a new block.
    #[inline(always)]
    pub fn try_tick_after(&self, tick: Tick) -> Option<Tick> {
        if !(tick + 1).0.is_multiple_of(BLOCK_TICKS) {
            return Some(tick + 1);
        }
        Some(self.blocks.get(self.block_of(tick))?.next).filter(|&next| next != Tick::ZERO)
    }

    #[cold]
    fn block_after(&mut self, tick: Tick) -> Tick {
        let block = self.block_of(tick);
        if self.blocks[block].next == Tick::ZERO {
            self.blocks[block].next = self.allocate_block(self.blocks[block].group);
        }
        self.blocks[block].next
    }

    fn allocate_slots(&mut self, count: u32) -> Slot {
        let Some(end) = self.slots.checked_add(count) else {
            self.exhausted = true;
            return Slot::default();
        };
        Slot(std::mem::replace(&mut self.slots, end))
    }

    /// The group's slots, which it gets now if it has none.
    pub fn slots_for(&mut self, group: GroupIndex, items: u32) -> GroupSlots {
        let slots = self.group(group).slots.unwrap_or_else(|| GroupSlots(self.allocate_slots(1 + items)));
        self.group_mut(group).slots = Some(slots);
        slots
    }

    /// The tick must not be retired.
    #[inline]
    pub fn group_at(&self, tick: Tick) -> GroupIndex {
        self.blocks[self.block_of(tick)].group
    }

    #[inline]
    pub fn try_group_at(&self, tick: Tick) -> Option<&GroupState> {
        self.groups
            .get(self.blocks.get(self.block_of(tick))?.group.0.wrapping_sub(self.first_group_index) as usize)
    }

    /// One that has been merged since gives some ended group.
    #[inline]
    pub fn group(&self, group: GroupIndex) -> &GroupState {
        &self.groups[group.0.saturating_sub(self.first_group_index) as usize]
    }

    pub fn group_mut(&mut self, group: GroupIndex) -> &mut GroupState {
        &mut self.groups[(group.0 - self.first_group_index) as usize]
    }

    #[inline]
    pub fn command(&self, command: CommandIndex) -> &CommandState {
        &self.commands[self.position_of(command)]
    }

    pub fn command_mut(&mut self, command: CommandIndex) -> &mut CommandState {
        let position = self.position_of(command);
        &mut self.commands[position]
    }

    #[inline]
    pub fn command_of(&self, group: GroupIndex) -> &CommandState {
        self.command(self.group(group).command)
    }

    pub fn wave_width(&self, group: GroupIndex) -> u32 {
        self.command_of(group).info.launch.map_or(1, |launch| launch.wave_width.max(1))
    }

    /// The first group of this one's cluster.
    #[inline]
    pub fn cluster_of(&self, group: GroupIndex) -> GroupIndex {
        GroupIndex(group.0.wrapping_sub(self.group(group).rank.into()))
    }

    /// The narrowest scope that holds both.
    #[inline]
    pub fn distance(&self, first: Actor, second: Actor) -> Scope {
        if first.group != second.group {
            if self.cluster_of(first.group) == self.cluster_of(second.group) {
                return Scope::Cluster;
            }
            let device = |actor: Actor| self.command_of(actor.group).info.device;
            return if device(first) == device(second) { Scope::Device } else { Scope::System };
        }
        if first.item == second.item {
            return Scope::Thread;
        }
        let width = self.wave_width(first.group);
        if first.item / width == second.item / width { Scope::Wave } else { Scope::Group }
    }

    /// Lets a test reach the end of time.
    #[cfg(test)]
    pub fn skip_to_blocks_left(&mut self, blocks: u32) {
        self.retired_before = Tick(END_OF_TIME.0 - blocks * BLOCK_TICKS);
    }
}
