//! Keeps the timeline small in a program whose host never waits for everything.
//!
//! Whatever comes later is ordered after some union of the clocks that exist now. So ended commands that exactly the
//! same of those clocks know can never again be told apart, and one command can stand for them all. That keeps the
//! order, but not who made an access: a race with one is [a limit](crate::Limit::Merged), and no finding.

use std::collections::{BTreeSet, HashMap};

use super::{CommandIndex, CommandState, GroupIndex, GroupState, HostClock, Timeline};
use crate::event::{Command, CommandId};
use crate::order::tick::Tick;

const FEWEST_COMMANDS: usize = 1 << 15;
/// A merge visits every block of ticks so far, and each of these commands pays for so many.
const BLOCKS_PER_COMMAND: usize = 256;
/// These stay as they are, since a clock may know a part of one, and a race with one should be a finding.
const RECENT_COMMANDS: usize = 1 << 10;
/// Each is asked about every command.
const MOST_CLOCKS: usize = 1 << 10;

impl Timeline {
    /// Whether there are enough commands for a merge to be worth its cost.
    pub fn is_long(&self) -> bool {
        self.commands.len() >= self.merge_at.max(FEWEST_COMMANDS).max(self.blocks.len() / BLOCKS_PER_COMMAND)
    }

    pub fn have_all_ended(&self) -> bool {
        self.ended == self.commands.len()
    }

    /// Every command must have ended. From now on only the `named` ones may be followed or waited for, and only the
    /// `hosts` clocks be used.
    pub fn merge(&mut self, named: &[CommandId], hosts: &[&HostClock]) {
        let named: Vec<_> = named.iter().filter_map(|&id| Some((id, self.index_of(id)?))).collect();
        if named.len() + hosts.len() > MOST_CLOCKS {
            return self.merge_at = 2 * self.commands.len();
        }
        let passed_on = |&(_, index): &(CommandId, CommandIndex)| &self.command(index).passed_on;
        let mut clocks: Vec<_> =
            named.iter().map(passed_on).chain(hosts.iter().map(|host| &host.clock)).collect();
        // A dependent launch may pass on to the next no more than it started with.
        let commands = named.iter().map(|&(_, index)| self.command(index));
        clocks.extend(commands.filter(|command| command.dependence.is_some()).map(|command| &command.known));

        let recent = self.begun.iter().rev().take(RECENT_COMMANDS).copied();
        let spared: BTreeSet<CommandIndex> = recent.chain(named.iter().map(|&(_, index)| index)).collect();
        let (spared, others): (Vec<CommandIndex>, Vec<_>) =
            self.begun.iter().partition(|index| spared.contains(index));

        // By its old position, each command's new one: first the classes, then those that are spared.
        let mut positions = vec![0; self.commands.len()];
        let (mut classes, mut commands) = (HashMap::new(), Vec::new());
        for index in others {
            let command = self.command(index);
            let knowers: Vec<u32> = clocks.iter().map(|clock| clock.get(command.slot).0).collect();
            positions[self.position_of(index)] =
                *classes.entry((command.info.device, knowers)).or_insert_with(|| {
                    commands.push(command.standing_for_class(self.retired_before));
                    commands.len() - 1
                });
        }
        let merged = commands.len();
        for index in spared {
            positions[self.position_of(index)] = commands.len();
            commands.push(self.command(index).clone());
        }

        // Indices are never used twice, so one that some history still holds names nothing that is alive.
        let first_command = self.first_command_index + self.commands.len() as u32;
        let first_group = self.first_group_index + self.groups.len() as u32;
        let command_at = |position: usize| CommandIndex(first_command + position as u32);
        let mut groups: Vec<_> = (0..merged).map(command_at).map(GroupState::standing_for_class).collect();
        let mut renumbered = Vec::with_capacity(self.groups.len());
        for group in &self.groups {
            let position = positions[self.position_of(group.command)];
            renumbered.push(GroupIndex(
                first_group + if position < merged { position } else { groups.len() } as u32,
            ));
            groups
                .extend((position >= merged).then(|| GroupState { command: command_at(position), ..*group }));
        }
        for block in &mut self.blocks {
            block.group = renumbered[(block.group.0 - self.first_group_index) as usize];
        }
        self.kept =
            named.iter().map(|&(id, index)| (id, command_at(positions[self.position_of(index)]))).collect();
        self.begun = (0..commands.len()).map(command_at).collect();
        self.first_command += std::mem::take(&mut self.submitted).len() as u64;
        (self.first_command_index, self.first_group_index) = (first_command, first_group);
        (self.ended, self.merged, self.merge_at) = (commands.len(), merged, 2 * commands.len());
        (self.commands, self.groups) = (commands, groups);
    }

    /// Whether the tick, which is not retired, is of a command that has been merged.
    pub fn is_merged(&self, tick: Tick) -> bool {
        self.position_of(self.group(self.group_at(tick)).command) < self.merged
    }
}

impl CommandState {
    fn standing_for_class(&self, first_tick: Tick) -> Self {
        Self {
            info: Command { launch: None, ..self.info },
            known: Default::default(),
            passed_on: self.passed_on.clone(),
            dependence: None,
            after: Vec::new(),
            unlogged_regions: Vec::new(),
            first_tick,
            preceding: 0,
            ..*self
        }
    }
}

impl GroupState {
    fn standing_for_class(command: CommandIndex) -> Self {
        Self {
            command,
            position: [0; 3],
            rank: 0,
            slots: None,
            released_before: Tick::ZERO,
            live: false,
            log_start: 0,
        }
    }
}
