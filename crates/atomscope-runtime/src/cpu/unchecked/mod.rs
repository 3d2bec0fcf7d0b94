//! The unchecked engine: a pool of threads, which share out the groups of every running launch.
//!
//! A worker whose groups all poll also takes on whatever else is ready, so that kernels can wait for
//! each other and for copies with any number of threads.

mod ascend;
mod asynchronous;
mod heap;
mod sweep;
mod tables;
mod wave_calls;
mod worker_launch;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::engine::{Activity, Engine, Move, SPIN, Task, Work, callbacks};
use super::kernel::crash;
use crate::sync::lock;
use crate::{Address, Allocation, Grain, MemoryKind, Result};
use worker_launch::{Grid, WorkerLaunch};

/// How often a worker that seems only to wait offers its core to others. It does not sleep: a loop
/// that takes work from a queue in memory looks the same.
const YIELD_EVERY: Duration = Duration::from_micros(200);

pub struct Pool {
    queue: Mutex<WorkQueue>,
    wake: Condvar,
    /// Counts additions to the queue, so that workers can watch it without the lock.
    posts: AtomicU64,
    /// Each worker's [`Activity`].
    activities: Vec<AtomicU8>,
}

#[derive(Default)]
struct WorkQueue {
    moves: VecDeque<(Arc<Task>, Move)>,
    /// Launches with groups that have not started.
    grids: Vec<Arc<Grid>>,
    sleepers: usize,
}

enum Job {
    Move(Arc<Task>, Move),
    Grid(Arc<Grid>),
}

impl WorkQueue {
    fn take(&mut self, joined: &[WorkerLaunch]) -> Option<Job> {
        if let Some((task, movement)) = self.moves.pop_front() {
            return Some(Job::Move(task, movement));
        }
        self.grids.retain(|grid| grid.has_unstarted_groups());
        let mut others = self.grids.iter().filter(|grid| !joined.iter().any(|launch| launch.is_of(grid)));
        others.next().cloned().map(Job::Grid)
    }
}

impl Pool {
    pub fn start(threads: usize) -> Result<&'static Self> {
        let activities = (0..threads).map(|_| AtomicU8::new(Activity::Waiting as u8)).collect();
        let pool =
            Self { queue: Mutex::default(), wake: Condvar::new(), posts: AtomicU64::new(0), activities };
        let pool = &*Box::leak(Box::new(pool));
        for activity in &pool.activities {
            crash::spawn("atomscope-work", || pool.work(activity))?;
        }
        Ok(pool)
    }

    fn post(&self, wanted_workers: u64, add: impl FnOnce(&mut WorkQueue)) {
        let mut queue = lock(&self.queue);
        add(&mut queue);
        self.posts.fetch_add(1, Relaxed);
        let sleepers = queue.sleepers as u64;
        drop(queue);
        if wanted_workers < sleepers {
            (0..wanted_workers).for_each(|_| self.wake.notify_one());
        } else if sleepers > 0 {
            self.wake.notify_all();
        }
    }

    fn wait_for_job(&self) -> Job {
        let start = Instant::now();
        let mut queue = lock(&self.queue);
        loop {
            if let Some(job) = queue.take(&[]) {
                return job;
            }
            if start.elapsed() < SPIN {
                let seen = self.posts.load(Relaxed);
                drop(queue);
                while self.posts.load(Relaxed) == seen && start.elapsed() < SPIN {
                    std::hint::spin_loop();
                }
                queue = lock(&self.queue);
            } else {
                queue.sleepers += 1;
                queue = self.wake.wait(queue).unwrap_or_else(PoisonError::into_inner);
                queue.sleepers -= 1;
            }
        }
    }

    fn work(&self, published: &AtomicU8) {
        let mut launches: Vec<WorkerLaunch> = Vec::new();
        let (mut seen_posts, mut last_moved) = (0, Instant::now());
        loop {
            let posts = self.posts.load(Relaxed);
            let job = if launches.is_empty() {
                published.store(Activity::Waiting as u8, Relaxed);
                Some(self.wait_for_job())
            } else if posts != seen_posts {
                let job = lock(&self.queue).take(&launches);
                seen_posts = if job.is_none() { posts } else { seen_posts };
                job
            } else {
                None
            };
            if let Some(job) = job {
                published.store(Activity::Working as u8, Relaxed);
                last_moved = Instant::now();
                match job {
                    Job::Grid(grid) => launches.push(WorkerLaunch::new(grid, self.activities.len() as u64)),
                    Job::Move(task, movement) => {
                        // SAFETY: the submitter vouched for the memory.
                        movement
                            .for_each_row(|to, from, bytes| unsafe { movement.perform_row(to, from, bytes) });
                        task.finish(Ok(()));
                    }
                }
            }
            let mut activity = Activity::Waiting;
            launches.retain_mut(|launch| {
                let outcome = launch.round(self, published);
                activity = activity.max(outcome.unwrap_or(Activity::Working));
                outcome.is_some()
            });
            published.store(activity as u8, Relaxed);
            if activity != Activity::Waiting {
                last_moved = Instant::now();
            } else if last_moved.elapsed() > YIELD_EVERY {
                std::thread::yield_now();
                last_moved = Instant::now();
            }
        }
    }
}

impl Engine for Pool {
    fn allocate(&self, bytes: usize, _: MemoryKind, _: Grain) -> Option<Address> {
        heap::allocate(bytes)
    }

    fn release(&self, allocation: &Allocation) {
        if allocation.kind != MemoryKind::Registered {
            // SAFETY: `allocate` made it, and whoever frees it vouches that it is unused.
            unsafe { heap::free(allocation.address, allocation.bytes) };
        }
    }

    fn start(&self, task: &Arc<Task>) -> bool {
        match task.take_work() {
            Work::Launch(dispatch) => {
                self.post(dispatch.groups, |queue| queue.grids.push(Grid::new(task.clone(), dispatch)));
            }
            Work::Move(movement) => self.post(1, |queue| queue.moves.push_back((task.clone(), movement))),
            Work::Host(callback) => callbacks::call(task.clone(), callback),
            Work::Free(allocation) => {
                self.release(&allocation);
                return true;
            }
            Work::RangeEvent(_) | Work::Marker => return true,
        }
        false
    }

    fn activity(&self) -> Activity {
        Activity::from_number(
            self.activities.iter().map(|activity| activity.load(Relaxed)).max().unwrap_or(0),
        )
    }
}
