//! The latest synchronisation events, kept so that a race can be explained when one is found.

use crate::clock::Tick;
use crate::event::{Effect, SiteId};
use crate::knowledge::Sync;
use crate::timeline::GroupIndex;

/// 24 MB.
const CAPACITY: usize = 1 << 20;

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
    ring: Vec<Entry>,
    /// How many entries were ever added.
    end: u64,
    /// Where the ring was last emptied.
    base: u64,
}

impl Log {
    #[inline]
    pub fn push(&mut self, entry: Entry) {
        match self.ring.get_mut((self.end - self.base) as usize % CAPACITY) {
            Some(place) => *place = entry,
            None => self.ring.push(entry),
        }
        self.end += 1;
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    /// The position of the oldest entry that is still here.
    pub fn start(&self) -> u64 {
        self.end - self.ring.len() as u64
    }

    pub fn since(&self, position: u64) -> impl Iterator<Item = &Entry> {
        (position.max(self.start())..self.end).map(|at| &self.ring[(at - self.base) as usize % CAPACITY])
    }

    pub fn clear(&mut self) {
        self.ring.clear();
        self.base = self.end;
    }
}
