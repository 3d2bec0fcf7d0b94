//! One worker's part of a launch, and when it starts more groups.
//!
//! A worker runs one group at a time. If none of its live groups finishes for a while, they may be
//! waiting for groups that have not started, so it doubles their number. That keeps the polling
//! linear in the number of groups that must be resident, and starts none for a lock that is merely
//! contended.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::AcqRel, Ordering::Relaxed};
use std::time::{Duration, Instant};

use atomscope_image::Execution;
use atomscope_image::abi::{Hooks, Wait};

use super::{Pool, heap, sweep, tables};
use crate::Error;
use crate::cpu::engine::{Activity, Engine, Task};
use crate::cpu::group::{self, Cluster, Member, Order, Probe, Runner, Turn};
use crate::cpu::kernel::{Dispatch, crash, services, unflatten};
use crate::stderr::print_to_stderr;

static HOOKS: Hooks = Hooks {
    print: services::print,
    trap: services::trap,
    overflow: services::overflow,
    allocate: heap::kernel_allocate,
    free: heap::kernel_free,
    suspend: group::suspend,
    core: super::ascend::event,
    asynchronous: super::asynchronous::call,
};

/// How long to go without finishing a group before starting more, if the live ones only wait, and
/// if they seem to be working.
const ADMIT_WHEN_WAITING: Duration = Duration::from_micros(200);
const ADMIT_WHEN_BUSY: Duration = Duration::from_millis(10);
/// How long nothing at all may move before unmasked wave calls go ahead without the lanes that poll.
const STOP_WAITING_AFTER: Duration = Duration::from_secs(2);
/// The same in lockstep while the host is not waiting for the launch, since it may be about to end the lanes' wait.
const PROBE_UNAWAITED_AFTER: Duration = Duration::from_secs(20);
/// How long lanes in lockstep must stay behind one loop before it is probed.
const PROBE_EVERY: Duration = Duration::from_millis(500);
/// How long nothing at all may move before a launch at the residency limit fails.
const GIVE_UP_AFTER: Duration = Duration::from_secs(5);
/// Work-items that count their polls look busy, so with them we are this much slower to conclude.
const BUSY_FACTOR: u32 = 12;

/// A running launch.
pub struct Grid {
    task: Arc<Task>,
    dispatch: Arc<Dispatch>,
    started: AtomicU64,
    /// Groups that are done, or that a failure has cancelled.
    ended: AtomicU64,
    /// Live groups that have outlasted their first turn.
    resident: AtomicU64,
}

impl Grid {
    pub fn new(task: Arc<Task>, dispatch: Arc<Dispatch>) -> Arc<Self> {
        let [started, ended, resident] = [0; 3].map(AtomicU64::new);
        Arc::new(Self { task, dispatch, started, ended, resident })
    }

    pub fn has_unstarted_groups(&self) -> bool {
        self.started.load(Relaxed) < self.dispatch.groups
    }

    pub fn unstarted_groups(&self) -> u64 {
        self.dispatch.groups - self.started.load(Relaxed)
    }

    pub fn dispatch(&self) -> &Dispatch {
        &self.dispatch
    }

    pub fn claim(&self, count: u64) -> Range<u64> {
        let groups = self.dispatch.groups;
        let end = |start: u64| start.saturating_add(count).min(groups);
        let claimed =
            self.started.fetch_update(Relaxed, Relaxed, |start| (start < groups).then(|| end(start)));
        claimed.map_or(0..0, |start| start..end(start))
    }

    fn end(&self, count: u64) {
        // The launch may be over as soon as these groups are counted.
        tables::flush();
        if count > 0 && self.ended.fetch_add(count, AcqRel) + count == self.dispatch.groups {
            self.task.finish_launch(&self.dispatch);
        }
    }
}

pub struct WorkerLaunch {
    grid: Arc<Grid>,
    workers: u64,
    live: Vec<Runner>,
    spare: Option<Runner>,
    /// In a launch with clusters, the groups that have finished since one last started.
    finished: Vec<Runner>,
    /// When one of its groups last ended or started.
    changed: Instant,
    /// When any worker last did more than wait, and more than poll.
    moved: Instant,
    worked: Instant,
    probed: Instant,
}

impl WorkerLaunch {
    pub fn new(grid: Arc<Grid>, workers: u64) -> Self {
        let now = Instant::now();
        Self {
            grid,
            workers,
            live: Vec::new(),
            spare: None,
            finished: Vec::new(),
            changed: now,
            moved: now,
            worked: now,
            probed: now,
        }
    }

    pub fn is_of(&self, grid: &Arc<Grid>) -> bool {
        Arc::ptr_eq(&self.grid, grid)
    }

    /// Gives each live group a turn, and starts more if it is time. `None` once its part is over.
    pub fn round(&mut self, pool: &Pool, published: &AtomicU8) -> Option<Activity> {
        let grid = self.grid.clone();
        let run = || {
            let activity = self.turn_live_groups();
            let wanted = self.groups_wanted(activity);
            if wanted == 0 {
                return activity;
            }
            published.store(Activity::Working as u8, Relaxed);
            self.start_groups(wanted);
            Activity::Working
        };
        let activity = crash::in_kernel(grid.dispatch.name(), false, || tables::lend(&grid.dispatch, run));
        if grid.dispatch.has_failed() {
            let unstarted = grid.claim(u64::MAX);
            grid.end(unstarted.end - unstarted.start + std::mem::take(&mut self.live).len() as u64);
        }
        if self.live.is_empty() && !grid.has_unstarted_groups() {
            return None;
        }
        self.watch_for_standstill(activity.max(pool.activity()));
        Some(activity)
    }

    fn turn_live_groups(&mut self) -> Activity {
        let (before, mut activity) = (self.live.len(), Activity::Waiting);
        let dispatch = &self.grid.dispatch;
        let finished = self.live.extract_if(.., |runner| {
            let turn = take_turn(runner, dispatch);
            if turn == Turn::Busy {
                activity = Activity::Busy;
            }
            turn == Turn::Done
        });
        self.finished.extend(finished.filter(|_| dispatch.cluster_groups() > 1));
        let done = (before - self.live.len()) as u64;
        if done == 0 {
            return activity;
        }
        self.changed = Instant::now();
        self.grid.resident.fetch_sub(done, Relaxed);
        self.grid.end(done);
        Activity::Working
    }

    fn groups_wanted(&self, activity: Activity) -> u64 {
        let dispatch = &self.grid.dispatch;
        if !self.grid.has_unstarted_groups() {
            return 0;
        }
        if self.live.is_empty() {
            return if dispatch.launch.cooperative { dispatch.groups.div_ceil(self.workers) } else { 1 };
        }
        let delay = if activity == Activity::Waiting { ADMIT_WHEN_WAITING } else { ADMIT_WHEN_BUSY };
        if self.changed.elapsed() < delay {
            return 0;
        }
        let room = dispatch.resident_groups().saturating_sub(self.grid.resident.load(Relaxed));
        room.min(self.live.len() as u64)
    }

    /// Runs new groups until `wanted` of them are left unfinished, or there are no more.
    fn start_groups(&mut self, wanted: u64) {
        let (grid, dispatch) = (&self.grid, &self.grid.dispatch);
        if dispatch.execution == Execution::Group {
            let runner = self.spare.get_or_insert_with(|| lone_runner(dispatch));
            return grid.end(sweep::run(runner, grid, self.workers));
        }
        if dispatch.cluster_groups() > 1 {
            return self.start_clusters(wanted.div_ceil(dispatch.cluster_groups()));
        }
        let (goal, mut done) = (self.live.len() + wanted as usize, 0);
        // Live groups must not starve behind new ones that never wait.
        let mut allowance = if self.live.is_empty() { u64::MAX } else { wanted };
        while self.live.len() < goal && allowance > 0 && !dispatch.has_failed() {
            // Groups that can wait start in order, as those that wait for earlier ones expect.
            let left = grid.unstarted_groups();
            let batch = if dispatch.can_wait() { 1 } else { (left / (4 * self.workers)).max(1) };
            let claimed = grid.claim(batch);
            if claimed.is_empty() {
                break;
            }
            allowance -= 1;
            done += claimed.end - claimed.start;
            for index in claimed.take_while(|_| !dispatch.has_failed()) {
                let runner = self.spare.get_or_insert_with(|| lone_runner(dispatch));
                runner.begin(
                    unflatten(index, dispatch.launch.group_count),
                    Order::default(),
                    std::ptr::null_mut(),
                );
                if !runner.run_ahead() && take_turn(runner, dispatch) != Turn::Done {
                    self.live.extend(self.spare.take());
                    grid.resident.fetch_add(1, Relaxed);
                    done -= 1;
                }
            }
        }
        self.changed = Instant::now();
        grid.end(done);
    }

    /// All of a cluster's groups go to one worker, so their shared memory needs none of the machine's atomics.
    fn start_clusters(&mut self, wanted: u64) {
        let (grid, dispatch) = (&self.grid, &self.grid.dispatch);
        let groups = dispatch.cluster_groups();
        for claimed in (0..wanted).map(|_| grid.claim(groups)).take_while(|claimed| !claimed.is_empty()) {
            let mut runners = std::mem::take(&mut self.finished);
            if runners.len() as u64 != groups
                || !runners.iter().all(|each| each.shares_cluster_with(&runners[0]))
            {
                let cluster = Cluster::new(dispatch);
                let new = |rank| Runner::new(dispatch, Member::new(&cluster, rank), &HOOKS, None);
                runners = (0..groups as u32).map(new).collect();
            }
            for runner in &mut runners {
                let position = dispatch.group_position(claimed.start / groups, runner.rank_in_cluster());
                runner.begin(position, Order::default(), std::ptr::null_mut());
            }
            self.live.append(&mut runners);
            grid.resident.fetch_add(groups, Relaxed);
        }
        self.changed = Instant::now();
    }

    fn watch_for_standstill(&mut self, overall: Activity) {
        let now = Instant::now();
        match overall {
            Activity::Working => (self.moved, self.worked) = (now, now),
            Activity::Busy => self.moved = now,
            Activity::Waiting => {}
        }
        let still_for = (now - self.moved).max((now - self.worked) / BUSY_FACTOR);
        let dispatch = &self.grid.dispatch;
        if still_for > STOP_WAITING_AFTER && dispatch.runs_in_lockstep {
            if now - self.probed > PROBE_EVERY
                && (still_for > PROBE_UNAWAITED_AFTER || self.grid.task.holds_up_a_sleeper())
            {
                self.probed = now;
                self.live.iter_mut().for_each(|runner| probe_waits(runner, dispatch));
            }
        } else if still_for > STOP_WAITING_AFTER && self.live.iter().any(Runner::holds_lanes_back) {
            dispatch.stop_waiting_for_pollers();
        }
        if now - self.moved > GIVE_UP_AFTER && self.grid.has_unstarted_groups() {
            dispatch.refuse(dispatch.residency_error());
        }
    }
}

/// For a group that has nothing to do with any other of its cluster.
fn lone_runner(dispatch: &Arc<Dispatch>) -> Runner {
    Runner::new(dispatch, Member::new(&Cluster::new(dispatch), 0), &HOOKS, None)
        .with_tables(tables::of_this_thread())
}

/// Fails the launch if lanes turn out to be waiting for their own wave.
fn probe_waits(runner: &mut Runner, dispatch: &Dispatch) {
    if dispatch.has_failed() {
        return;
    }
    match runner.probe_waits(&mut ()) {
        Probe::NotMade => {}
        Probe::WaitGoesOn => dispatch.warn_of_broken_lockstep(),
        Probe::Hang { site, .. } => {
            let (words, target) = (dispatch.words(), dispatch.library.manifest.target);
            let message = format!(
                "{}: {} {:?} of `{}` hangs: this loop waits for other lanes of its {}, and on {target} they run in \
                 lockstep, so those cannot go on until it ends",
                dispatch.describe(site),
                words.group,
                runner.id(),
                dispatch.name(),
                words.wave,
            );
            if dispatch.fail(Error::LaunchFailed(message.clone())) {
                print_to_stderr(&format!("atomscope: error: {message}"));
            }
        }
    }
}

fn take_turn(runner: &mut Runner, dispatch: &Dispatch) -> Turn {
    let turn = runner.turn(&mut ());
    if matches!(turn, Turn::Deadlock | Turn::ClusterDeadlock) {
        let (wait, why) = match turn {
            _ if runner.waits_at_named_barrier() => {
                (Wait::Wave, "a named barrier waits for threads that never arrive")
            }
            Turn::Deadlock => (Wait::Wave, MASK_NEVER_MET),
            _ => (Wait::Cluster, "some threads of its cluster can never arrive at this barrier"),
        };
        let mut calls = runner.waiting_items().filter(|item| item.wait == wait);
        fail_in_deadlock(dispatch, calls.next().map_or(u32::MAX, |item| item.site), runner.id(), why);
    }
    turn
}

pub const MASK_NEVER_MET: &str = "this call's mask names lanes that wait somewhere else";

pub fn fail_in_deadlock(dispatch: &Dispatch, site: u32, id: [u32; 3], why: &str) {
    let (place, group, name) = (dispatch.describe(site), dispatch.words().group, dispatch.name());
    let message = format!("{place}: {group} {id:?} of `{name}` is deadlocked: {why}");
    if dispatch.fail(Error::LaunchFailed(message.clone())) {
        print_to_stderr(&format!("atomscope: error: {message}; `atomscope check` can say where"));
    }
}
