//! Whether the host's threads are all asleep, and so cannot end a kernel's wait.

use std::fs;

/// Each other thread, and how often it has gone to sleep.
#[derive(PartialEq, Eq)]
pub struct Sleepers(Vec<(String, String)>);

/// `Some` if every other thread sleeps on a lock with no time limit. If two such samples are
/// equal, none ran in between, and only this thread can wake any of them.
pub fn sleepers() -> Option<Sleepers> {
    // SAFETY: `gettid` has no preconditions. Before 2.30, glibc has no function for it.
    let own = unsafe { libc::syscall(libc::SYS_gettid) }.to_string();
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
