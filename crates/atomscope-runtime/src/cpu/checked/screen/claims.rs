//! Decides how much [`Care`] a thread takes with marks, and counts its claims.
//!
//! Readers of the same data would often claim a cell at once, and the screen would then have to start again. So a thread
//! takes care in its first group, and all do once any has met the others' marks often.

use std::sync::atomic::Ordering::Relaxed;

use atomscope_checker::screen::{Care, GroupMarker};

use super::job::Job;

/// A thread may have so many contacts, and one more for each so many claims, as at the edges of a stencil's chunks.
const FREE_CONTACTS: u64 = 32;
const CLAIMS_PER_CONTACT: u64 = 1 << 10;

#[derive(Default)]
pub struct Claims {
    pub count: u64,
    contacts: u64,
    groups: u64,
}

impl Claims {
    pub fn care(&self, job: &Job, is_alone: bool) -> Care {
        let least = job.detail.least_care;
        match () {
            _ if is_alone => Care::Alone,
            _ if self.groups == 0 || job.is_contended.load(Relaxed) => least.max(Care::ExceptClaimsByWrites),
            _ => least,
        }
    }

    /// Once a group has ended, or been stopped. It takes the marker's counts.
    pub fn end_group(&mut self, job: &Job, marker: &GroupMarker) {
        self.count += marker.claims.take();
        self.contacts += marker.contacts.take();
        self.groups += 1;
        if self.contacts > FREE_CONTACTS + self.count / CLAIMS_PER_CONTACT && !job.is_contended.load(Relaxed)
        {
            job.is_contended.store(true, Relaxed);
        }
    }
}
