//! Divides a very large launch into parts, where each goes on to memory of its own. They then use the same room for
//! marks, which saves that memory and its page faults.
//!
//! Parts that came back to the same pages would each leave a footprint there. So a first, small part *probes* whether
//! groups fill the pages that they touch, and each later one is compared with the one before.

use super::Passed;
use crate::Address;

const PROBE_ITEMS: u64 = 1 << 10;
const PART_ITEMS: u64 = 1 << 20;
/// A part must mark one in so many of its pages' cells, and may share one in so many pages with the one before.
const CELLS_PER_CLAIM: u64 = 16;
const PAGES_PER_SHARED: usize = 4;

/// What is known of one kernel's launches.
#[derive(Default)]
pub enum Parts {
    #[default]
    Unknown,
    /// With the sorted pages of the last part, until its launch has ended.
    Apart(Vec<Address>),
    Overlapping,
}

impl Parts {
    /// How many of the work-items that are left the next screen should take.
    pub fn next_items(&self, left: u64) -> u64 {
        match self {
            Self::Unknown if left > 2 * PART_ITEMS => PROBE_ITEMS,
            Self::Apart(_) if left > 2 * PART_ITEMS => PART_ITEMS,
            _ => left,
        }
    }

    /// After a screen that has passed.
    pub fn note(&mut self, Passed { mut pages, claims, cells, .. }: Passed, ends_launch: bool) {
        let before = match self {
            Self::Apart(before) => std::mem::take(before),
            _ => Vec::new(),
        };
        if !ends_launch && !matches!(self, Self::Overlapping) {
            pages.sort_unstable();
            let shared = pages.iter().filter(|page| before.binary_search(page).is_ok()).count();
            let is_apart = claims * CELLS_PER_CLAIM >= cells && shared * PAGES_PER_SHARED <= pages.len();
            *self = if is_apart { Self::Apart(pages) } else { Self::Overlapping };
        }
    }
}
