//! The host's threads that are alive, and what each knows at its start.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use atomscope_checker::HostThread;

use super::actor::Known;
use super::{hooks, unseen};
use crate::sync::lock;

/// A call that makes a thread can throw, and then never says how it went.
const LONGEST_BIRTH: Duration = Duration::from_secs(2);
const MOST_SPARE_IDS: usize = 256;

struct Threads {
    /// With whether we saw it start, and so know what it follows.
    live: BTreeMap<HostThread, bool>,
    /// Calls that are making a thread.
    spawning: usize,
    /// By `pthread_t`, the threads that have not yet called a hook.
    unborn: BTreeMap<usize, Birth>,
    /// The ids of ended threads, with all that they knew. Using them again keeps vector clocks short.
    spare: VecDeque<(HostThread, Known)>,
    made: u64,
}

pub struct Birth {
    pub id: HostThread,
    /// `None` if unseen code made the thread.
    pub known: Option<Known>,
}

static THREADS: Mutex<Threads> = Mutex::new(Threads {
    live: BTreeMap::new(),
    spawning: 0,
    unborn: BTreeMap::new(),
    spare: VecDeque::new(),
    made: 0,
});
static SPAWNED: Condvar = Condvar::new();
/// The length of `live`, with the threads that are being made.
static COUNT: AtomicUsize = AtomicUsize::new(0);

impl Threads {
    fn add(&mut self, known: Option<Known>) -> Birth {
        let follows =
            |(_, ended): &(HostThread, Known)| known.as_ref().is_some_and(|known| known.holds_all(ended));
        let spare = self.spare.iter().position(follows).and_then(|index| self.spare.remove(index));
        self.made += 1;
        let id = spare.map_or(HostThread(self.made), |(id, _)| id);
        self.live.insert(id, known.is_some());
        if self.made > 1 {
            unseen::note_second_thread();
        }
        self.count();
        Birth { id, known }
    }

    fn count(&self) {
        COUNT.store(self.live.len() + self.spawning, Relaxed);
    }
}

pub fn is_alone() -> bool {
    COUNT.load(Relaxed) <= 1
}

/// The other threads that must know a command before it can be forgotten, and whether there is no other thread at
/// all. Those that unseen code runs are assumed to know it.
pub fn others(own: HostThread) -> (Vec<HostThread>, bool) {
    if own == unseen::ID || is_alone() {
        return (Vec::new(), is_alone() || !hooks::are_on());
    }
    let threads = lock(&THREADS);
    (threads.live.iter().filter(|&(&id, &is_seen)| is_seen && id != own).map(|(&id, _)| id).collect(), false)
}

pub fn spawning() {
    let mut threads = lock(&THREADS);
    threads.spawning += 1;
    threads.count();
}

/// `handle` is null if no thread was made.
pub fn spawned(handle: usize, known: Known) {
    let mut threads = lock(&THREADS);
    threads.spawning = threads.spawning.saturating_sub(1);
    if handle != 0 {
        let birth = threads.add(Some(known));
        threads.unborn.insert(handle, birth);
    }
    threads.count();
    SPAWNED.notify_all();
}

pub fn own_handle() -> usize {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

/// For the calling thread, which may be running before its parent has learnt its handle.
pub fn begin() -> Birth {
    // SAFETY: neither call has preconditions.
    if unsafe { libc::syscall(libc::SYS_gettid) == libc::c_long::from(libc::getpid()) } {
        return lock(&THREADS).add(Some(Known::NOTHING));
    }
    let handle = own_handle();
    let is_unsure = |threads: &mut Threads| threads.spawning > 0 && !threads.unborn.contains_key(&handle);
    let waited = SPAWNED.wait_timeout_while(lock(&THREADS), LONGEST_BIRTH, is_unsure);
    let (mut threads, _) = waited.unwrap_or_else(PoisonError::into_inner);
    threads.unborn.remove(&handle).unwrap_or_else(|| threads.add(None))
}

pub fn end(id: HostThread, known: Known) {
    let mut threads = lock(&THREADS);
    threads.live.remove(&id);
    threads.count();
    threads.spare.push_front((id, known));
    threads.spare.truncate(MOST_SPARE_IDS);
}
