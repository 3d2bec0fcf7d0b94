//! Tells the detector of a group's barriers and wave syncs, and finds those that diverge or hang.

use std::collections::BTreeMap;

use atomscope_atomics::{Scope, Spaces};
use atomscope_checker::{self as checker, Barrier, GroupId, SiteId};
use atomscope_image::abi::{Item, Wait};
use atomscope_image::{Manner, WaveOp};
use atomscope_report::observation::{Divergence, Fault, HangCause, Waiting};
use atomscope_report::{Gap, Kind, session};

use super::fast_path::MachineHandle;
use super::group_state::GroupState;
use super::hooks::{HookContext, scope_numbered};
use super::machine::Machine;
use super::scheduler::{StepAhead, Who};
use super::{bare_barriers, cluster, copies, named_barriers};
use crate::Error;
use crate::cpu::group::{ClusterMeeting, NamedArrival, Observer, Probe, Runner};
use crate::cpu::matrix::warpgroup::WarpgroupProduct;

/// It holds a pointer, because the hooks borrow the same state between its calls.
pub struct BarrierObserver {
    state: *const GroupState,
    machine: MachineHandle,
    /// `None` in a kernel that the user left out.
    group: Option<GroupId>,
    /// A work-item that arrives can be sure what its barrier will order. It cannot if others may be at a bare or
    /// a named one.
    trusts_arrivals: bool,
}

impl BarrierObserver {
    /// # Safety
    /// The group stays live for as long as the observer is used.
    pub unsafe fn new(state: *const GroupState) -> Self {
        // SAFETY: the caller vouches for it.
        let GroupState { machine, ids, launch, .. } = unsafe { &*state };
        let trusts_arrivals = !launch.program.has_bare_barriers && !launch.program.has_named_barriers;
        Self { state, machine: *machine, group: ids.map(|ids| ids.group), trusts_arrivals }
    }

    /// Does nothing in a kernel that the user left out.
    #[inline]
    fn if_checked(&mut self, body: impl FnOnce(&mut Machine, &GroupState, GroupId)) {
        let Some(group) = self.group else { return };
        // SAFETY: the group is live, and no hook runs while the runner calls its observer.
        let state = unsafe { &*self.state };
        self.machine.with(|machine| body(machine, state, group));
    }

    /// Reports lanes that turn out to be waiting for their own wave, also in a kernel that the user left out.
    pub fn probe_if_wanted(&mut self, runner: &mut Runner) {
        // SAFETY: the group is live, and no hook runs while this borrow lasts.
        if !unsafe { &*self.state }.wants_probe.take() {
            return;
        }
        // A lane that was held before a step would seem to be still waiting.
        runner.pause_at(0);
        let outcome = runner.probe_waits(self);
        // SAFETY: as above.
        let state = unsafe { &*self.state };
        let dispatch = &state.launch.dispatch;
        match outcome {
            _ if dispatch.has_failed() => {}
            Probe::NotMade => {}
            Probe::WaitGoesOn => session::incomplete(Gap::BrokenLockstep { kernel: dispatch.name() }),
            Probe::Hang { site, item, count } => {
                let site =
                    self.machine.with(|machine| state.describe(&machine.sites, state.site(site), item));
                let (stuck, polls) = (count.into(), Vec::new());
                let hang = Fault::Hang {
                    stuck,
                    cause: HangCause::OwnWave,
                    polls,
                    waiting: vec![Waiting { site, count: stuck }],
                };
                session::observe(state.launch.observation(hang, None));
                dispatch.fail(Error::LaunchFailed(format!("`{}` hangs", dispatch.name())));
            }
        }
    }

    /// Reports a group whose masked wave calls or named barriers can never fill.
    pub fn deadlocked(&mut self, runner: &Runner) {
        self.if_checked(|machine, state, _| {
            let any_is_at = |op| {
                let is_at = |item: &Item| {
                    item.wait == Wait::Wave && state.launch.dispatch.wave_call(item.site).op == op
                };
                runner.waiting_items().any(is_at)
            };
            let how = if any_is_at(WaveOp::Warpgroup) {
                Divergence::PartOfWarpgroup
            } else if any_is_at(WaveOp::Matrix) {
                Divergence::PartOfWaveAtMatrix
            } else if runner.waits_at_named_barrier() {
                Divergence::NamedUnfilled
            } else {
                Divergence::LanesElsewhere
            };
            if !state.named_barriers.borrow().as_ref().is_some_and(|named| named.has_fault) {
                report_divergence(machine, state, how, runner.waiting_items())
            }
        });
    }
}

impl Observer for BarrierObserver {
    fn holds(&mut self, item: &Item, state: impl FnOnce() -> u64) -> bool {
        // SAFETY: the group is live, and no hook runs while the runner calls its observer.
        let group = unsafe { &mut *self.state.cast_mut() };
        let who = Who { group: group.pace.serial, item: item.index };
        let step = StepAhead {
            who,
            site: group.site(item.site).0,
            address: item.mask as usize,
            bits: item.operand,
            is_admitted: group.pace.is_admitted,
        };
        let is_shared = group.shared.holds(step.address);
        self.machine.scheduler(|scheduler| scheduler.holds(step, is_shared, &mut group.pace, state))
    }

    #[inline]
    fn exited(&mut self, item: &Item) {
        if let Some(group) = self.group {
            self.machine.exit(checker::Item { group, index: item.index });
        }
    }

    #[inline]
    fn arrived(&mut self, item: &Item) {
        if let Some(group) = self.group.filter(|_| self.trusts_arrivals) {
            self.machine.arrive(checker::Item { group, index: item.index }, Spaces::from_flags(item.operand));
        }
    }

    fn barrier(&mut self, items: &[Item]) {
        self.if_checked(|machine, state, group| {
            let Some(first) = items.iter().find(|item| item.wait == Wait::Barrier) else { return };
            // A core's work-items that have no SIMT thread only keep the others company.
            let threads =
                state.core.as_ref().map_or(items.len(), |core| core.simt_threads().min(items.len()));
            let items = &items[..threads];
            // Folding is quicker than stopping early, which seldom happens.
            if items
                .iter()
                .fold(false, |any, item| any | (item.wait != Wait::Barrier) | (item.site != first.site))
            {
                judge_uneven_barrier(machine, state, items, first.site);
            }
            let program = &state.launch.program;
            if program.has_named_barriers {
                named_barriers::meet_ordinary(machine, state, group, items);
            }
            let bare = program.has_bare_barriers.then(|| bare_site(machine, state, items)).flatten();
            let spaces = if let Some(site) = bare {
                bare_barriers::meet(machine, state, group, site, items)
            } else {
                let (scope, spaces) = (scope_numbered(first.mask as u32), Spaces::from_flags(first.operand));
                machine.detector.barrier(group, Barrier { site: state.site(first.site), scope, spaces });
                spaces
            };
            if program.copies.any() {
                copies::outlast_barrier(machine, state, group, spaces);
            }
        });
    }

    #[cold]
    fn left_out_of_mask(&mut self, item: &Item) {
        self.if_checked(|machine, state, _| {
            report_divergence(machine, state, Divergence::LeftOutOfMask, [item])
        });
    }

    #[cold]
    fn misused_matrix(&mut self, how: Divergence, lanes: &mut dyn Iterator<Item = &Item>) {
        self.if_checked(|machine, state, _| report_divergence(machine, state, how, lanes));
    }

    fn read_factors(&mut self, item: u32, site: u32, product: &mut WarpgroupProduct) {
        // SAFETY: the group is live, and no hook runs while the runner calls its observer.
        let group = unsafe { &mut *self.state.cast_mut() };
        let site = group.site(site + 1);
        self.machine.with(|machine| HookContext { machine, group, item, site }.read_factors(product));
    }

    fn wave_synced(&mut self, wave: u32, lanes: u64, item: &Item) {
        self.if_checked(|machine, state, group| {
            // The operand holds the spaces that the call leaves unordered.
            let (site, spaces) = (state.site(item.site), Spaces::from_flags(!item.operand));
            machine.detector.sync_wave(group, wave, lanes, Barrier { site, scope: Scope::Wave, spaces });
        });
    }

    fn met_at_cluster(&mut self, meeting: ClusterMeeting) {
        let Some(group) = self.group else { return };
        // SAFETY: the group is live, and no hook runs while the runner calls its observer.
        let state = unsafe { &mut *self.state.cast_mut() };
        self.machine.with(|machine| cluster::meet(machine, state, group, meeting));
    }

    fn all_pass_cluster_barrier(&mut self) {
        self.if_checked(|machine, _, group| machine.detector.expect_all_to_pass(group));
    }

    fn cluster_phase_completed(&mut self) {
        self.if_checked(|machine, _, group| machine.detector.complete_cluster_phase(group));
    }

    fn arrived_at_named(&mut self, arrival: NamedArrival, first: &NamedArrival) {
        self.if_checked(|machine, state, group| {
            named_barriers::arrive(machine, state, group, arrival, first)
        });
    }

    fn passed_named(&mut self, barrier: usize, waiters: &[NamedArrival]) {
        self.if_checked(|machine, state, group| {
            named_barriers::pass(machine, state, group, barrier, waiters)
        });
    }

    fn lanes_together(&mut self, wave: u32, lanes: u64) {
        self.if_checked(|machine, _, group| machine.detector.note_together(group, wave, lanes));
    }
}

/// A bare barrier at which one of the work-items waits.
fn bare_site(machine: &Machine, state: &GroupState, items: &[Item]) -> Option<SiteId> {
    let mut sites = items.iter().filter(|item| item.wait == Wait::Barrier).map(|item| state.site(item.site));
    sites.find(|&site| machine.sites[site].manner == Manner::Bare)
}

/// Whether work-items that wait at different barriers may meet all the same.
fn may_meet_apart(machine: &Machine, state: &GroupState, items: &[Item]) -> bool {
    let sites = |items: &[Item]| -> Vec<u32> {
        items.iter().filter(|item| item.wait == Wait::Barrier).map(|item| item.site).collect()
    };
    if bare_site(machine, state, items).is_some() {
        state.waves_are_staggered.set(true);
    }
    if state.waves_are_staggered.get() {
        let mut waves = items.chunks(state.launch.dispatch.wave_width as usize);
        return waves.all(|wave| sites(wave).windows(2).all(|pair| pair[0] == pair[1]));
    }
    sites(items).into_iter().all(|site| machine.sites[state.site(site)].manner == Manner::Unaligned)
}

/// Some of the work-items have exited, or wait at another barrier than `site`.
fn judge_uneven_barrier(machine: &mut Machine, state: &GroupState, items: &[Item], site: u32) {
    let waiting = items.iter().filter(|item| item.wait == Wait::Barrier);
    if waiting.clone().any(|item| item.site != site) && !may_meet_apart(machine, state, items) {
        report_divergence(machine, state, Divergence::DifferentBarriers, waiting);
    } else if !state.launch.dispatch.language().rules().may_exit_before_barrier
        && items.iter().any(|item| item.wait == Wait::Done)
    {
        report_divergence(machine, state, Divergence::ExitedBeforeBarrier, waiting);
    }
}

/// By site: the first work-item that waits there, and how many do.
pub fn tally<'a>(
    state: &GroupState,
    waiting: impl IntoIterator<Item = &'a Item>,
) -> BTreeMap<SiteId, (u32, u64)> {
    let mut places = BTreeMap::new();
    for item in waiting {
        places.entry(state.site(item.site)).or_insert((item.index, 0)).1 += 1;
    }
    places
}

#[cold]
pub fn report_divergence<'a>(
    machine: &mut Machine,
    state: &GroupState,
    how: Divergence,
    waiting: impl IntoIterator<Item = &'a Item>,
) {
    report_places(machine, state, how, tally(state, waiting));
}

/// `places` is a [`tally`].
pub fn report_places(
    machine: &mut Machine,
    state: &GroupState,
    how: Divergence,
    places: BTreeMap<SiteId, (u32, u64)>,
) {
    let dispatch = &state.launch.dispatch;
    let Some(&first) = places.keys().next() else { return };
    let verdict = (Kind::BarrierDivergence, Kind::BarrierDivergence.severity());
    // Work-items that a trap has ended are no further fault.
    if dispatch.has_failed() || !state.launch.is_checked || machine.recorder.count_repeat((first, verdict)) {
        return;
    }
    let describe =
        |(site, (item, count))| Waiting { site: state.describe(&machine.sites, site, item), count };
    let waiting = places.into_iter().map(describe).collect();
    let fault = Fault::Divergence { how, waiting, group_items: dispatch.group_items };
    machine.recorder.record(first, state.launch.observation(fault, None));
}
