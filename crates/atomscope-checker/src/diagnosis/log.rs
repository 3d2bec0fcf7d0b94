//! The latest synchronisation events, kept so that a race can be explained when one is found.

use std::ops::Add;

use crate::event::{Effect, RegionId, SiteId};
use crate::order::thread_clocks::Sync;
use crate::order::tick::Tick;
use crate::order::timeline::{Actor, GroupIndex, Timeline};

/// 24 MB.
const CAPACITY: usize = 1 << 20;
const GROWTH: usize = 1 << 10;
/// Of a [`CellKey`] in global memory.
const OFFSET_BITS: u32 = 40;

#[derive(Clone, Copy)]
pub struct Entry {
    /// Entries are many, so [`Self::cell`] and [`Self::wave_members`] share this word.
    pub subject: u64,
    /// The actor's accesses up to and including this tick came before the event. It names the group.
    pub tick: Tick,
    pub site: SiteId,
    /// For a wave sync, the item that is the wave's first lane.
    pub item: u16,
    pub what: What,
    pub sync: Sync,
}

impl Entry {
    /// For a signal, or a missed one.
    pub fn cell(&self) -> CellKey {
        CellKey(self.subject)
    }

    /// For a wave sync or a barrier, the actor stands only for its group.
    pub fn actor(&self, timeline: &Timeline) -> Actor {
        Actor { group: timeline.group_at(self.tick), item: self.item.into() }
    }

    /// Whether the actor's later accesses have a later tick.
    pub fn advances_tick(&self) -> bool {
        match self.what {
            What::Signal { effect, .. } => effect != Effect::Load,
            What::Fence => self.sync.order.releases(),
            What::Barrier | What::Relay | What::WaveSync | What::ClusterArrival | What::ClusterWait => true,
            What::Missed | What::ClusterPhase => false,
        }
    }

    /// For a wave sync or a step at a cluster's barrier, the items that met.
    pub fn wave_members(&self) -> impl Iterator<Item = u32> {
        (0..u64::BITS).filter(|lane| self.subject >> lane & 1 != 0).map(|lane| u32::from(self.item) + lane)
    }
}

#[derive(Clone, Copy)]
pub enum What {
    /// An atomic, or a volatile access to a flag.
    Signal {
        effect: Effect,
        used: bool,
        /// An update that takes no order from its cell: see [`crate::Site::is_reduction`].
        is_blind: bool,
    },
    /// The next entry is a stale load. This one has the cell, tick and item of the first write that it missed.
    Missed,
    Fence,
    Barrier,
    /// A bare barrier. Its domains are those that it acquires.
    Relay,
    WaveSync,
    /// Lanes of a wave arrive at their cluster's barrier.
    ClusterArrival,
    /// That barrier completes. The tick names only one of the cluster's groups.
    ClusterPhase,
    /// Lanes of a wave pass it.
    ClusterWait,
}

/// Names a byte of memory. Shared regions are reused, so there the group stands for the region.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct CellKey(pub u64);

impl CellKey {
    #[inline]
    pub fn new(region: RegionId, shared_by: Option<GroupIndex>, offset: u64) -> Self {
        Self(match shared_by {
            Some(group) => 1 << 63 | u64::from(group.number()) << 32 | offset,
            None => (u64::from(region.0) << OFFSET_BITS | offset) & !(1 << 63),
        })
    }

    /// For a [`Phase`](crate::Phase), as if it lay in shared memory beyond any that a group has.
    pub fn of_phase(number: u64) -> Self {
        const PER_GROUP: u64 = 1 << 31;
        Self(1 << 63 | (number / PER_GROUP) << 32 | PER_GROUP | (number % PER_GROUP))
    }

    /// For a region of global memory.
    pub fn is_in(self, region: RegionId) -> bool {
        (self.0 ^ Self::new(region, None, 0).0) >> OFFSET_BITS == 0
    }

    pub fn is_shared(self) -> bool {
        self.0 >> 63 != 0
    }
}

impl Add<u64> for CellKey {
    type Output = Self;

    #[inline(always)]
    fn add(self, bytes: u64) -> Self {
        Self(self.0 + bytes)
    }
}

#[derive(Default)]
pub struct Log {
    /// An entry lies at its position modulo the capacity, counted from `base`.
    ring: Vec<Entry>,
    /// The index that the next entry takes, unless it is the ring's length.
    next: usize,
    /// The position of the entry at index 0, in the latest round.
    round: u64,
    /// Where the ring was last emptied.
    base: u64,
}

impl Log {
    pub fn push(&mut self, entry: Entry) {
        if self.next == CAPACITY {
            (self.round, self.next) = (self.end(), 0);
        } else if !self.has_room() {
            self.ring.resize((self.next + GROWTH).min(CAPACITY), entry);
        }
        self.push_into_room(entry);
    }

    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.next < self.ring.len()
    }

    /// Panics unless it [`Self::has_room`].
    #[inline(always)]
    pub fn push_into_room(&mut self, entry: Entry) {
        self.ring[self.next] = entry;
        self.next += 1;
    }

    /// How many entries were ever added.
    pub fn end(&self) -> u64 {
        self.round + self.next as u64
    }

    /// The position of the oldest entry that is still here.
    pub fn start(&self) -> u64 {
        self.base.max(self.end().saturating_sub(CAPACITY as u64))
    }

    pub fn since(&self, position: u64) -> impl Iterator<Item = &Entry> {
        (position.max(self.start())..self.end()).map(|at| &self.ring[(at - self.base) as usize % CAPACITY])
    }

    /// The actor's own atomics and fences.
    pub fn entries_of(&self, timeline: &Timeline, actor: Actor) -> impl Iterator<Item = &Entry> {
        self.since(timeline.group(actor.group).log_start).filter(move |entry| {
            u32::from(entry.item) == actor.item
                && matches!(entry.what, What::Signal { .. } | What::Fence)
                && timeline.group_at(entry.tick) == actor.group
        })
    }

    pub fn clear(&mut self) {
        (self.base, self.round, self.next) = (self.end(), self.end(), 0);
    }
}

#[cfg(test)]
mod tests {
    use atomscope_atomics::{Order, Scope};

    use super::*;
    use crate::order::domain::Domains;

    #[test]
    fn keeps_the_latest_entries_since_it_was_cleared() {
        let sync = Sync { order: Order::Relaxed, scope: Scope::Device, domains: Domains::default() };
        let mut log = Log::default();
        for count in [3, CAPACITY as u64, 2 * CAPACITY as u64 + 5, 2] {
            log.clear();
            let (first, end) = (log.end(), log.end() + count);
            for subject in first..end {
                log.push(Entry {
                    subject,
                    tick: Tick::ZERO,
                    site: SiteId(0),
                    item: 0,
                    what: What::Fence,
                    sync,
                });
            }
            let kept = end - count.min(CAPACITY as u64)..end;
            assert_eq!(log.start()..log.end(), kept);
            assert!(log.since(0).map(|entry| entry.subject).eq(kept));
        }
    }
}
