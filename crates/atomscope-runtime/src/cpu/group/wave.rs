//! Gathers the lanes of a wave at collective calls, and gives each its result.
//!
//! A kernel is cut at every wave call, whether the program makes it or the compiler has added it to keep lanes in
//! lockstep. A call with no mask has a rank, its place in the code. When no lane of the wave can go on, those at the
//! lowest rank go, so lanes that are behind catch up before any goes further. Lanes in a called function go before
//! those that wait for them in its caller.

use std::cmp::Reverse;

use atomscope_atomics::Target;
use atomscope_image::abi::{FROM_ABSENT_LANE, Item};
use atomscope_image::matrix::Exchange;
use atomscope_image::{Reduction, WaveOp};
use atomscope_report::observation::Divergence;

use super::{Observer, Runner};
use crate::cpu::matrix;

/// For how many passes over the group an unmasked call waits for lanes that poll, once the launch has stopped waiting
/// for pollers.
const PATIENCE: u32 = 8;

/// Sets of lanes. Between runs, each live lane is in exactly one of the sets after `started`.
#[derive(Clone, Copy, Default)]
pub struct Wave {
    pub live: u64,
    pub started: u64,
    pub ready: u64,
    pub polling: u64,
    /// By the checked engine, before a step.
    pub held: u64,
    pub at_barrier: u64,
    pub at_masked: u64,
    pub at_unmasked: u64,
    pub at_cluster: u64,
    /// The named barrier at which all its live lanes wait. They are then in none of the sets.
    pub parked_at: Option<usize>,
    /// Lanes that polling ones have held up at unmasked calls, and that have not gone on since.
    pub overdue: u64,
    /// For how many passes they have been held up.
    pub held_for: u32,
    /// Lanes that have arrived in the present phase of the cluster's barrier.
    pub arrived: u64,
    /// Lanes that arrived in a phase that has completed, and that have not waited since.
    pub may_pass: u64,
}

impl Wave {
    pub fn new(lanes: u32) -> Self {
        let all = u64::MAX >> (64 - lanes);
        Self { live: all, ready: all, ..Self::default() }
    }
}

#[inline]
pub fn lanes(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lane
    })
}

pub fn select(set: u64, chosen: impl Fn(usize) -> bool) -> u64 {
    lanes(set).fold(0, |selected, lane| selected | u64::from(chosen(lane)) << lane)
}

/// After a vote: each lane's result has an uninitialised bit for each lane that gave an uninitialised value.
fn spread_taints(items: &mut [Item], present: u64) {
    let tainted = select(present, |lane| items[lane].taint != 0);
    if let Some(origin) = lanes(tainted).next().map(|lane| items[lane].taint) {
        lanes(present).for_each(|lane| (items[lane].taint, items[lane].undefined[0]) = (origin, tainted));
    }
}

fn shuffle(items: &mut [Item], present: u64) {
    let (mut values, mut any_taint) = ([0; 64], 0);
    for lane in lanes(present) {
        (values[lane], any_taint) = (items[lane].value, any_taint | items[lane].taint);
    }
    let taint_of = |item: &Item| (item.taint, item.undefined[0]);
    let taints: Vec<_> =
        items.iter().take(if any_taint == 0 { 0 } else { values.len() }).map(taint_of).collect();
    for lane in lanes(present) {
        let item = &mut items[lane];
        if present.unbounded_shr(item.operand) & 1 == 0 {
            // AMD defines the zero. Elsewhere the value is undefined.
            (item.value, item.taint, item.undefined[0]) = (0, FROM_ABSENT_LANE, 0);
        } else {
            item.value = values[item.operand as usize];
            taints.get(item.operand as usize).inspect(|&&taint| (item.taint, item.undefined[0]) = taint);
        }
    }
}

fn reduce(items: &mut [Item], present: u64) {
    let reduction = Reduction::ALL[items[present.trailing_zeros() as usize].operand as usize];
    let values = lanes(present).map(|lane| items[lane].value as u32);
    let result = values.reduce(|left, right| reduction.apply(left, right)).unwrap_or_default();
    let tainted = || lanes(present).map(|lane| &items[lane]).filter(|item| item.taint != 0);
    let origin = tainted().map(|item| item.taint).max().unwrap_or_default();
    let bits = match (reduction, tainted().fold(0, |bits, item| bits | item.undefined[0] as u32)) {
        (Reduction::And | Reduction::Or | Reduction::Xor, bits) => bits,
        (Reduction::Add, bits) => bits | bits.wrapping_neg(),
        _ => u32::MAX,
    };
    for lane in lanes(present) {
        (items[lane].value, items[lane].taint, items[lane].undefined[0]) =
            (result.into(), origin, bits.into());
    }
}

fn execute_matrix(items: &[Item], present: u64, target: Target, observer: &mut impl Observer) {
    let mut exchanges: matrix::Lanes = std::array::from_fn(|lane| {
        let item = items.get(lane).filter(|_| present >> lane & 1 != 0)?;
        // SAFETY: a lane that waits at such a call gives null or an exchange of its own, and is not running.
        unsafe { (item.value as *mut Exchange).as_mut() }
    });
    let misuse = match present == u64::from(u32::MAX) {
        true => (!matrix::agree_on_place(&exchanges)).then_some(Divergence::MatrixArgumentsDiffer),
        false => Some(Divergence::PartOfWaveAtMatrix),
    };
    if let Some(how) = misuse {
        observer.misused_matrix(how, &mut lanes(present).map(|lane| &items[lane]));
    }
    matrix::execute(&mut exchanges, target.spec().tensor_cores);
}

impl Runner {
    /// Releases the masked calls whose lanes are all there, or with `force` all of them.
    #[inline]
    pub(super) fn release_masked(&mut self, index: usize, force: bool, observer: &mut impl Observer) -> bool {
        let base = index * self.dispatch.wave_width as usize;
        let (mut left, mut released) = (self.waves[index].at_masked, false);
        while let Some(lane) = lanes(left).next() {
            let first = &self.items[base + lane];
            let op = self.dispatch.wave_call(first.site).op;
            let present = select(left, |lane| {
                let other = &self.items[base + lane];
                other.mask == first.mask
                    && (other.site == first.site
                        || !matches!(op, WaveOp::Matrix | WaveOp::Warpgroup)
                            && self.dispatch.wave_call(other.site).op == op)
            });
            left &= !present;
            if op == WaveOp::Warpgroup {
                released |= self.release_warpgroup(index, first.site, force, observer);
            } else if force || first.mask & self.waves[index].live & !present == 0 {
                if let Some(lane) = lanes(present & !first.mask).next() {
                    observer.left_out_of_mask(&self.items[base + lane]);
                }
                self.release(index, present, op, observer);
                released = true;
            }
        }
        released
    }

    /// Releases the unmasked call of the lowest rank. A lane that polls may yet join it, so it is
    /// held back for them, until the launch stops waiting for pollers: they may be waiting for it.
    #[inline]
    pub(super) fn release_unmasked(&mut self, index: usize, observer: &mut impl Observer) -> bool {
        let base = index * self.dispatch.wave_width as usize;
        let wave = &self.waves[index];
        if wave.at_unmasked == 0 || wave.held != 0 {
            return false;
        }
        let (waiting, may_go) = (
            wave.at_unmasked,
            if wave.polling == 0 { wave.at_unmasked } else { self.out_of_patience(index) },
        );
        let items = &self.items[base..];
        let place = |lane: usize| {
            (Reverse(self.frames.depth(&items[lane])), self.rank(&items[lane]), items[lane].site)
        };
        let Some(lowest) = lanes(may_go).map(place).min() else { return false };
        let present = select(waiting, |lane| place(lane) == lowest);
        self.release(index, present, self.dispatch.wave_call(lowest.2).op, observer);
        true
    }

    /// Counts a pass in which lanes poll while others are at unmasked calls. Returns those that have waited long enough.
    /// Lanes that come and go meanwhile, as at a call inside the polling loop, do not restart the count.
    fn out_of_patience(&mut self, index: usize) -> u64 {
        let wave = &mut self.waves[index];
        if !self.dispatch.has_stopped_waiting_for_pollers() {
            return 0;
        }
        if wave.overdue == 0 {
            (wave.overdue, wave.held_for) = (wave.at_unmasked, 0);
        }
        if wave.held_for < PATIENCE {
            wave.held_for += 1;
            return 0;
        }
        wave.overdue
    }

    /// Of an item at an unmasked call, or of the end of the loop in which it polls.
    #[inline]
    pub(super) fn rank(&self, item: &Item) -> u32 {
        (if self.order.reversed { item.mask >> 32 } else { item.mask }) as u32
    }

    fn release(&mut self, index: usize, present: u64, op: WaveOp, observer: &mut impl Observer) {
        let width = self.dispatch.wave_width as usize;
        let items = &mut self.items[index * width..];
        let (wave, first) = (&mut self.waves[index], &items[present.trailing_zeros() as usize]);
        let values_of = |items: &[Item]| {
            let mut values = [0; 64];
            lanes(present).for_each(|lane| values[lane] = items[lane].value);
            values
        };
        match op {
            WaveOp::Reconverge | WaveOp::NamedBarrier | WaveOp::Warpgroup => {}
            WaveOp::Together => observer.lanes_together(index as u32, present),
            WaveOp::Sync => observer.wave_synced(index as u32, present, first),
            // The compiler has stopped the lanes that are masked off, before their next access.
            WaveOp::Fence => observer.wave_synced(index as u32, wave.live & !wave.at_barrier, first),
            WaveOp::Shuffle => shuffle(items, present),
            WaveOp::Reduce => reduce(items, present),
            WaveOp::Matrix => execute_matrix(items, present, self.dispatch.target(), observer),
            WaveOp::Ballot => {
                let votes = select(present, |lane| items[lane].value != 0);
                lanes(present).for_each(|lane| items[lane].value = votes);
                spread_taints(items, present);
            }
            WaveOp::Match => {
                let (values, mut left) = (values_of(items), present);
                while let Some(first) = lanes(left).next() {
                    let equal = select(left, |lane| values[lane] == values[first]);
                    lanes(equal).for_each(|lane| items[lane].value = equal);
                    left &= !equal;
                }
                // No lane can tell whether it matches an uninitialised value, nor can that lane tell of any other.
                let tainted = select(present, |lane| items[lane].taint != 0);
                spread_taints(items, present);
                lanes(tainted).for_each(|lane| items[lane].undefined[0] = present);
            }
        }
        wave.overdue &= !present;
        wave.at_masked &= !present;
        wave.at_unmasked &= !present;
        wave.ready |= present;
        if op == WaveOp::NamedBarrier {
            self.arrive_at_named(index, present, observer);
        }
    }
}
