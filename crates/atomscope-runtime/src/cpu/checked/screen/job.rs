//! What the threads of one screen share.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use atomscope_atomics::Scope;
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

/// Threads take groups in *chunks* of neighbours, which mostly use neighbouring memory. Chunks get shorter towards the
/// end, so that all threads finish at about the same time. Their lengths are powers of two, so that few share a page.
const MOST_GROUPS_PER_CHUNK: u64 = 128;
const LINGERING: Duration = Duration::from_millis(2);
const SPINS: u32 = 256;
const SEQUENTIAL: u64 = 1 << 63;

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
    /// Or anything else that may release or acquire.
    Fence = 1,
    /// These three are in global memory.
    Store = 2,
    VolatileStore = 4,
    DeviceAtomic = 8,
    SystemAtomic = 16,
    /// See [`super::list::Deferred`].
    Guess = 32,
    /// Only some lanes of a wave sync.
    PartialSync = 64,
    UnorderedSumInShared = 128,
}

pub struct Job<'a> {
    pub view: View<'a>,
    pub arena: &'a Arena,
    pub groups: ComingGroups,
    pub format: MarkFormat,
    pub turns: Turns<'a>,
    pub(super) detail: Detail,
    /// It may have the bit [`SEQUENTIAL`] too.
    next_group: AtomicU64,
    waits: AtomicU64,
    pub threads: u64,
    tracked: Mutex<HashMap<AllocationIndex, Arc<Tracked>>>,
    deeds: AtomicU8,
    /// See [`super::claims`].
    pub is_contended: AtomicBool,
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
            format: MarkFormat::new(
                groups.count,
                view.launch.dispatch.group_items,
                detail.wave_width(view.launch),
            ),
            turns: Turns::default(),
            detail,
            waits: AtomicU64::new(0),
            threads: threads as u64,
            next_group: AtomicU64::new(if threads == 1 { SEQUENTIAL } else { 0 }),
            tracked: Mutex::default(),
            deeds: AtomicU8::new(0),
            is_contended: AtomicBool::new(false),
            doubt: OnceLock::new(),
            groups,
        }
    }

    /// Gives its groups' places among those of the screen. Only the first thread gets any once the screen is sequential.
    pub fn take_chunk(&self, is_first_thread: bool, shortest: u64) -> Option<Range<u64>> {
        let mut length = 0;
        let take = |next: u64| {
            let left = self.groups.count - (next & !SEQUENTIAL);
            let share = left.div_ceil(2 * self.threads).next_power_of_two();
            length = share.max(shortest).min(left).min(MOST_GROUPS_PER_CHUNK);
            (left > 0 && (is_first_thread || next & SEQUENTIAL == 0)).then_some(next + length)
        };
        let first = self.next_group.fetch_update(Relaxed, Relaxed, take).ok()? & !SEQUENTIAL;
        self.doubt().is_none().then_some(first..first + length)
    }

    /// A chunk waits for its turn to get an atomic's result. If most will, groups run one after another, and more threads
    /// would only wait: the screen becomes *sequential*.
    pub fn note_wait(&self, may_be_rare: bool) {
        if !may_be_rare || self.waits.fetch_add(1, Relaxed) >= self.threads {
            self.next_group.fetch_or(SEQUENTIAL, Relaxed);
        }
    }

    /// For a thread that has no more groups. It stays awake for a moment, since it would take longer to wake for the pages.
    pub fn linger(&self) {
        let (start, end) = (Instant::now(), self.groups.count..self.groups.count);
        let is_sequential = self.next_group.load(Relaxed) & SEQUENTIAL != 0;
        while !is_sequential
            && !self.turns.is_turn_of(&end)
            && self.doubt().is_none()
            && start.elapsed() < LINGERING
        {
            // Another thread on this core may be applying lists, and a system call would slow it more.
            (0..SPINS).for_each(|_| std::hint::spin_loop());
            std::thread::yield_now();
        }
    }

    /// Whether all the earlier chunks are done, and the thread that has just taken this one will run all the later ones.
    pub fn is_alone_from(&self, chunk: &Range<u64>) -> bool {
        self.next_group.load(Relaxed) == chunk.end | SEQUENTIAL && self.turns.is_turn_of(chunk)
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

    /// Once no group runs. Which guesses were made depends on time, so no other doubt counts after one.
    pub fn final_doubt(&self) -> Option<Doubt> {
        self.doubt().map(|doubt| if self.has(Deed::Guess) { Doubt::WrongGuess } else { doubt })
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
        } else if has(Deed::UnorderedSumInShared) && (has(Deed::Fence) || has(Deed::PartialSync)) {
            Err(Doubt::Kernel("adds floats in an order that fences or wave syncs may fix"))
        } else if has(Deed::DeviceAtomic) && has(Deed::SystemAtomic) {
            Err(Doubt::Kernel("has atomics of two scopes"))
        } else if has_atomic && has(Deed::Store) && self.view.sites.has_polls {
            // The advice for a signal with no release needs the log of atomics, which a screen does not keep.
            Err(Doubt::Kernel("may signal to a kernel that waits"))
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    pub fn has(&self, deed: Deed) -> bool {
        self.deeds.load(Relaxed) & deed as u8 != 0
    }

    /// That of the atomics in global memory.
    pub fn scope(&self) -> Option<Scope> {
        (self.has(Deed::DeviceAtomic).then_some(Scope::Device))
            .or(self.has(Deed::SystemAtomic).then_some(Scope::System))
    }
}
