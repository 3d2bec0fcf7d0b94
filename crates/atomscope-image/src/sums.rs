//! What derived code and the runtime agree on for exact float sums, which `--deterministic` asks for.
//!
//! The compiler's `support/sums` does the work on both back ends, and gets these constants as macros.

use serde::{Deserialize, Serialize};

/// The variable of derived code that holds its device's [`Pool`].
pub const POOL_SYMBOL: &str = "__atomscope_sum_pool";
/// Rounds the sums of a launch into their cells, and leaves every accumulator zero. On a GPU it is a kernel with no
/// parameters and [`PAGE_CELLS`] threads a block. On the CPU it is a [`RoundPages`].
pub const ROUND_SYMBOL: &str = "__atomscope_round_sums";

/// How many of that kernel's blocks a multiprocessor gets.
pub const ROUNDING_BLOCKS: u32 = 3;

/// Takes every `step`th of the claimed pages, from `first` on. The caller then sets their count to zero.
pub type RoundPages = unsafe extern "C" fn(first: u32, step: u32);

/// Accumulators are claimed for this many neighbouring cells at a time.
pub const PAGE_CELLS: u32 = 512;
/// So many neighbouring pages take neighbouring slots, which keeps a large array within few pages of the machine's.
pub const RUN_PAGES: u32 = 512;
/// More than any GPU has resident blocks.
pub const WINDOWS: u32 = 1 << 14;
pub const LOCKS: u32 = 1 << 10;

/// The form of a kernel that `--deterministic` launches in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Twin {
    /// The kernel's index in the manifest.
    pub of: u32,
    /// It needs the [`Pool`], and rounding after each launch.
    pub has_sums: bool,
    /// Other devices may add to the same cells.
    pub is_system_wide: bool,
}

/// Where a device's accumulators lie. All the memory starts as zeros.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Pool {
    /// For each slot, one 64-bit limb of each of a page's cells.
    limbs: u64,
    /// For each slot, which limb of which page it holds.
    limb_keys: u64,
    /// A second hash table, of pages, and for each of its slots 128 bits that say which limbs the page has.
    page_keys: u64,
    page_limbs: u64,
    /// The slots of that table that are in use.
    claimed: u64,
    /// The number of those, a count of the blocks that have finished rounding, the locks and the windows: 32 bits each.
    pub counters: u64,
    /// A 32-bit word that the host can read even after a fault. The code sets it when it finds no free slot.
    pub exhausted: u64,
    slots: u64,
}

impl Pool {
    const LIMB_BYTES: u64 = 8 * PAGE_CELLS as u64;
    const SLOT_BYTES: u64 = Self::LIMB_BYTES + 8 + 8 + 16 + 4;
    const COUNTER_BYTES: u64 = 4 * (2 + LOCKS + WINDOWS) as u64;

    pub const LEAST_BYTES: u64 = 8 << 20;
    /// Slots have 32-bit numbers.
    pub const MOST_BYTES: u64 = 1 << 42;

    /// Lays a pool out in memory of [`Self::LEAST_BYTES`] to [`Self::MOST_BYTES`].
    pub fn new(start: u64, bytes: u64, exhausted: u64) -> Self {
        let slots = (bytes - Self::COUNTER_BYTES) / Self::SLOT_BYTES;
        let mut next = start;
        let [limbs, limb_keys, page_keys, page_limbs, claimed] =
            [Self::LIMB_BYTES, 8, 8, 16, 4].map(|each| {
                next += each * slots;
                next - each * slots
            });
        Self { limbs, limb_keys, page_keys, page_limbs, claimed, counters: next, exhausted, slots }
    }
}
