//! What the threads of one screen share.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use atomscope_atomics::Scope;
use atomscope_checker::SiteId;
use atomscope_checker::screen::MarkFormat;
use foldhash::HashMap;

use super::arena::Arena;
use super::pages::Tracked;
use super::turns::Turns;
use super::{Detail, Doubt};
use crate::cpu::checked::group_state::LaunchState;
use crate::cpu::checked::memory::{AllocationIndex, Allocations};
use crate::cpu::checked::scheduler::ComingGroups;
use crate::cpu::checked::sites::Sites;
use crate::cpu::checked::watch::Watch;
use crate::sync::lock;

/// Threads take groups in *chunks* of neighbours, which mostly use neighbouring memory. There are enough chunks for all
/// threads to finish at about the same time.
const CHUNKS_PER_THREAD: u64 = 16;
const MOST_GROUPS_PER_CHUNK: u64 = 64;
const SEQUENTIAL: usize = 1 << 63;

/// The parts of the machine that a screen reads.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub launch: &'a LaunchState,
    pub allocations: &'a Allocations,
    pub sites: &'a Sites,
    pub watch: &'a Watch,
}

// SAFETY: what keeps these types from being `Sync` is their `Rc`s and the cached descriptions of sites. A screen clones
// no `Rc` and describes no site, since it reports nothing.
unsafe impl Sync for View<'_> {}

/// Things that some of the groups do. Each is harmless alone.
#[derive(Clone, Copy)]
pub enum Deed {
    Fence = 1,
    /// These three are in global memory.
    Store = 2,
    VolatileStore = 4,
    DeviceAtomic = 8,
    SystemAtomic = 16,
}

pub struct Job<'a> {
    pub view: View<'a>,
    pub arena: &'a Arena,
    pub groups: ComingGroups,
    pub format: MarkFormat,
    pub turns: Turns<'a>,
    pub(super) detail: Detail,
    groups_per_chunk: u64,
    /// It may have the bit [`SEQUENTIAL`] too.
    next_chunk: AtomicUsize,
    tracked: Mutex<HashMap<AllocationIndex, Arc<Tracked>>>,
    deeds: AtomicU8,
    first_sum: OnceLock<SiteId>,
    /// More than one site adds floats in global memory.
    pub has_several_sums: AtomicBool,
    doubt: OnceLock<Doubt>,
}

impl<'a> Job<'a> {
    pub(super) fn new(
        view: View<'a>,
        arena: &'a Arena,
        groups: ComingGroups,
        detail: Detail,
        threads: usize,
    ) -> Self {
        Self {
            view,
            arena,
            format: MarkFormat::new(groups.count, view.launch.dispatch.group_items),
            turns: Turns::default(),
            detail,
            groups_per_chunk: (groups.count / (CHUNKS_PER_THREAD * threads as u64))
                .clamp(1, MOST_GROUPS_PER_CHUNK),
            next_chunk: AtomicUsize::new(if threads == 1 { SEQUENTIAL } else { 0 }),
            tracked: Mutex::default(),
            deeds: AtomicU8::new(0),
            first_sum: OnceLock::new(),
            has_several_sums: AtomicBool::new(false),
            doubt: OnceLock::new(),
            groups,
        }
    }

    pub fn chunks(&self) -> usize {
        self.groups.count.div_ceil(self.groups_per_chunk) as usize
    }

    /// Gives its number, and its groups' places among those of the screen. Only the first thread gets any once the screen
    /// is sequential.
    pub fn take_chunk(&self, is_first_thread: bool) -> Option<(usize, Range<u64>)> {
        let take = |next| (is_first_thread || next & SEQUENTIAL == 0).then_some(next + 1);
        let chunk = self.next_chunk.fetch_update(Relaxed, Relaxed, take).ok()? & !SEQUENTIAL;
        let first = chunk as u64 * self.groups_per_chunk;
        (first < self.groups.count && self.doubt().is_none())
            .then(|| (chunk, first..self.groups.count.min(first + self.groups_per_chunk)))
    }

    /// Some work-item needs an atomic's result. Groups then run one after another, and more threads would only wait.
    pub fn make_sequential(&self) {
        self.next_chunk.fetch_or(SEQUENTIAL, Relaxed);
    }

    /// Whether all the earlier chunks are done, and the thread that has just taken this one will run all the later ones.
    pub fn is_alone_from(&self, chunk: usize) -> bool {
        self.next_chunk.load(Relaxed) == (chunk + 1) | SEQUENTIAL && self.turns.is_turn_of(chunk)
    }

    /// The first access to an allocation decides how wide its cells are: no wider than `1 << shift` bytes.
    pub fn track(&self, index: AllocationIndex, shift: u32) -> Arc<Tracked> {
        let new = || {
            Arc::new(Tracked::new(index, &self.view.allocations[index], shift.min(self.detail.widest_shift)))
        };
        lock(&self.tracked).entry(index).or_insert_with(new).clone()
    }

    pub fn doubt(&self) -> Option<Doubt> {
        self.doubt.get().copied()
    }

    /// Stops all threads soon.
    #[cold]
    pub fn give_up(&self, doubt: Doubt) {
        _ = self.doubt.set(doubt);
        self.turns.end();
    }

    pub fn note(&self, deed: Deed) -> Result<(), Doubt> {
        if self.has(deed) {
            return Ok(());
        }
        let deeds = self.deeds.fetch_or(deed as u8, Relaxed) | deed as u8;
        let has = |deed: Deed| deeds & deed as u8 != 0;
        let has_atomic = has(Deed::DeviceAtomic) || has(Deed::SystemAtomic);
        if has(Deed::Fence) && (has_atomic || has(Deed::VolatileStore)) {
            Err(Doubt::Kernel("may synchronise between groups"))
        } else if has(Deed::DeviceAtomic) && has(Deed::SystemAtomic) {
            Err(Doubt::Kernel("has atomics of two scopes"))
        } else if has_atomic && has(Deed::Store) && self.view.sites.has_polls {
            // The advice for a signal with no release needs the log of atomics, which a screen does not keep.
            Err(Doubt::Kernel("may signal to a kernel that waits"))
        } else {
            Ok(())
        }
    }

    pub fn note_sum_at(&self, site: SiteId) {
        if *self.first_sum.get_or_init(|| site) != site {
            self.has_several_sums.store(true, Relaxed);
        }
    }

    fn has(&self, deed: Deed) -> bool {
        self.deeds.load(Relaxed) & deed as u8 != 0
    }

    /// That of the atomics in global memory.
    pub fn scope(&self) -> Option<Scope> {
        (self.has(Deed::DeviceAtomic).then_some(Scope::Device))
            .or(self.has(Deed::SystemAtomic).then_some(Scope::System))
    }
}
