//! The event interface.

use std::ops::Range;

use atomscope_atomics::{Order, Scope, Spaces};

use crate::access::Unchanged;
use crate::arena::Cell;
use crate::clock::{Joiner, Tick};
use crate::event::{
    Access, Atomic, Barrier, Command, CommandId, Effect, Fence, GroupId, Item, MAX_GROUP_ITEMS, RegionId,
    Site, SiteId,
};
use crate::finding::{Finding, Limit};
use crate::group::{Group, Sync, normal_scope};
use crate::history::Race;
use crate::knowledge::{Channel, Planes};
use crate::log::{Entry, Log, What, cell_key};
use crate::record::{Formed, Forms, Operation};
use crate::reporter::Reporter;
use crate::shadow::Shadow;
use crate::shortcut::Shape;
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
    pub(crate) groups: Vec<Group>,
    pub(crate) log: Log,
    pub(crate) reporter: Reporter,
    /// Empty between accesses; here for their allocations.
    pub(crate) races: Vec<Race>,
    pub(crate) spilled: Vec<(RegionId, u64)>,
    free_groups: Vec<GroupId>,
    joiner: Joiner,
}

impl Checker {
    pub fn new() -> Self {
        Self::default()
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
        let id = self.free_groups.pop().unwrap_or(GroupId(self.groups.len() as u32));
        let mut group = Group::new(
            index,
            tick,
            items,
            shared_bytes > 0,
            self.groups.get_mut(id.0 as usize),
            &self.timeline,
        );
        // A former group's records are stale, so its shadow serves as it is.
        if let Some(unfit) = group.shared.take_if(|region| self.shadow.region(*region).bytes != shared_bytes)
        {
            self.shadow.free(unfit);
        }
        group.shared.get_or_insert_with(|| self.shadow.create(shared_bytes, 0, true));
        match self.groups.get_mut(id.0 as usize) {
            Some(former) => *former = group,
            None => self.groups.push(group),
        }
        id
    }

    pub fn shared_region(&self, group: GroupId) -> RegionId {
        self.groups[group.0 as usize].shared.expect("the group has begun")
    }

    pub fn end_group(&mut self, id: GroupId) {
        let group = &mut self.groups[id.0 as usize];
        group.end(&mut self.timeline, &mut self.joiner);
        for (region, offset) in std::mem::take(&mut group.spilled) {
            if !self.shadow.region(region).shared {
                self.tidy(id.0 as usize, region, offset);
            }
        }
        self.free_groups.push(id);
    }

    /// A plain or volatile read, as its site says.
    #[inline]
    pub fn read(&mut self, item: Item, access: Access) {
        let formed = self.forms.form(access.site, Operation::Read);
        if formed.exempt {
            return;
        }
        if formed.class.observes() {
            return self.signal(item, access, FLAG, formed, &|_| false);
        }
        if !self.record_usual(item, access, formed, Shape::Read) && !self.record_inline(item, access, formed)
        {
            self.record(item, access, formed, &|_| false);
        }
    }

    /// A plain or volatile write. Call it before storing: on a conflict, `unchanged` is asked whether
    /// the write leaves these of its bytes (counted from its start) as they are.
    #[inline]
    pub fn write(&mut self, item: Item, access: Access, unchanged: impl Fn(Range<u64>) -> bool) {
        let fenced = self.groups[item.group.0 as usize].is_fenced(item.index);
        let formed = self.forms.form(access.site, Operation::Write { fenced });
        if formed.class.is_fenced() {
            return self.signal(item, access, Atomic { effect: Effect::Store, ..FLAG }, formed, &unchanged);
        }
        if !self.record_usual(item, access, formed, Shape::Store) && !self.record_inline(item, access, formed)
        {
            self.record(item, access, formed, &unchanged);
        }
    }

    #[inline]
    pub fn atomic(&mut self, item: Item, access: Access, atomic: Atomic) {
        let (effect, scope) = (atomic.effect, normal_scope(atomic.scope));
        let fenced = atomic.order.releases() || self.groups[item.group.0 as usize].is_fenced(item.index);
        let formed = self.forms.form(access.site, Operation::Atomic { effect, scope, fenced });
        self.signal(item, access, Atomic { scope, ..atomic }, formed, &|_| false);
    }

    /// An atomic, or a volatile access that plays the part of one.
    fn signal(&mut self, item: Item, access: Access, atomic: Atomic, formed: Formed, unchanged: Unchanged) {
        let (slot, lane, effect) = (item.group.0 as usize, item.index, atomic.effect);
        let shared = self.shadow.region(access.region).shared;
        // In OpenCL an atomic orders its own space, and both only if it is sequentially consistent.
        let spaces = match atomic.order {
            Order::SeqCst => Spaces::ALL,
            _ if shared => Spaces::SHARED,
            _ => Spaces::GLOBAL,
        };
        let sync =
            Sync { order: atomic.order, scope: atomic.scope, planes: self.groups[slot].planes(spaces) };
        let shape = if formed.class.is_store() { Shape::Store } else { Shape::Signal };
        // A cell with a release sequence is never inline.
        if !self.record_usual(item, access, formed, shape) && !self.record_inline(item, access, formed) {
            self.meet_sequence(item, access, effect, sync, shared);
            self.record(item, access, formed, unchanged);
        }
        if formed.class.is_fenced() {
            self.publish(item, access, sync, shared);
        }
        let group = &mut self.groups[slot];
        self.log.push(Entry {
            subject: cell_key(access.region.0, shared.then_some(group.index), access.offset),
            group: group.index,
            tick: group.tick(lane),
            site: access.site,
            lane: lane as u16,
            what: What::Signal { effect, used: formed.class.observes() },
            sync,
        });
        // The log must tell the accesses before a write from those after it.
        if effect != Effect::Load {
            group.advance(lane, &mut self.timeline);
        }
    }

    /// A read takes what the cell's release sequence holds; a store may end the sequence.
    #[inline(never)]
    fn meet_sequence(&mut self, item: Item, access: Access, effect: Effect, sync: Sync, shared: bool) {
        let group = &mut self.groups[item.group.0 as usize];
        let stale = if shared { group.first_tick } else { self.timeline.settled };
        self.shadow.split_at(access.region, access.offset);
        let cell = self.shadow.cell(access.region, access.offset);
        let Some(history) = cell.and_then(|(cell, spills)| spills.get(Cell::load(cell))) else { return };
        let Some(channel) = history.channel.as_ref().filter(|channel| channel.tick >= stale) else { return };
        if effect != Effect::Store {
            group.receive(item.index, sync, channel, &self.timeline, &mut self.joiner);
        } else if channel.publisher != Some(group.actor(item.index)) {
            history.channel = None;
        }
    }

    #[inline(never)]
    fn publish(&mut self, item: Item, access: Access, sync: Sync, shared: bool) {
        let (group, lane) = (&mut self.groups[item.group.0 as usize], item.index);
        let Some((cell, spills)) = self.shadow.cell(access.region, access.offset) else { return };
        let new_channel = || Box::new(Channel::new(group.tick(lane), group.actor(lane)));
        let channel = Cell::update(cell, |cell| spills.open(cell)).channel.get_or_insert_with(new_channel);
        group.publish(lane, sync, channel, &mut self.timeline, &mut self.joiner);
        if !shared {
            group.note_publication(&mut self.timeline);
        }
    }

    pub fn fence(&mut self, item: Item, fence: Fence) {
        let group = &mut self.groups[item.group.0 as usize];
        let sync =
            Sync { order: fence.order, scope: normal_scope(fence.scope), planes: group.planes(fence.spaces) };
        let (tick, lane) = (group.tick(item.index), item.index as u16);
        self.log.push(Entry {
            subject: 0,
            group: group.index,
            tick,
            site: fence.site,
            lane,
            what: What::Fence,
            sync,
        });
        group.fence(item.index, sync, &mut self.timeline, &mut self.joiner);
    }

    /// The item now waits at its group's barrier, which orders `spaces`. Call it at once: it saves time.
    #[inline]
    pub fn arrive(&mut self, item: Item, spaces: Spaces) {
        self.groups[item.group.0 as usize].arrive(item.index, spaces);
    }

    /// The item has finished. It counts as arrived at later barriers. Call it at once: it saves time.
    #[inline]
    pub fn exit(&mut self, item: Item) {
        self.groups[item.group.0 as usize].exit(item.index);
    }

    /// Every item of the group has arrived or exited.
    pub fn barrier(&mut self, id: GroupId, barrier: Barrier) {
        let group = &mut self.groups[id.0 as usize];
        let (scope, planes) = (normal_scope(barrier.scope), group.planes(barrier.spaces));
        let tick = group.barrier(scope, planes, &mut self.timeline, &mut self.joiner);
        let entry = meeting(group, What::Barrier, barrier, planes, tick);
        if barrier.spaces != Spaces::NONE {
            self.log.push(entry);
        }
    }

    /// The lanes in `mask` of the group's `wave`th wave meet and order their accesses. The mask may
    /// name lanes that have exited or do not exist.
    pub fn sync_wave(&mut self, id: GroupId, wave: u32, mask: u64, barrier: Barrier) {
        let group = &mut self.groups[id.0 as usize];
        let width = self.timeline.wave_width(group.index).min(u64::BITS);
        let first = wave * width;
        let count = group.items().saturating_sub(first).min(width);
        let mask = mask & u64::MAX.unbounded_shr(u64::BITS - count);
        if mask == 0 || barrier.spaces == Spaces::NONE {
            return;
        }
        let members = (0..count).filter(|bit| mask >> bit & 1 != 0).map(|bit| first + bit);
        let (scope, planes) = (normal_scope(barrier.scope), group.planes(barrier.spaces));
        let tick = group.sync_wave(members, scope, planes, &mut self.timeline, &mut self.joiner);
        self.log.push(Entry {
            subject: mask,
            lane: first as u16,
            ..meeting(group, What::WaveSync, barrier, planes, tick)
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

/// The log's entry for a barrier after which the items go on at `tick`.
fn meeting(group: &Group, what: What, barrier: Barrier, planes: Planes, tick: Tick) -> Entry {
    let sync = Sync { order: Order::AcqRel, scope: normal_scope(barrier.scope), planes };
    Entry { subject: 0, group: group.index, tick: tick - 1, site: barrier.site, lane: 0, what, sync }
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
