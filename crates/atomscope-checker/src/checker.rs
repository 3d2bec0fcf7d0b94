//! The event interface.

use std::ops::Range;

use atomscope_atomics::{Order, Scope, Spaces};

use crate::clock::Joiner;
use crate::event::{
    Access, Atomic, Barrier, Command, CommandId, Effect, Fence, GroupId, Item, MAX_GROUP_ITEMS, RegionId,
    Site, SiteId,
};
use crate::finding::{Finding, Limit};
use crate::group::Group;
use crate::history::Race;
use crate::knowledge::{Sync, normal_scope};
use crate::log::{Entry, Log, What};
use crate::record::{Forms, Operation};
use crate::reporter::Reporter;
use crate::residents::Residents;
use crate::shadow::Shadow;
use crate::timeline::Timeline;

/// A volatile flag synchronises as PTX has it.
const FLAG: Atomic = Atomic { effect: Effect::Load, order: Order::Relaxed, scope: Scope::System };

/// Takes the events of one run, in the order in which they happened.
///
/// It is not `Send`: make it on the engine's thread. Its methods may panic on an id that it did not
/// give out, or that names an ended group or a freed region.
#[derive(Default)]
pub struct Checker {
    pub(crate) timeline: Timeline,
    pub(crate) forms: Forms,
    pub(crate) shadow: Shadow,
    pub(crate) groups: Residents,
    pub(crate) log: Log,
    pub(crate) reporter: Reporter,
    /// Empty between accesses; here for their allocations.
    pub(crate) races: Vec<Race>,
    pub(crate) spilled: Vec<(RegionId, u64)>,
    pub(crate) joiner: Joiner,
    pub(crate) fast_path_is_off: bool,
}

impl Checker {
    pub fn new() -> Self {
        Self::default()
    }

    /// A slow twin for tests: every access takes the full check.
    pub fn without_fast_path() -> Self {
        Self { fast_path_is_off: true, ..Self::default() }
    }

    /// Ids are consecutive, so a program's sites can be registered in a row and found by adding.
    pub fn add_site(&mut self, site: Site) -> SiteId {
        self.forms.add_site(site)
    }

    /// Global memory. `tag` is the engine's own, and comes back in findings.
    pub fn create_region(&mut self, bytes: u64, tag: u64) -> RegionId {
        self.shadow.create(bytes, tag, false)
    }

    pub fn free_region(&mut self, region: RegionId) {
        self.shadow.free(region);
    }

    /// The host enqueues a command. It follows `after` (its stream's previous command, the events it
    /// waits for, the default stream's rules) and all that the host has waited for so far. So call
    /// this and `host_waited` in the order in which the host did them, however late the command runs.
    pub fn submit(&mut self, after: &[CommandId]) -> CommandId {
        self.timeline.submit(after)
    }

    /// Every submitted command begins and ends, markers too, once those that it follows have ended.
    pub fn begin_command(&mut self, id: CommandId, command: Command) {
        if let Some(index) = self.timeline.index_of(id) {
            self.timeline.begin_command(index, command, &mut self.joiner);
        }
    }

    /// Its groups must have ended.
    pub fn end_command(&mut self, id: CommandId) {
        if let Some(index) = self.timeline.index_of(id) {
            self.timeline.end_command(index);
        }
    }

    /// The host has seen that an ended command is complete (a synchronise, a blocking copy, a query).
    pub fn host_waited(&mut self, id: CommandId) {
        let Some(index) = self.timeline.index_of(id) else { return };
        if self.timeline.host_waited(index, &mut self.joiner) {
            self.reporter.limits.extend(self.timeline.exhausted.then_some(Limit::Capacity));
            self.log.clear();
            if self.timeline.settle() {
                self.shadow.clear();
            }
        }
    }

    /// A copy or fill is one group with one item and no shared memory; its whole ranges are cheap.
    ///
    /// # Panics
    /// If the command is not running, or the group has more than [`MAX_GROUP_ITEMS`] items.
    pub fn begin_group(
        &mut self,
        command: CommandId,
        id: [u32; 3],
        items: u32,
        shared_bytes: u64,
    ) -> GroupId {
        assert!(items <= MAX_GROUP_ITEMS, "a group of {items} items");
        let command = self.timeline.index_of(command).expect("the command is running");
        let (index, tick) = self.timeline.begin_group(command, id, self.log.end());
        let id = self.groups.allocate();
        let group = self.groups.select(id);
        group.begin(index, tick, items, shared_bytes > 0, &self.timeline);
        // A former group's records are stale, so its shadow serves as it is.
        if let Some(unfit) = group.shared.take_if(|region| self.shadow.region(*region).bytes != shared_bytes)
        {
            self.shadow.free(unfit);
        }
        group.shared.get_or_insert_with(|| self.shadow.create(shared_bytes, 0, true));
        id
    }

    pub fn shared_region(&self, group: GroupId) -> RegionId {
        self.groups.get(group).shared.expect("the group has begun")
    }

    pub fn end_group(&mut self, id: GroupId) {
        let group = self.groups.select(id);
        group.end(&mut self.timeline, &mut self.joiner);
        for (region, offset) in std::mem::take(&mut group.spilled) {
            if !self.shadow.region(region).shared {
                self.tidy(region, offset);
            }
        }
        self.groups.release(id);
    }

    /// A plain or volatile read, as its site says.
    pub fn read(&mut self, item: Item, access: Access) {
        self.groups.select(item.group);
        let formed = self.forms.form(access.site, Operation::Read);
        if formed.exempt || self.glimpse(item, access, Self::try_read) {
            return;
        }
        if formed.class.observes() {
            self.signal(item.index, access, FLAG, formed, &|_| false);
        } else if !self.record_inline(item.index, access, formed) {
            self.record(item.index, access, formed, &|_| false);
        }
    }

    /// A plain or volatile write. Call it before storing: on a conflict, `unchanged` is asked whether
    /// the write leaves these of its bytes (counted from its start) as they are.
    pub fn write(&mut self, item: Item, access: Access, unchanged: impl Fn(Range<u64>) -> bool) {
        let fenced = self.groups.select(item.group).is_fenced(item.index);
        let formed = self.forms.form(access.site, Operation::Write { fenced });
        if formed.class.is_fenced() {
            self.signal(item.index, access, Atomic { effect: Effect::Store, ..FLAG }, formed, &unchanged);
        } else if !self.glimpse(item, access, Self::try_write)
            && !self.record_inline(item.index, access, formed)
        {
            self.record(item.index, access, formed, &unchanged);
        }
    }

    pub fn atomic(&mut self, item: Item, access: Access, atomic: Atomic) {
        let atomic = Atomic { scope: normal_scope(atomic.scope), ..atomic };
        let fenced = self.groups.select(item.group).is_fenced(item.index) || atomic.order.releases();
        let formed = self
            .forms
            .form(access.site, Operation::Atomic { effect: atomic.effect, scope: atomic.scope, fenced });
        if !self.glimpse(item, access, |checker, glimpse| checker.try_atomic(glimpse, atomic)) {
            self.signal(item.index, access, atomic, formed, &|_| false);
        }
    }

    pub fn fence(&mut self, item: Item, fence: Fence) {
        let group = self.groups.select(item.group);
        let sync =
            Sync { order: fence.order, scope: normal_scope(fence.scope), planes: group.planes(fence.spaces) };
        let (tick, lane) = (group.tick(item.index), item.index as u16);
        self.log.push(Entry { subject: 0, tick, site: fence.site, lane, what: What::Fence, sync });
        group.fence(item.index, sync, &mut self.timeline, &mut self.joiner);
    }

    /// The item now waits at its group's barrier, which orders `spaces`. Call it at once: it saves time.
    #[inline]
    pub fn arrive(&mut self, item: Item, spaces: Spaces) {
        self.groups.select(item.group).arrive(item.index, spaces);
    }

    /// The item has finished. It counts as arrived at later barriers. Call it at once: it saves time.
    #[inline]
    pub fn exit(&mut self, item: Item) {
        self.groups.select(item.group).exit(item.index);
    }

    /// Every item of the group has arrived or exited.
    pub fn barrier(&mut self, id: GroupId, barrier: Barrier) {
        let group = self.groups.select(id);
        let sync = meeting(group, barrier);
        let tick = group.barrier(sync, &mut self.timeline, &mut self.joiner);
        if barrier.spaces != Spaces::NONE {
            self.log.push(Entry { subject: 0, tick, site: barrier.site, lane: 0, what: What::Barrier, sync });
        }
    }

    /// The lanes in `mask` of the group's `wave`th wave meet and order their accesses. The mask may
    /// name lanes that have exited or do not exist.
    pub fn sync_wave(&mut self, id: GroupId, wave: u32, mask: u64, barrier: Barrier) {
        let group = self.groups.select(id);
        let width = self.timeline.wave_width(group.index).min(u64::BITS);
        let first = wave * width;
        let count = group.items().saturating_sub(first).min(width);
        let mask = mask & u64::MAX.unbounded_shr(u64::BITS - count);
        if mask == 0 || barrier.spaces == Spaces::NONE {
            return;
        }
        let members = (0..count).filter(|bit| mask >> bit & 1 != 0).map(|bit| first + bit);
        let sync = meeting(group, barrier);
        let tick = group.sync_wave(members, sync, &mut self.timeline, &mut self.joiner);
        self.log.push(Entry {
            subject: mask,
            tick,
            site: barrier.site,
            lane: first as u16,
            what: What::WaveSync,
            sync,
        });
    }

    /// Whether there is a finding to take whose news is more than a higher count. Cheap.
    pub fn has_news(&self) -> bool {
        self.reporter.findings.has_news()
    }

    /// The findings that are new or have changed since the last call, already folded.
    pub fn take_findings(&mut self) -> Vec<Finding> {
        self.reporter.findings.take()
    }

    /// The bounds reached so far, for the closing summary.
    pub fn limits(&self) -> Vec<Limit> {
        let mut limits = self.reporter.limits.clone();
        limits.extend((self.timeline.exhausted || self.forms.exhausted).then_some(Limit::Capacity));
        limits.into_iter().collect()
    }
}

fn meeting(group: &Group, barrier: Barrier) -> Sync {
    Sync { order: Order::AcqRel, scope: normal_scope(barrier.scope), planes: group.planes(barrier.spaces) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two groups write one word, after the first has passed so many barriers.
    fn race_after_barriers(checker: &mut Checker, barriers: u32) {
        let (site, region) = (checker.add_site(Site::default()), checker.create_region(4, 0));
        let command = checker.submit(&[]);
        checker.begin_command(command, Command::default());
        for id in 0..2 {
            let group = checker.begin_group(command, [id, 0, 0], 1, 0);
            for _ in 0..barriers {
                checker.barrier(group, Barrier { site, scope: Scope::Group, spaces: Spaces::ALL });
            }
            checker.write(Item { group, index: 0 }, Access { site, region, offset: 0, bytes: 4 }, |_| false);
            checker.end_group(group);
        }
        checker.end_command(command);
        checker.host_waited(command);
    }

    #[test]
    fn the_end_of_time_is_reported_and_checking_resumes_after_it() {
        let mut checker = Checker::new();
        checker.timeline.skip_to_blocks_left(3);
        race_after_barriers(&mut checker, 100);
        assert_eq!((checker.take_findings().len(), checker.limits()), (0, vec![Limit::Capacity]));
        race_after_barriers(&mut checker, 100);
        assert_eq!(checker.take_findings().len(), 1);
    }
}
