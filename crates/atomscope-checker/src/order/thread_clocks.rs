//! What a work-item is ordered after, and how fences and atomics pass that on.
//!
//! Order passes from one work-item to another in four steps:
//!
//! 1. A release fence takes a [`Snapshot`] of what its work-item knows.
//! 2. An atomic write publishes the snapshot in its cell's
//!    [`ReleaseSequence`](super::release_sequence::ReleaseSequence).
//! 3. An atomic read stages what the sequence holds.
//! 4. An acquire fence commits what was staged.
//!
//! A release atomic does the first two steps at once, and an acquire atomic the last two. The scopes of
//! all four must reach the other work-item, so each step is kept once for each [`Level`].

use std::ops::{Index, IndexMut};

use atomscope_atomics::{Order, Scope};

use super::clock::{Clock, Joiner, Slot};
use super::domain::Domains;
use super::tick::Tick;

/// A scope that can synchronise.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Wave,
    Group,
    Cluster,
    Device,
    System,
}

impl Level {
    pub const ALL: [Self; 5] = [Self::Wave, Self::Group, Self::Cluster, Self::Device, Self::System];
    /// Where a cluster is one group, its level would only repeat the group's.
    const WITHOUT_CLUSTERS: [Self; 4] = [Self::Wave, Self::Group, Self::Device, Self::System];

    /// The levels at which an operation of `scope` works, in a kernel that has none below `narrowest`.
    pub fn reached(narrowest: Scope, scope: Scope, has_clusters: bool) -> &'static [Self] {
        let levels: &[Self] = if has_clusters { &Self::ALL } else { &Self::WITHOUT_CLUSTERS };
        let count = |scope| match scope {
            Scope::Thread => 0,
            Scope::Wave => 1,
            Scope::Group => 2,
            Scope::Cluster => levels.len() - 2,
            Scope::Device => levels.len() - 1,
            Scope::System => levels.len(),
        };
        levels.get(count(narrowest).max(1) - 1..count(scope)).unwrap_or_default()
    }
}

/// A value for each level.
#[derive(Clone, Default)]
pub struct PerLevel<T>([T; Level::ALL.len()]);

impl<T> Index<Level> for PerLevel<T> {
    type Output = T;

    fn index(&self, level: Level) -> &T {
        &self.0[level as usize]
    }
}

impl<T> IndexMut<Level> for PerLevel<T> {
    fn index_mut(&mut self, level: Level) -> &mut T {
        &mut self.0[level as usize]
    }
}

/// What a release passes on. Its own entries stay beside the clock, so that taking it copies nothing.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub clock: Clock,
    /// The releasing group's entry, and the work-item's.
    pub own: [(Slot, Tick); 2],
}

impl Snapshot {
    /// For a release by a whole group or wave, in which no one work-item has an entry.
    pub fn of_group(clock: Clock, group: (Slot, Tick)) -> Self {
        Self { clock, own: [group, Default::default()] }
    }

    pub fn is_empty(&self) -> bool {
        self.clock.is_empty() && self.own.iter().all(|&(_, tick)| tick == Tick::ZERO)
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

/// The clocks, in one domain, of a work-item or of all in a group.
#[derive(Clone, Default)]
pub struct ThreadClocks {
    /// What it is ordered after.
    pub known: Clock,
    pub pending: Pending,
    /// Where spaces are [separate](crate::SpaceOrder::Separate), what passes through atomics in the other space.
    /// Only fences that name both spaces put anything here, or take it.
    pub across: Option<Box<Pending>>,
}

/// Halves of synchronisations, which wait for an atomic write or an acquire fence.
#[derive(Clone, Default)]
pub struct Pending {
    /// The snapshot of the latest release fence that reaches so far.
    pub released: PerLevel<Snapshot>,
    /// What an acquire fence that reaches so far would add to `known`.
    pub staged: PerLevel<Clock>,
}

impl Pending {
    pub fn share(&mut self, other: &Self, lowest: Level, joiner: &mut Joiner) {
        for &level in &Level::ALL[lowest as usize..] {
            self.released[level].absorb(&other.released[level], joiner);
            joiner.join(&mut self.staged[level], &other.staged[level]);
        }
    }

    fn release(&mut self, levels: &[Level], snapshot: Snapshot) {
        let Some((&widest, others)) = levels.split_last() else { return };
        others.iter().for_each(|&level| self.released[level] = snapshot.clone());
        self.released[widest] = snapshot;
    }
}

impl ThreadClocks {
    /// What an atomic in this domain works with, or with `across` one in the other.
    pub fn pending(&self, across: bool) -> Option<&Pending> {
        if across { self.across.as_deref() } else { Some(&self.pending) }
    }

    pub fn pending_mut(&mut self, across: bool) -> &mut Pending {
        if across { self.across.get_or_insert_default() } else { &mut self.pending }
    }

    /// Whether an acquire fence could add to `known`.
    pub fn has_staged(&self) -> bool {
        let all = self.across.as_deref().into_iter().chain([&self.pending]);
        all.flat_map(|pending| &pending.staged.0).any(|clock| !clock.is_empty())
    }

    /// Takes on another's clocks at a barrier, with what it has released and staged from `lowest` up.
    pub fn share(&mut self, other: &Self, lowest: Level, joiner: &mut Joiner) {
        joiner.join(&mut self.known, &other.known);
        self.pending.share(&other.pending, lowest, joiner);
        if let Some(across) = &other.across {
            self.pending_mut(true).share(across, lowest, joiner);
        }
    }

    /// The release half of a fence. One that `bridges` also works with atomics in the other space.
    pub fn release(&mut self, levels: &[Level], snapshot: Snapshot, bridges: bool) {
        if bridges {
            self.pending_mut(true).release(levels, snapshot.clone());
        }
        self.pending.release(levels, snapshot);
    }

    /// The acquire half of a fence.
    pub fn commit(&mut self, levels: &[Level], bridges: bool, joiner: &mut Joiner) {
        let across = self.across.as_deref_mut().filter(|_| bridges);
        for pending in across.into_iter().chain([&mut self.pending]) {
            for &level in levels {
                joiner.join(&mut self.known, &std::mem::take(&mut pending.staged[level]));
            }
        }
    }
}

/// The order and reach of a fence, an atomic or a barrier.
#[derive(Clone, Copy, Debug)]
pub struct Sync {
    pub order: Order,
    pub scope: Scope,
    /// The domains that `order` applies to.
    pub domains: Domains,
}

/// How far one or several fences reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Reach {
    pub scope: Scope,
    pub domains: Domains,
}

impl Default for Reach {
    fn default() -> Self {
        Self { scope: Scope::Thread, domains: Domains::default() }
    }
}

impl Reach {
    pub fn of(fence: Sync) -> Self {
        Self { scope: fence.scope, domains: fence.domains }
    }

    pub fn extend(&mut self, other: Self) {
        *self = Self { scope: self.scope.max(other.scope), domains: self.domains.union(other.domains) };
    }
}
