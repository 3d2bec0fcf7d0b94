//! Lets submitted work finish when the process exits: programs return without synchronising.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::{Activity, Backend, complain};
use crate::sync::lock;

const SAMPLE: Duration = Duration::from_millis(20);
/// How long work that only waits, or that polls in ever new states, can hold up the exit.
const WAITING_GRACE: Duration = Duration::from_secs(2);
const BUSY_GRACE: Duration = Duration::from_secs(10);

/// With the process that started each: a forked child has none of the threads.
static BACKENDS: Mutex<Vec<(u32, &'static Backend)>> = Mutex::new(Vec::new());

pub fn drain_at_exit(backend: &'static Backend) {
    let mut backends = lock(&BACKENDS);
    if backends.is_empty() {
        // SAFETY: the function takes no arguments and does not unwind.
        unsafe { libc::atexit(drain_all) };
    }
    backends.push((std::process::id(), backend));
}

extern "C" fn drain_all() {
    let backends = std::mem::take(&mut *lock(&BACKENDS));
    for (_, backend) in backends.into_iter().filter(|(owner, _)| *owner == std::process::id()) {
        if !drain(backend) {
            complain(
                "atomscope: warning: the program has ended, and work that was still waiting is not finished",
            );
        }
    }
}

fn drain(backend: &Backend) -> bool {
    backend.engine.exiting();
    let (mut worked, mut moved) = (Instant::now(), Instant::now());
    for task in backend.streams.outstanding(None) {
        while !task.wait_at_most(SAMPLE) {
            match backend.engine.activity() {
                Activity::Working => (worked, moved) = (Instant::now(), Instant::now()),
                Activity::Busy => moved = Instant::now(),
                Activity::Waiting => {}
            }
            if moved.elapsed() > WAITING_GRACE || worked.elapsed() > BUSY_GRACE {
                return false;
            }
        }
    }
    true
}
