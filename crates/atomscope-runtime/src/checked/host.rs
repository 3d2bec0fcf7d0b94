//! What the executor can learn of the rest of the process.

use std::fs;

use super::machine::Machine;
use crate::cpu::properties::page_bytes;
use crate::report;

/// The status for "atomscope could not do the job".
const COULD_NOT: i32 = 125;
/// Accesses, turns or kibibytes copied between two looks at the memory in use.
const WORK_BETWEEN_LOOKS: u64 = 1 << 16;

/// Each other thread, and how often it has gone to sleep.
#[derive(PartialEq, Eq)]
pub struct Sleepers(Vec<(String, String)>);

/// `Some` if every other thread sleeps on a lock with no time limit. If two such samples are
/// equal, none ran in between, and only this thread can wake any of them.
pub fn sleepers() -> Option<Sleepers> {
    // SAFETY: `gettid` has no preconditions.
    let own = unsafe { libc::gettid() }.to_string();
    let mut threads = Vec::new();
    for thread in fs::read_dir("/proc/self/task").ok()? {
        let path = thread.ok()?.path();
        let id = path.file_name()?.to_str()?;
        if id == own {
            continue;
        }
        // The call's number and arguments: a futex's fourth is its time limit.
        let call = fs::read_to_string(path.join("syscall")).ok()?;
        let words: Vec<&str> = call.split_whitespace().collect();
        if words.first()?.parse() != Ok(libc::SYS_futex) || *words.get(4)? != "0x0" {
            return None;
        }
        let status = fs::read_to_string(path.join("status")).ok()?;
        threads.push((id.into(), status.lines().find(|line| line.starts_with("voluntary_ctxt"))?.into()));
    }
    Some(Sleepers(threads))
}

fn resident_bytes() -> Option<u64> {
    let pages: u64 = fs::read_to_string("/proc/self/statm").ok()?.split_whitespace().nth(1)?.parse().ok()?;
    Some(pages * page_bytes() as u64)
}

impl Machine {
    /// Ends the process if it has outgrown the memory limit. `work` is what has been done besides accesses.
    #[inline]
    pub fn mind_memory_limit(&mut self, work: u64) {
        self.other_work += work;
        if self.accesses + self.other_work >= self.next_look {
            self.next_look = self.accesses + self.other_work + WORK_BETWEEN_LOOKS;
            self.look_at_memory();
        }
    }

    #[cold]
    fn look_at_memory(&mut self) {
        let limit = self.settings.memory_limit_bytes;
        if resident_bytes().is_none_or(|bytes| bytes <= limit) {
            return;
        }
        self.record_everything();
        report::stopped(format!(
            "checking stopped at the memory limit of {} MiB; raise it with --memory-limit, or check a smaller input",
            limit >> 20
        ));
        // SAFETY: both can be called at any time. Exit handlers would wait for this very thread.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(COULD_NOT);
        }
    }
}
