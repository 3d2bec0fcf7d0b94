//! Tells the checker of a group's barriers, and finds those that diverge.

use std::collections::BTreeMap;

use atomscope_atomics::{Scope, Spaces};
use atomscope_checker::{self as checker, Barrier, GroupId, SiteId};
use atomscope_image::Language;
use atomscope_image::abi::{Item, Wait};

use super::access::scope;
use super::machine::{Live, Machine};
use crate::group::Observer;
use crate::report::{Finding, Kind, Severity};

/// Pointers, because the hooks borrow the same state between its calls.
pub struct Watcher {
    live: *const Live,
    machine: *mut Machine,
    group: Option<GroupId>,
}

impl Watcher {
    /// # Safety
    /// The group stays live for as long as the watcher is used.
    pub unsafe fn new(live: *const Live) -> Self {
        // SAFETY: the caller vouches for it.
        let Live { machine, ids, .. } = unsafe { &*live };
        Self { live, machine: *machine, group: ids.map(|(group, _)| group) }
    }

    /// `None` in a kernel that the user left out.
    #[inline]
    fn parts(&mut self) -> Option<(&mut Machine, &Live, GroupId)> {
        // SAFETY: the group is live, and no hook runs while the runner calls its observer.
        let (live, machine) = unsafe { (&*self.live, &mut *self.machine) };
        Some((machine, live, self.group?))
    }

    /// Reports a group whose masked wave calls can never fill.
    pub fn deadlocked<'a>(&mut self, waiting: impl Iterator<Item = &'a Item>) {
        if let Some((machine, live, _)) = self.parts() {
            let (message, help) = if live.plan.dispatch.language() == Language::OpenCl {
                (
                    "only a part of a sub-group reaches a collective function",
                    "make every work-item reach the call",
                )
            } else {
                (
                    "a wave call's mask names lanes that wait somewhere else",
                    "give the call the mask of the lanes that reach it, or make all of them reach it",
                )
            };
            report_divergence(machine, live, waiting, message, help);
        }
    }
}

impl Observer for Watcher {
    #[inline]
    fn exited(&mut self, item: &Item) {
        if let Some((machine, _, group)) = self.parts() {
            machine.checker.exit(checker::Item { group, index: item.index });
        }
    }

    #[inline]
    fn arrived(&mut self, item: &Item) {
        if let Some((machine, _, group)) = self.parts() {
            machine
                .checker
                .arrive(checker::Item { group, index: item.index }, Spaces::from_flags(item.operand));
        }
    }

    fn barrier(&mut self, items: &[Item]) {
        let Some((machine, live, group)) = self.parts() else { return };
        let Some(first) = items.iter().find(|item| item.wait == Wait::Barrier) else { return };
        // A core's work-items that have no SIMT thread only keep the others company.
        let threads = live.core.as_ref().map_or(items.len(), |core| core.simt_threads().min(items.len()));
        let items = &items[..threads];
        // Folding is quicker than stopping early, which seldom happens.
        if items
            .iter()
            .fold(false, |any, item| any | (item.wait != Wait::Barrier) | (item.site != first.site))
        {
            judge_uneven_barrier(machine, live, items, first.site);
        }
        let site = SiteId(live.site_base + first.site);
        let barrier =
            Barrier { site, scope: scope(first.mask as u32), spaces: Spaces::from_flags(first.operand) };
        machine.epoch += 1;
        machine.checker.barrier(group, barrier);
    }

    #[cold]
    fn left_out_of_mask(&mut self, item: &Item) {
        if let Some((machine, live, _)) = self.parts() {
            let message = "a lane makes a wave call whose mask leaves it out";
            let help = "name every lane that makes the call in its mask, or keep the others from making it";
            report_divergence(machine, live, [item].into_iter(), message, help);
        }
    }

    fn wave_synced(&mut self, wave: u32, lanes: u64, item: &Item) {
        if let Some((machine, live, group)) = self.parts() {
            // The operand holds the spaces that the call leaves unordered.
            let (site, spaces) = (SiteId(live.site_base + item.site), Spaces::from_flags(!item.operand));
            machine.epoch += 1;
            machine.checker.sync_wave(group, wave, lanes, Barrier { site, scope: Scope::Wave, spaces });
        }
    }
}

/// Some of the work-items have exited, or wait at another barrier than `site`.
fn judge_uneven_barrier(machine: &mut Machine, live: &Live, items: &[Item], site: u32) {
    let waiting = items.iter().filter(|item| item.wait == Wait::Barrier);
    if waiting.clone().any(|item| item.site != site) {
        let message = "work-items of one group wait at different barriers";
        let help = "move the barrier out of the branch, so that the whole group reaches the same one";
        report_divergence(machine, live, waiting, message, help);
    } else if !live.plan.dispatch.language().rules().may_exit_before_barrier
        && items.iter().any(|item| item.wait == Wait::Done)
    {
        let message = "some work-items of a group finish without reaching a barrier that others wait at";
        let help = "make every work-item reach the barrier: guard the work, not the barrier";
        report_divergence(machine, live, waiting, message, help);
    }
}

/// By site: the first work-item that waits there, and how many do.
pub fn tally<'a>(live: &Live, waiting: impl Iterator<Item = &'a Item>) -> BTreeMap<SiteId, (u32, u64)> {
    let mut places = BTreeMap::new();
    for item in waiting {
        places.entry(SiteId(live.site_base + item.site)).or_insert((item.index, 0)).1 += 1;
    }
    places
}

#[cold]
fn report_divergence<'a>(
    machine: &mut Machine,
    live: &Live,
    waiting: impl Iterator<Item = &'a Item>,
    message: &str,
    help: &str,
) {
    let (places, plan) = (tally(live, waiting), &live.plan);
    let Some(&first) = places.keys().next() else { return };
    let cause = (Kind::BarrierDivergence, Severity::Error, first);
    // Work-items that a trap has ended are no further fault.
    if plan.dispatch.has_failed() || machine.findings.repeats(cause) {
        return;
    }
    let site = |(site, (item, count))| {
        let label = format!("{count} of {} work-items wait here, first", plan.dispatch.group_items);
        machine.sites.for_report(site, label, Some(plan.work_item(live.position, item)))
    };
    let sites = places.into_iter().map(site).collect();
    machine.findings.add(
        cause,
        Finding { sites, ..Finding::new(Kind::BarrierDivergence, plan.dispatch.name(), message, help) },
    );
}
