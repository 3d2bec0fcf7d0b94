//! The latest synchronisation events, kept so that a race can be explained when one is found.

use crate::clock::Tick;
use crate::event::{Effect, SiteId};
use crate::knowledge::Sync;
use crate::timeline::GroupIndex;

/// 24 MB.
const CAPACITY: usize = 1 << 20;
const GROWTH: usize = 1 << 10;

#[derive(Clone, Copy)]
pub struct Entry {
    /// An atomic's cell, from [`cell_key`]; a wave sync's mask.
    pub subject: u64,
    /// The actor's accesses up to and including this tick came before the event. It names the group.
    pub tick: Tick,
    pub site: SiteId,
    /// For a wave sync, the first lane of the wave.
    pub lane: u16,
    pub what: What,
    pub sync: Sync,
}

#[derive(Clone, Copy)]
pub enum What {
    /// An atomic, or a volatile access to a flag.
    Signal {
        effect: Effect,
        used: bool,
    },
    Fence,
    Barrier,
    WaveSync,
}

/// Names a byte of memory. Shared regions are reused, so there the group stands for the region.
#[inline]
pub fn cell_key(region: u32, shared_by: Option<GroupIndex>, offset: u64) -> u64 {
    match shared_by {
        Some(group) => 1 << 63 | u64::from(group) << 32 | offset,
        None => (u64::from(region) << 40 | offset) & !(1 << 63),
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

    pub fn clear(&mut self) {
        (self.base, self.round, self.next) = (self.end(), self.end(), 0);
    }
}

#[cfg(test)]
mod tests {
    use atomscope_atomics::{Order, Scope};

    use super::*;
    use crate::knowledge::Planes;

    #[test]
    fn keeps_the_latest_entries_since_it_was_cleared() {
        let sync = Sync { order: Order::Relaxed, scope: Scope::Device, planes: Planes::default() };
        let mut log = Log::default();
        for count in [3, CAPACITY as u64, 2 * CAPACITY as u64 + 5, 2] {
            log.clear();
            let (first, end) = (log.end(), log.end() + count);
            for subject in first..end {
                log.push(Entry { subject, tick: 0, site: SiteId(0), lane: 0, what: What::Fence, sync });
            }
            let kept = end - count.min(CAPACITY as u64)..end;
            assert_eq!(log.start()..log.end(), kept);
            assert!(log.since(0).map(|entry| entry.subject).eq(kept));
        }
    }
}
