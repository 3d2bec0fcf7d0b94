//! The commands and groups since the host last waited for everything, and their time.
//!
//! Ticks are handed to groups in blocks, in rising order. So a tick alone names its group and
//! command, an access fits in eight bytes, and "ordered by the streams" is mostly one comparison.

use atomscope_atomics::Scope;

use crate::clock::{Clock, Joiner, Slot, Tick};
use crate::event::{Command, CommandId};

const BLOCK_TICKS: Tick = 16;
/// Ticks below it mark empty shadow, and those from `END_OF_TIME` are left for markers.
const START_OF_TIME: Tick = BLOCK_TICKS;
const END_OF_TIME: Tick = Tick::MAX - 2 * BLOCK_TICKS + 1;

/// Indices into the timeline's tables. A command's index is also its place in the order of submission.
pub type CommandIndex = u32;
pub type GroupIndex = u32;

/// A work-item, live or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Actor {
    pub group: GroupIndex,
    pub lane: u32,
}

pub struct CommandState {
    pub info: Command,
    /// A clock holds 1 here once it knows the whole command.
    pub slot: Slot,
    /// What all of its actors know from the start.
    pub known: Clock,
    /// What its end passes on.
    pub passed_on: Clock,
    /// Every tick below this is ordered before the command.
    pub horizon: Tick,
    /// How many of its groups are live, or have released something.
    unburied_groups: u32,
    after: Vec<CommandIndex>,
    first_tick: Tick,
    /// How many commands, in the order in which they began, all precede this one.
    preceding: usize,
}

pub struct GroupState {
    pub command: CommandIndex,
    pub id: [u32; 3],
    /// The slot for the group as a whole; its items' slots follow. Only those that release get any.
    pub slots: Option<Slot>,
    /// Accesses from this tick on have not been released to other groups.
    pub published: Tick,
    pub live: bool,
    pub log_start: u64,
}

impl GroupState {
    /// Whether it has ended without releasing this tick's accesses: only its command's end can order them.
    #[inline]
    pub fn has_buried(&self, tick: Tick) -> bool {
        !self.live && tick >= self.published
    }
}

#[derive(Clone, Copy)]
struct Block {
    group: GroupIndex,
    /// The first tick of the group's next block, or 0.
    next: Tick,
}

pub struct Timeline {
    /// Every tick below this is ordered before all present and future commands.
    pub settled: Tick,
    /// Ticks or slots ran out, so order is unknown until the host next waits for everything.
    pub exhausted: bool,
    pub groups: Vec<GroupState>,
    pub commands: Vec<CommandState>,
    blocks: Vec<Block>,
    begun: Vec<CommandIndex>,
    first_command: u64,
    slots: Slot,
    host: Clock,
    /// How many commands, in the order of submission, the host knows to be complete.
    waited: usize,
}

impl Default for Timeline {
    fn default() -> Self {
        Self {
            settled: START_OF_TIME,
            exhausted: false,
            groups: Vec::new(),
            commands: Vec::new(),
            blocks: Vec::new(),
            begun: Vec::new(),
            first_command: 0,
            slots: 0,
            host: Clock::default(),
            waited: 0,
        }
    }
}

impl Timeline {
    /// `None` for a command that has been settled.
    pub fn index_of(&self, id: CommandId) -> Option<CommandIndex> {
        id.0.checked_sub(self.first_command).map(|index| index as CommandIndex)
    }

    pub fn submit(&mut self, after: &[CommandId]) -> CommandId {
        let state = CommandState {
            info: Command::default(),
            slot: self.allocate_slots(1),
            known: self.host.clone(),
            passed_on: Clock::default(),
            horizon: self.settled,
            unburied_groups: 0,
            after: after.iter().filter_map(|&id| self.index_of(id)).collect(),
            first_tick: 0,
            preceding: 0,
        };
        self.commands.push(state);
        CommandId(self.first_command + self.commands.len() as u64 - 1)
    }

    pub fn begin_command(&mut self, index: CommandIndex, info: Command, joiner: &mut Joiner) {
        let first_tick = self.next_block();
        let command = &mut self.commands[index as usize];
        let (mut known, after) = (std::mem::take(&mut command.known), std::mem::take(&mut command.after));
        let mut preceding = 0;
        for earlier in after.iter().map(|&earlier| &self.commands[earlier as usize]) {
            joiner.join(&mut known, &earlier.passed_on);
            preceding = preceding.max(earlier.preceding);
        }
        let begun = |position: usize| self.begun.get(position).map(|&index| &self.commands[index as usize]);
        while begun(preceding).is_some_and(|earlier| known.get(earlier.slot) > 0) {
            preceding += 1;
        }
        let horizon = begun(preceding).map_or(first_tick, |unordered| unordered.first_tick);
        let command = &mut self.commands[index as usize];
        command.passed_on = known.clone();
        (command.info, command.known) = (info, known);
        (command.horizon, command.first_tick, command.preceding) = (horizon, first_tick, preceding);
        self.begun.push(index);
    }

    pub fn end_command(&mut self, index: CommandIndex) {
        let command = &mut self.commands[index as usize];
        command.passed_on.raise(command.slot, 1);
    }

    /// Whether every other command that has begun precedes this one.
    pub fn runs_alone(&self, index: CommandIndex) -> bool {
        self.commands[index as usize].preceding + 1 == self.begun.len()
    }

    /// Returns whether the host now knows every submitted command to be complete.
    pub fn host_waited(&mut self, index: CommandIndex, joiner: &mut Joiner) -> bool {
        joiner.join(&mut self.host, &self.commands[index as usize].passed_on);
        while self.commands.get(self.waited).is_some_and(|command| self.host.get(command.slot) > 0) {
            self.waited += 1;
        }
        self.waited == self.commands.len()
    }

    /// Forgets all commands and groups. Returns whether time starts again, so that no old tick may stay.
    pub fn settle(&mut self) -> bool {
        let restarts = self.next_block() > END_OF_TIME / 2;
        *self = Self {
            settled: if restarts { START_OF_TIME } else { self.next_block() },
            first_command: self.first_command + self.commands.len() as u64,
            ..Self::default()
        };
        restarts
    }

    /// Returns the group and its first tick.
    pub fn begin_group(&mut self, command: CommandIndex, id: [u32; 3], log_start: u64) -> (GroupIndex, Tick) {
        let group = self.groups.len() as GroupIndex;
        self.commands[command as usize].unburied_groups += 1;
        self.groups.push(GroupState { command, id, slots: None, published: 0, live: true, log_start });
        (group, self.allocate_block(group))
    }

    pub fn end_group(&mut self, group: GroupIndex) {
        let group = &mut self.groups[group as usize];
        group.live = false;
        self.commands[group.command as usize].unburied_groups -= u32::from(group.published == 0);
    }

    /// Whether all of the command's other groups have ended, having released nothing.
    pub fn has_buried_the_others(&self, group: GroupIndex) -> bool {
        self.command_of(group).unburied_groups == 1
    }

    fn next_block(&self) -> Tick {
        self.settled + self.blocks.len() as Tick * BLOCK_TICKS
    }

    fn allocate_block(&mut self, group: GroupIndex) -> Tick {
        if self.next_block() >= END_OF_TIME {
            self.exhausted = true;
        } else {
            self.blocks.push(Block { group, next: 0 });
        }
        self.next_block() - BLOCK_TICKS
    }

    #[inline]
    fn block_of(&self, tick: Tick) -> usize {
        (tick.wrapping_sub(self.settled) / BLOCK_TICKS) as usize
    }

    /// The tick that follows in the same group.
    #[inline]
    pub fn tick_after(&mut self, tick: Tick) -> Tick {
        if !(tick + 1).is_multiple_of(BLOCK_TICKS) {
            return tick + 1;
        }
        self.block_after(tick)
    }

    /// The same, unless the group would need a new block.
    #[inline(always)]
    pub fn try_tick_after(&self, tick: Tick) -> Option<Tick> {
        if !(tick + 1).is_multiple_of(BLOCK_TICKS) {
            return Some(tick + 1);
        }
        Some(self.blocks.get(self.block_of(tick))?.next).filter(|&next| next != 0)
    }

    #[cold]
    fn block_after(&mut self, tick: Tick) -> Tick {
        let block = self.block_of(tick);
        if self.blocks[block].next == 0 {
            self.blocks[block].next = self.allocate_block(self.blocks[block].group);
        }
        self.blocks[block].next
    }

    fn allocate_slots(&mut self, count: u32) -> Slot {
        let Some(end) = self.slots.checked_add(count) else {
            self.exhausted = true;
            return 0;
        };
        std::mem::replace(&mut self.slots, end)
    }

    /// The group's slots, which it gets now if it has none.
    pub fn slots_for(&mut self, group: GroupIndex, items: u32) -> Slot {
        let slots = self.groups[group as usize].slots.unwrap_or_else(|| self.allocate_slots(1 + items));
        self.groups[group as usize].slots = Some(slots);
        slots
    }

    /// The tick must not be settled.
    #[inline]
    pub fn group_at(&self, tick: Tick) -> GroupIndex {
        self.blocks[self.block_of(tick)].group
    }

    #[inline]
    pub fn try_group_at(&self, tick: Tick) -> Option<&GroupState> {
        self.groups.get(self.blocks.get(self.block_of(tick))?.group as usize)
    }

    #[inline]
    pub fn group(&self, group: GroupIndex) -> &GroupState {
        &self.groups[group as usize]
    }

    #[inline]
    pub fn command_of(&self, group: GroupIndex) -> &CommandState {
        &self.commands[self.group(group).command as usize]
    }

    pub fn wave_width(&self, group: GroupIndex) -> u32 {
        self.command_of(group).info.launch.map_or(1, |launch| launch.wave_width.max(1))
    }

    /// The narrowest scope that holds both.
    #[inline]
    pub fn distance(&self, first: Actor, second: Actor) -> Scope {
        if first.group != second.group {
            let device = |actor: Actor| self.command_of(actor.group).info.device;
            return if device(first) == device(second) { Scope::Device } else { Scope::System };
        }
        if first.lane == second.lane {
            return Scope::Thread;
        }
        let width = self.wave_width(first.group);
        if first.lane / width == second.lane / width { Scope::Wave } else { Scope::Group }
    }

    /// Lets a test reach the end of time.
    #[cfg(test)]
    pub fn skip_to_blocks_left(&mut self, blocks: Tick) {
        self.settled = END_OF_TIME - blocks * BLOCK_TICKS;
    }
}
