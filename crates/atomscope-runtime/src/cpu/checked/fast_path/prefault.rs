//! Has another core take the page faults of shadow memory that is about to be used.

use std::ops::Range;
use std::sync::mpsc::{self, Sender};

use crate::Address;

const STEP_BYTES: usize = 2 << 20;
const AHEAD_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Prefault {
    helper: Option<Sender<Range<Address>>>,
    done_until: Address,
}

impl Prefault {
    /// `unused` is the mapped memory that will be taken next, from its start.
    pub fn look_ahead(&mut self, unused: Range<Address>) {
        let end = (unused.start.next_multiple_of(STEP_BYTES) + AHEAD_BYTES).min(unused.end);
        let start = if (unused.start..=end).contains(&self.done_until) {
            self.done_until
        } else {
            unused.start.next_multiple_of(STEP_BYTES)
        };
        if start < end {
            self.done_until = end;
            // Without the helper, the faults are only taken later.
            _ = self.helper.get_or_insert_with(spawn).send(start..end);
        }
    }
}

fn spawn() -> Sender<Range<Address>> {
    let (sender, ranges) = mpsc::channel::<Range<Address>>();
    _ = crate::cpu::kernel::crash::spawn("atomscope-pages", move || {
        for range in ranges {
            // SAFETY: the advice changes no contents, and fails if the range is no longer mapped.
            unsafe { libc::madvise(range.start as *mut _, range.len(), libc::MADV_POPULATE_WRITE) };
        }
    });
    sender
}
