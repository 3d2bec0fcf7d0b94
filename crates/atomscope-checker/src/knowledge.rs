//! What work-items know of each other, and how fences and atomics pass it on.
//!
//! A release fence takes a snapshot, an atomic write publishes it in its cell's [`Channel`], an
//! atomic read stages what the channel holds, and an acquire fence commits that. All four must reach
//! the other side, so each step is kept once for each [`Level`].

use std::ops::Range;

use atomscope_atomics::{Order, Scope};

use crate::clock::{Clock, Joiner, Slot, Tick};
use crate::timeline::{Actor, Timeline};

/// OpenCL has one happens-before relation (a plane) for global memory and one for local memory.
/// Other languages use the first for both.
pub const PLANES: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Planes(u8);

impl Planes {
    pub const ALL: Self = Self::new(true, true);

    pub const fn new(first: bool, second: bool) -> Self {
        Self(first as u8 | (second as u8) << 1)
    }

    #[inline]
    pub fn contains(self, plane: usize) -> bool {
        self.0 >> plane & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..PLANES).filter(move |&plane| self.contains(plane))
    }
}

/// A scope that can synchronise: wave, group, device or system.
pub type Level = usize;
const LEVELS: usize = 4;
pub const WAVE: Level = 0;
const GROUP: Level = 1;
pub const DEVICE: Level = 2;

/// The levels at which an operation of `scope` works, in a kernel that has none below `narrowest`.
pub fn levels(narrowest: Scope, scope: Scope) -> Range<Level> {
    let count = |scope| match scope {
        Scope::Thread => 0,
        Scope::Wave => 1,
        Scope::Group | Scope::Cluster => 2,
        Scope::Device => 3,
        Scope::System => LEVELS,
    };
    count(narrowest).max(1) - 1..count(scope)
}

/// What a release passes on. Its own entries stay beside the clock, so that taking it copies nothing.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub clock: Clock,
    pub own: [(Slot, Tick); 2],
}

impl Snapshot {
    pub fn is_empty(&self) -> bool {
        self.clock.is_empty() && self.own.iter().all(|&(_, tick)| tick == 0)
    }

    pub fn absorb(&mut self, other: &Self, joiner: &mut Joiner) {
        if self.is_empty() {
            *self = other.clone();
        } else {
            other.add_to(&mut self.clock, joiner);
        }
    }

    pub fn add_to(&self, clock: &mut Clock, joiner: &mut Joiner) {
        joiner.join(clock, &self.clock);
        for (slot, tick) in self.own {
            clock.raise(slot, tick);
        }
    }
}

/// The knowledge, on one plane, of a work-item or of all in a group.
#[derive(Clone, Default)]
pub struct Knowledge {
    pub known: Clock,
    /// By level, the latest fence that reaches so far.
    pub released: [Snapshot; LEVELS],
    /// By level, what a fence that reaches so far would acquire.
    pub staged: [Clock; LEVELS],
}

impl Knowledge {
    /// Takes on another's knowledge at a barrier, with its pending fence halves from `lowest` up.
    pub fn share(&mut self, other: &Self, lowest: Level, joiner: &mut Joiner) {
        joiner.join(&mut self.known, &other.known);
        for level in lowest..LEVELS {
            self.released[level].absorb(&other.released[level], joiner);
            joiner.join(&mut self.staged[level], &other.staged[level]);
        }
    }

    /// Acquires what was staged.
    pub fn commit(&mut self, levels: Range<Level>, joiner: &mut Joiner) {
        for level in levels {
            joiner.join(&mut self.known, &std::mem::take(&mut self.staged[level]));
        }
    }
}

/// One wave, group or device, or the system.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instance {
    level: u8,
    /// The group, or the device.
    id: u32,
    wave: u16,
}

impl Instance {
    pub fn around(actor: Actor, level: Level, timeline: &Timeline) -> Self {
        let (id, wave) = match level {
            WAVE => (actor.group, actor.lane / timeline.wave_width(actor.group)),
            GROUP => (actor.group, 0),
            DEVICE => (timeline.command_of(actor.group).info.device, 0),
            _ => (0, 0),
        };
        Self { level: level as u8, id, wave: wave as u16 }
    }
}

/// What a cell's release sequence holds for the readers in each instance of a scope.
pub struct Channel {
    /// When the sequence began.
    pub tick: Tick,
    /// The one work-item that has published here, whose own stores do not end the sequence.
    pub publisher: Option<Actor>,
    /// Sorted.
    clocks: Vec<(Instance, [Snapshot; PLANES])>,
}

impl Channel {
    pub fn new(tick: Tick, publisher: Actor) -> Self {
        Self { tick, publisher: Some(publisher), clocks: Vec::with_capacity(1) }
    }

    fn find(&self, instance: Instance) -> Result<usize, usize> {
        self.clocks.binary_search_by_key(&instance, |&(instance, _)| instance)
    }

    pub fn get(&self, instance: Instance) -> Option<&[Snapshot; PLANES]> {
        self.find(instance).ok().map(|index| &self.clocks[index].1)
    }

    pub fn entry(&mut self, instance: Instance, timeline: &Timeline) -> &mut [Snapshot; PLANES] {
        if self.clocks.len() == self.clocks.capacity() && self.find(instance).is_err() {
            self.clocks.retain(|(held, _)| Level::from(held.level) >= DEVICE || timeline.group(held.id).live);
        }
        let index = self.find(instance).unwrap_or_else(|index| {
            self.clocks.insert(index, (instance, Default::default()));
            index
        });
        &mut self.clocks[index].1
    }
}

/// The order and reach of a fence or an atomic.
#[derive(Clone, Copy, Debug)]
pub struct Sync {
    pub order: Order,
    pub scope: Scope,
    /// The planes that `order` applies to.
    pub planes: Planes,
}

/// Launches have no clusters, so a cluster is one group.
#[inline]
pub fn normal_scope(scope: Scope) -> Scope {
    if scope == Scope::Cluster { Scope::Group } else { scope }
}
