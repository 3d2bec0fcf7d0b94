//! The machine and the process that the CPU back end runs in.

pub fn page_bytes() -> usize {
    system_value(libc::_SC_PAGESIZE) as usize
}

pub fn system_value(name: i32) -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(name) }.max(0) as u64
}
