//! One run of a program as a list of steps, and its replay on the real checker.

use atomscope_atomics::{Order, Scope, Spaces};
use atomscope_checker::{
    Access, Atomic, Barrier, Checker, Command, CommandId, Fence, Finding, GroupId, Item, RegionId, Site,
    Usage,
};

pub const GLOBAL_BYTES: u64 = 4096 + 64;
pub const SHARED_BYTES: u64 = 64;

/// Groups and commands are numbered in the order in which they begin and are submitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Who {
    pub group: usize,
    pub lane: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes {
    pub shared: bool,
    pub offset: u64,
    pub count: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Does {
    Read,
    Write { unchanged: bool },
    Atomic(Atomic),
}

#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub does: Does,
    pub bytes: Bytes,
    pub volatile: bool,
    pub usage: Usage,
}

#[derive(Clone, Debug)]
pub enum Step {
    Submit { after: Vec<usize> },
    Begin(usize, Command),
    End(usize),
    Waited(usize),
    BeginGroup { command: usize, items: u32 },
    EndGroup(usize),
    Touch(Who, Touch),
    Fence(Who, Order, Scope, Spaces),
    Arrive(Who, Spaces),
    Exit(Who),
    Barrier(usize, Scope, Spaces),
    SyncWave { group: usize, wave: u32, mask: u64, scope: Scope, spaces: Spaces },
}

pub struct Replay {
    pub checker: Checker,
    global: RegionId,
    commands: Vec<CommandId>,
    groups: Vec<GroupId>,
}

impl Replay {
    pub fn new() -> Self {
        let mut checker = Checker::new();
        let global = checker.create_region(GLOBAL_BYTES, 7);
        Self { checker, global, commands: Vec::new(), groups: Vec::new() }
    }

    /// Every step is on a line of its own: its index, from 0.
    pub fn findings(steps: &[Step]) -> Vec<Finding> {
        let mut replay = Self::new();
        steps.iter().enumerate().for_each(|(line, step)| replay.step(step, line as u32));
        replay.checker.take_findings()
    }

    pub fn step(&mut self, step: &Step, line: u32) {
        let checker = &mut self.checker;
        let (volatile, usage) = match step {
            Step::Touch(_, touch) => (touch.volatile, touch.usage),
            _ => Default::default(),
        };
        let site = checker.add_site(Site { file: "kernel".into(), line, volatile, usage });
        let item = |who: Who| Item { group: self.groups[who.group], index: who.lane };
        match *step {
            Step::Submit { ref after } => {
                let after: Vec<_> = after.iter().map(|&command| self.commands[command]).collect();
                self.commands.push(checker.submit(&after));
            }
            Step::Begin(command, ref info) => checker.begin_command(self.commands[command], info.clone()),
            Step::End(command) => checker.end_command(self.commands[command]),
            Step::Waited(command) => checker.host_waited(self.commands[command]),
            Step::BeginGroup { command, items } => {
                let id = [self.groups.len() as u32, 0, 0];
                self.groups.push(checker.begin_group(self.commands[command], id, items, SHARED_BYTES));
            }
            Step::EndGroup(group) => checker.end_group(self.groups[group]),
            Step::Touch(who, Touch { does, bytes, .. }) => {
                let region = if bytes.shared { checker.shared_region(item(who).group) } else { self.global };
                let access = Access { site, region, offset: bytes.offset, bytes: bytes.count };
                match does {
                    Does::Read => checker.read(item(who), access),
                    Does::Write { unchanged } => checker.write(item(who), access, |_| unchanged),
                    Does::Atomic(atomic) => checker.atomic(item(who), access, atomic),
                }
            }
            Step::Fence(who, order, scope, spaces) => {
                checker.fence(item(who), Fence { site, order, scope, spaces })
            }
            Step::Arrive(who, spaces) => checker.arrive(item(who), spaces),
            Step::Exit(who) => checker.exit(item(who)),
            Step::Barrier(group, scope, spaces) => {
                checker.barrier(self.groups[group], Barrier { site, scope, spaces })
            }
            Step::SyncWave { group, wave, mask, scope, spaces } => {
                checker.sync_wave(self.groups[group], wave, mask, Barrier { site, scope, spaces });
            }
        }
    }
}
