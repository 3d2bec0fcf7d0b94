//! Counts the executor's work, and by that paces its looks at how much memory the process uses.

use std::fs;

use crate::cpu::host::page_bytes;

const WORK_BETWEEN_LOOKS: u64 = 1 << 16;

pub struct Meter {
    /// The loads, stores and atomics that have been checked.
    pub accesses: u64,
    pub limit_bytes: u64,
    other_work: u64,
    next_look: u64,
}

impl Meter {
    pub fn new(limit_bytes: u64) -> Self {
        Self { accesses: 0, limit_bytes, other_work: 0, next_look: 0 }
    }

    /// `work` is what has been done besides accesses, in turns or kibibytes copied. A look costs a system
    /// call, so between looks the answer is no.
    #[inline]
    pub fn is_over_limit(&mut self, work: u64) -> bool {
        self.other_work += work;
        if self.accesses + self.other_work < self.next_look {
            return false;
        }
        self.next_look = self.accesses + self.other_work + WORK_BETWEEN_LOOKS;
        // The peak needs no file, and to open one is slow in a run that goes side by side with others.
        peak_bytes() > self.limit_bytes && resident_bytes().is_some_and(|bytes| bytes > self.limit_bytes)
    }
}

/// The most that has been resident.
#[cold]
fn peak_bytes() -> u64 {
    // SAFETY: the usage is plain numbers, which the call fills in.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        if libc::getrusage(libc::RUSAGE_SELF, &mut usage) == 0 {
            (usage.ru_maxrss as u64) << 10
        } else {
            u64::MAX
        }
    }
}

#[cold]
fn resident_bytes() -> Option<u64> {
    let pages: u64 = fs::read_to_string("/proc/self/statm").ok()?.split_whitespace().nth(1)?.parse().ok()?;
    Some(pages * page_bytes() as u64)
}
