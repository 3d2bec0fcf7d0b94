//! Runs the work-items of one group on one thread. Both engines share it.
//!
//! A *turn* runs every work-item until it finishes or waits, and releases barriers and wave calls
//! as they fill. It ends when the group is done, or when only work-items that poll memory could go
//! on: then the engine lets other groups run. Work-items that have exited count as arrived. The checked
//! engine can also *hold* a work-item before a step, such as an atomic, until it releases it again.

mod cluster;
mod frames;
mod named;
mod probe;
mod shared_room;
mod warpgroup;
mod wave;

use std::ffi::c_void;
use std::hash::Hasher;
use std::ptr::NonNull;
use std::sync::Arc;

use atomscope_image::Execution;
use atomscope_image::abi::{
    CheckHooks, EXTENTS, Extent, Group, GroupEntry, Hooks, Item, OVERFLOWED, Sweep, Tables, Wait,
};

use atomscope_report::observation::Divergence;
pub use cluster::{Cluster, ClusterMeeting, Member, step_of};

pub use frames::{Digest, stack_top, suspend};
pub use named::{NAMED_BARRIERS, NamedArrival};
pub use probe::Probe;

use crate::cpu::kernel::{Dispatch, unflatten};
use crate::cpu::matrix::warpgroup::WarpgroupProduct;
use frames::{Frames, seldom};
use wave::Wave;
pub use wave::{lanes, select};

/// A loop that ends this soon, as most compare-exchange loops do, is never set aside.
const FREE_POLLS: u32 = 4;
/// How often a work-item whose state keeps changing may poll before others have a go.
const BUSY_POLLS: u32 = 64;
/// The most times that one turn resumes the work-items that poll.
const PASSES: u32 = 16;

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Done,
    /// Some work-item finished, or polled in a new state.
    Busy,
    /// Every work-item that polled was in the same state as the time before.
    Waiting,
    /// Only work-items that are held could go on.
    Held,
    /// A masked wave call waits for lanes that wait somewhere else, or a named barrier cannot fill.
    Deadlock,
    /// The cluster's barrier waits for work-items that can never come, and none of its groups can go on.
    ClusterDeadlock,
}

/// Is told of synchronisation.
pub trait Observer {
    /// Whether to hold the item before its step. `state` gives a digest of all that it holds privately.
    fn holds(&mut self, _item: &Item, _state: impl FnOnce() -> u64) -> bool {
        false
    }
    fn exited(&mut self, _item: &Item) {}
    fn arrived(&mut self, _item: &Item) {}
    /// Every work-item is at a barrier or done.
    fn barrier(&mut self, _items: &[Item]) {}
    /// The item makes a masked wave call whose mask does not name it.
    fn left_out_of_mask(&mut self, _item: &Item) {}
    /// These lanes execute a matrix instruction that not all of their wave do, or not alike.
    fn misused_matrix(&mut self, _how: Divergence, _lanes: &mut dyn Iterator<Item = &Item>) {}
    /// Reads the factors of a `wgmma` at this site, for the warpgroup that starts with the work-item.
    fn read_factors(&mut self, _item: u32, _site: u32, product: &mut WarpgroupProduct) {
        for factor in [&mut product.a, &mut product.b] {
            // SAFETY: the addresses are the program's own, which `run` trusts. A checked engine does not come here.
            unsafe { factor.read_unchecked() };
        }
    }
    /// `item` is one of the lanes that meet at a [`atomscope_image::WaveOp::Sync`].
    fn wave_synced(&mut self, _wave: u32, _lanes: u64, _item: &Item) {}
    /// The lanes have met at a [`atomscope_image::WaveOp::Together`].
    fn lanes_together(&mut self, _wave: u32, _lanes: u64) {}
    fn met_at_cluster(&mut self, _meeting: ClusterMeeting) {}
    fn cluster_phase_completed(&mut self) {}
    /// Every live work-item is about to meet the rest of its wave at a wait that is over.
    fn all_pass_cluster_barrier(&mut self) {}
    /// `first` is the first arrival of this use of the barrier.
    fn arrived_at_named(&mut self, _arrival: NamedArrival, _first: &NamedArrival) {}
    /// The barrier has filled, and these waves had waited for that.
    fn passed_named(&mut self, _barrier: usize, _waiters: &[NamedArrival]) {}
}

impl Observer for () {}

/// The order in which waves, and the lanes of each, run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Order {
    pub reversed: bool,
    pub first_wave: u32,
    pub first_lane: u32,
}

/// What derived code's group pointer points to.
#[repr(C)]
pub struct Header {
    pub group: Group,
    /// The engine's own, for its hooks.
    pub engine: *mut c_void,
}

/// Room for one live group of a launch, reused from group to group.
pub struct Runner {
    dispatch: Arc<Dispatch>,
    /// Owned. Derived code keeps pointers to it while we borrow `self`.
    header: NonNull<Header>,
    member: Member,
    items: Vec<Item>,
    waves: Vec<Wave>,
    /// Empty until the group uses a named barrier.
    named: Vec<named::Filling>,
    frames: Frames,
    /// A digest of each work-item's state when it was last set aside.
    polled_in: Vec<u64>,
    order: Order,
    predicates: u64,
    busy: bool,
    is_abandoned: bool,
    /// In this pass over the waves, one has made others ready.
    has_woken_others: bool,
    /// How many more times in this turn a work-item that polls may be resumed at once.
    spins_left: usize,
}

impl Runner {
    pub fn new(
        dispatch: &Arc<Dispatch>,
        member: Member,
        hooks: &'static Hooks,
        checks: Option<&'static CheckHooks>,
    ) -> Self {
        let launch = &dispatch.launch;
        let group = Group {
            hooks,
            check_hooks: checks.map_or(std::ptr::null(), std::ptr::from_ref),
            sweep: std::ptr::null(),
            tables: std::ptr::null(),
            context: Arc::as_ptr(dispatch).cast_mut().cast(),
            arguments: launch.arguments.as_ptr(),
            shared: member.cluster.shared_memory_of(member.rank),
            cluster: dispatch.describe_cluster(member.cluster.shared_memory_of(0).addr()),
            id: [0; 3],
            size: launch.group_size,
            count: launch.group_count,
            dynamic_shared_bytes: launch.dynamic_shared_bytes,
            pauses_at: 0,
            call_bytes: dispatch.call_bytes() as u64,
            extras: dispatch.extras,
            extents: [Extent::default(); EXTENTS],
        };
        let header = NonNull::from(Box::leak(Box::new(Header { group, engine: std::ptr::null_mut() })));
        let count = if dispatch.execution == Execution::Group { 0 } else { dispatch.group_items };
        let item = |index| Item {
            group: header.as_ptr().cast(),
            frame: std::ptr::null_mut(),
            id: unflatten(u64::from(index), launch.group_size),
            index,
            wait: Wait::Done,
            site: 0,
            mask: 0,
            value: 0,
            operand: 0,
            taint: 0,
            undefined: [0; 2],
            private_shadows: std::ptr::null(),
            clock: 0,
            stack_floor: 0,
        };
        Self {
            dispatch: dispatch.clone(),
            header,
            member,
            items: (0..count).map(item).collect(),
            waves: vec![Wave::default(); count.div_ceil(dispatch.wave_width) as usize],
            named: Vec::new(),
            frames: Frames::new(dispatch),
            polled_in: vec![0; count as usize],
            order: Order::default(),
            predicates: 0,
            busy: false,
            is_abandoned: false,
            has_woken_others: false,
            spins_left: 0,
        }
    }

    /// For a runner that stays on the tables' thread, before its first group.
    pub fn with_tables(mut self, tables: *const Tables) -> Self {
        // SAFETY: we own the header, and no work-item is live.
        unsafe { self.header.as_mut().group.tables = tables };
        self
    }

    /// Starts a group. The one before, if any, is done.
    pub fn begin(&mut self, id: [u32; 3], order: Order, engine: *mut c_void) {
        // SAFETY: we own the header, and no work-item is live.
        let header = unsafe { self.header.as_mut() };
        (header.group.id, header.engine) = (id, engine);
        let (width, mut left) = (self.dispatch.wave_width, self.items.len() as u32);
        for wave in &mut self.waves {
            *wave = Wave::new(left.min(width));
            left = left.saturating_sub(width);
        }
        self.named.clear();
        self.frames.rewind();
        self.member.begin();
        (self.order, self.predicates, self.is_abandoned) = (order, 0, false);
    }

    /// Straight after [`Self::begin`], in forward order and with no observer: runs work-items with no
    /// bookkeeping until one waits. Most of those that might wait never do. Returns whether all are done.
    pub fn run_ahead(&mut self) -> bool {
        // SAFETY: the items are ours, and none has been started.
        let done = unsafe { self.frames.start_until_one_waits(&mut self.items) };
        if done == self.items.len() {
            return true;
        }
        let width = self.dispatch.wave_width as usize;
        self.waves[..done / width].fill(Wave::default());
        let wave = &mut self.waves[done / width];
        wave.live &= u64::MAX << (done % width);
        wave.ready = wave.live;
        false
    }

    pub fn id(&self) -> [u32; 3] {
        // SAFETY: we own the header, and derived code only reads it.
        unsafe { self.header.as_ref().group.id }
    }

    /// Between turns. See [`Group::pauses_at`].
    pub fn pause_at(&mut self, steps: u32) {
        // SAFETY: we own the header, and no work-item is running.
        unsafe { self.header.as_mut().group.pauses_at = steps };
    }

    /// Lets a work-item that is held take its step in the next turn.
    pub fn let_go(&mut self, item: u32) {
        let width = self.dispatch.wave_width;
        let (wave, lane) = (&mut self.waves[(item / width) as usize], 1 << (item % width));
        wave.ready |= wave.held & lane;
        wave.held &= !lane;
    }

    pub fn shared(&self) -> *mut u8 {
        self.member.cluster.shared_memory_of(self.member.rank)
    }

    /// They never move.
    pub fn items(&self) -> *const Item {
        self.items.as_ptr()
    }

    /// Between turns, the work-items that have not finished.
    pub fn waiting_items(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item.wait != Wait::Done)
    }

    /// Between turns, a digest of everything that the work-items hold privately.
    pub fn digest(&self) -> u64 {
        let mut digest = Digest::default();
        for item in self.waiting_items() {
            digest.write_u64(self.frames.digest(item));
            digest.write_u64(u64::from(item.index) << 32 | item.wait as u64);
        }
        for wave in &self.waves {
            [wave.held_for.into(), wave.arrived, wave.may_pass]
                .into_iter()
                .for_each(|word| digest.write_u64(word));
        }
        digest.finish()
    }

    /// Whether lanes wait at an unmasked wave call for lanes that poll. In lockstep, where that is the rule, only
    /// those count that may be what the others are polling for.
    pub fn holds_lanes_back(&self) -> bool {
        if self.dispatch.runs_in_lockstep {
            return (0..self.waves.len()).any(|index| self.lanes_behind_loop(index).is_some());
        }
        self.waves.iter().any(|wave| wave.at_unmasked != 0)
    }

    /// After [`Turn::Deadlock`], lets each wave call go ahead with the lanes that it has.
    pub fn break_deadlock(&mut self, observer: &mut impl Observer) {
        self.open_all_named(observer);
        for index in 0..self.waves.len() {
            self.release_masked(index, true, observer);
        }
    }

    /// Runs groups for as long as the sweep hands them out.
    ///
    /// # Safety
    /// The entry is a [`GroupEntry`] of this launch's kernel, and the sweep is as it expects.
    pub unsafe fn sweep(&mut self, entry: usize, sweep: *const Sweep) {
        // SAFETY: we own the header; the caller vouches for the rest, and the submitter for the launch.
        unsafe {
            self.header.as_mut().group.sweep = sweep;
            std::mem::transmute::<usize, GroupEntry>(entry)(self.header.as_ptr().cast());
        }
    }

    pub fn turn(&mut self, observer: &mut impl Observer) -> Turn {
        self.hear_from_cluster(observer);
        let turn = self.turn_alone(observer);
        self.tell_cluster(turn, observer)
    }

    fn turn_alone(&mut self, observer: &mut impl Observer) -> Turn {
        (self.busy, self.spins_left) = (false, self.items.len() * PASSES as usize);
        for _ in 0..PASSES {
            let before = self.pollers();
            for wave in &mut self.waves {
                wave.ready |= std::mem::take(&mut wave.polling);
            }
            self.run_until_blocked(observer);
            match self.pollers() {
                0 if self.waves.iter().all(|wave| wave.live == 0) => return Turn::Done,
                0 if self.waves.iter().any(|wave| wave.held != 0) => return Turn::Held,
                0 => return Turn::Deadlock,
                after if after == before => break,
                _ => {}
            }
        }
        if self.busy { Turn::Busy } else { Turn::Waiting }
    }

    fn pollers(&self) -> u32 {
        self.waves.iter().map(|wave| wave.polling.count_ones()).sum()
    }

    fn run_until_blocked(&mut self, observer: &mut impl Observer) {
        let count = self.waves.len();
        let first = self.order.first_wave as usize % count;
        loop {
            let (mut live, mut missing) = (0, 0);
            for step in (first..count).chain(0..first) {
                let index = if self.order.reversed { count - 1 - step } else { step };
                self.run_wave(index, observer);
                let wave = &self.waves[index];
                live |= wave.live;
                missing |= wave.live & !wave.at_barrier;
            }
            if std::mem::take(&mut self.has_woken_others) {
                continue;
            }
            if !self.named.is_empty() && !self.is_abandoned && self.settle_named(observer) {
                continue;
            }
            if live == 0 || missing != 0 || self.is_abandoned {
                return;
            }
            observer.barrier(&self.items);
            let sum = std::mem::take(&mut self.predicates);
            // Each holds its own predicate, so a sum of zero is there already.
            if sum != 0 {
                self.items.iter_mut().for_each(|item| item.value = sum);
            }
            self.waves.iter_mut().for_each(|wave| wave.ready = std::mem::take(&mut wave.at_barrier));
        }
    }

    fn run_wave(&mut self, index: usize, observer: &mut impl Observer) {
        loop {
            self.run_ready_lanes(index, observer);
            if !self.release_masked(index, false, observer)
                && !self.release_unmasked(index, observer)
                && !self.release_at_cluster(index, observer)
            {
                return;
            }
        }
    }

    #[inline]
    fn run_ready_lanes(&mut self, index: usize, observer: &mut impl Observer) {
        let (Order { reversed, first_lane, .. }, wave) = (self.order, &mut self.waves[index]);
        let (ready, started) = (std::mem::take(&mut wave.ready), wave.started);
        wave.started |= ready;
        // The two commonest cases get loops of their own.
        match (reversed, first_lane, ready & started) {
            (false, 0, 0) => self.run_lanes(index, ready, lanes(ready), |_| true, observer),
            (false, 0, resumed) if resumed == ready => {
                self.run_lanes(index, ready, lanes(ready), |_| false, observer)
            }
            _ => {
                let (rotated, flip) = (ready.rotate_right(first_lane), if reversed { 63 } else { 0 });
                let steps = lanes(if reversed { rotated.reverse_bits() } else { rotated });
                let order = steps.map(|step| ((step ^ flip) + first_lane as usize) % 64);
                self.run_lanes(index, ready, order, |lane| started >> lane & 1 == 0, observer);
            }
        }
    }

    /// Runs each of a wave's `ready` lanes, which `order` lists, until it finishes or waits.
    #[inline(never)]
    fn run_lanes(
        &mut self,
        index: usize,
        ready: u64,
        order: impl Iterator<Item = usize>,
        is_new: impl Fn(usize) -> bool,
        observer: &mut impl Observer,
    ) {
        let items = self.items[index * self.dispatch.wave_width as usize..].as_mut_ptr();
        let (mut done, mut elsewhere) = (0, 0);
        // Mostly all the lanes come to one wave call, and only the first need look it up.
        let (mut call, mut at_call) = (None, 0);
        for lane in order {
            // SAFETY: a wave's lanes are items of ours, and `is_new` knows which have been started.
            let item = unsafe {
                let pointer = items.add(lane);
                if is_new(lane) {
                    self.frames.start(pointer);
                } else {
                    self.frames.resume(pointer);
                }
                if matches!((*pointer).wait, Wait::Poll | Wait::Preempted | Wait::Step) {
                    seldom();
                    self.keep_going(pointer, is_new(lane), observer);
                }
                &*pointer
            };
            if item.wait == Wait::Barrier {
                self.predicates += item.value;
                observer.arrived(item);
            } else if item.wait == Wait::Done {
                if item.stack_floor == OVERFLOWED {
                    return self.abandon();
                }
                done |= 1 << lane;
                self.frames.retire(item);
                observer.exited(item);
            } else if item.wait == Wait::Wave && call.get_or_insert(item).site == item.site {
                at_call |= 1 << lane;
            } else {
                seldom();
                elsewhere |= 1 << lane;
                self.set_aside(index, 1 << lane, item);
            }
        }
        call.inspect(|item| self.set_aside(index, at_call, item));
        let wave = &mut self.waves[index];
        wave.live &= !done;
        wave.at_barrier |= ready & !(done | elsewhere | at_call);
        self.busy |= done != 0;
    }

    /// For lanes that poll, are held or are at a wave call, as this item is.
    #[inline(never)]
    fn set_aside(&mut self, index: usize, lanes: u64, item: &Item) {
        let wave = &mut self.waves[index];
        *match item.wait {
            Wait::Wave if self.dispatch.wave_call(item.site).masked => &mut wave.at_masked,
            Wait::Wave => &mut wave.at_unmasked,
            Wait::Cluster => &mut wave.at_cluster,
            Wait::Step => &mut wave.held,
            _ => &mut wave.polling,
        } |= lanes;
    }

    /// Ends the group where it stands. The others would each fill the stack too, or miss the work-item
    /// that did, and the launch has failed anyway.
    #[cold]
    fn abandon(&mut self) {
        for item in &mut self.items {
            item.wait = Wait::Done;
            self.frames.retire(item);
        }
        self.waves.fill(Wave::default());
        self.is_abandoned = true;
    }

    /// Resumes a work-item past the steps at which it is not held, and past its polls for as long as it seems to
    /// be getting somewhere.
    ///
    /// # Safety
    /// The item is one of ours, and suspended.
    unsafe fn keep_going(&mut self, item: *mut Item, is_new: bool, observer: &mut impl Observer) {
        // SAFETY: the caller vouches for the item, which is resumed only while it polls or is at a step.
        unsafe {
            let mut take_steps = |frames: &mut Frames| {
                while (*item).wait == Wait::Step && !observer.holds(&*item, || frames.digest(&*item)) {
                    frames.resume(item);
                }
            };
            take_steps(&mut self.frames);
            if !matches!((*item).wait, Wait::Poll | Wait::Preempted) {
                return;
            }
            let mut polls_on = |frames: &mut Frames, times: u32| {
                for _ in 0..times {
                    if (*item).wait != Wait::Poll {
                        break;
                    }
                    frames.resume(item);
                    take_steps(frames);
                }
                matches!((*item).wait, Wait::Poll | Wait::Preempted)
            };
            let last = &mut self.polled_in[(*item).index as usize];
            if !is_new {
                let state = self.frames.digest(&*item);
                if state == std::mem::replace(last, state) {
                    return;
                }
            }
            // A loop with a barrier in it keeps coming back here, and must not keep the turn for ever.
            let Some(left) = self.spins_left.checked_sub(1) else { return self.busy = true };
            self.spins_left = left;
            if !polls_on(&mut self.frames, FREE_POLLS) {
                return;
            }
            *last = self.frames.digest(&*item);
            if !polls_on(&mut self.frames, 1) {
                return;
            }
            if self.frames.digest(&*item) != *last || (*item).wait == Wait::Preempted {
                self.busy = true;
                if polls_on(&mut self.frames, BUSY_POLLS) {
                    *last = self.frames.digest(&*item);
                }
            }
        }
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        // SAFETY: `new` leaked this box, and no work-item runs again.
        drop(unsafe { Box::from_raw(self.header.as_ptr()) });
    }
}
