//! The event interface: a method for each thing that a command can do. [`crate::host`] has the host's.

use std::collections::BTreeMap;
use std::ops::Range;

use atomscope_atomics::{Order, Scope, Spaces};

use crate::check::Sums;
use crate::data_cache::DataCaches;
use crate::diagnosis::log::{Entry, Log, What};
use crate::diagnosis::stale::StaleReads;
use crate::diagnosis::{Diagnoses, SiteFlow};
use crate::event::{
    Access, Atomic, Barrier, Command, CommandId, Effect, Fence, GroupId, GroupShape, Item,
    MAX_ACTORS_PER_GROUP, RegionId, Site, SiteId,
};
use crate::host::Host;
use crate::order::clock::Joiner;
use crate::order::group::Group;
use crate::order::residents::Residents;
use crate::order::thread_clocks::Sync;
use crate::order::timeline::{CommandIndex, Timeline};
use crate::race::{Limit, Race, Sighting};
use crate::shadow::Shadow;
use crate::shadow::access_kind::{AccessKinds, Operation};
use crate::shadow::history::Clash;

/// A volatile flag synchronises as a relaxed atomic at system scope does.
const FLAG: Atomic = Atomic { effect: Effect::Load, order: Order::Relaxed, scope: Scope::System };

/// Takes the events of one run, in the order in which they happened.
///
/// It is not `Send`: make it on the engine's thread. Its methods may panic on an id that it did not
/// give out, or that names an ended group or a freed region.
pub struct Detector {
    pub(crate) timeline: Timeline,
    pub(crate) host: Host,
    pub(crate) kinds: AccessKinds,
    pub(crate) shadow: Shadow,
    pub(crate) groups: Residents,
    pub(crate) log: Log,
    pub(crate) diagnoses: Diagnoses,
    pub(crate) stale_reads: StaleReads,
    pub(crate) data_caches: DataCaches,
    pub(crate) sums: Sums,
    /// Empty between accesses; here for their allocations.
    pub(crate) clashes: Vec<Clash>,
    pub(crate) spilled: Vec<(RegionId, u64)>,
    pub(crate) joiner: Joiner,
    pub(crate) has_fast_path: bool,
    pub(crate) phases_begun: u64,
    /// Numbers the release sequences.
    pub(crate) publications: u64,
}

impl Default for Detector {
    fn default() -> Self {
        Self::new()
    }
}

impl Detector {
    pub fn new() -> Self {
        Self {
            timeline: Timeline::default(),
            host: Host::default(),
            kinds: AccessKinds::default(),
            shadow: Shadow::default(),
            groups: Residents::default(),
            log: Log::default(),
            diagnoses: Diagnoses::default(),
            stale_reads: StaleReads::default(),
            data_caches: DataCaches::default(),
            sums: Sums::default(),
            clashes: Vec::new(),
            spilled: Vec::new(),
            joiner: Joiner::default(),
            has_fast_path: true,
            phases_begun: 0,
            publications: 0,
        }
    }

    /// One that gives every access the full check, for tests to compare with.
    pub fn without_fast_path() -> Self {
        Self { has_fast_path: false, ..Self::new() }
    }

    /// Ids are consecutive, so a program's sites can be registered in a row and found by adding.
    pub fn add_site(&mut self, site: Site) -> SiteId {
        self.kinds.add_site(site)
    }

    /// Registers the sites that another detector has beyond this one's, so that their ids agree.
    pub fn copy_sites_from(&mut self, other: &Self) {
        for id in self.kinds.site_count()..other.kinds.site_count() {
            let site = self.add_site(*other.kinds.site(SiteId(id)));
            other.diagnoses.flows.get(site).into_iter().for_each(|flow| self.set_flow(site, flow));
        }
    }

    /// Says more of a site, which makes the repairs of its races more exact. It changes no verdict.
    pub fn set_flow(&mut self, site: SiteId, flow: SiteFlow) {
        self.diagnoses.flows.set(site, flow);
    }

    /// Global memory. `tag` is the engine's own, and comes back in races.
    pub fn create_region(&mut self, bytes: u64, tag: u64) -> RegionId {
        self.shadow.create(bytes, tag, false)
    }

    /// Says whether the region's accesses from now on are to coarse-grained memory. There, a write happens before
    /// another device's or the host's access only by way of the end of its command, or if it is the host's, the
    /// start of that access's command. The engine must narrow its atomics' scopes itself.
    #[inline]
    pub fn set_coarse(&mut self, region: RegionId, is_coarse: bool) {
        self.shadow.regions[region.0 as usize].is_coarse = is_coarse;
    }

    pub fn free_region(&mut self, region: RegionId) {
        self.shadow.free(region);
        self.data_caches.forget(region);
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
            self.end_command_at(index);
        }
    }

    pub(crate) fn end_command_at(&mut self, index: CommandIndex) {
        self.timeline.end_command(index);
        self.diagnoses.review(index, &self.timeline, &self.log);
    }

    /// # Panics
    /// If the command is not running, or the group has more than [`MAX_ACTORS_PER_GROUP`] actors.
    pub fn begin_group(&mut self, command: CommandId, shape: GroupShape) -> GroupId {
        assert!(shape.items + shape.async_actors <= MAX_ACTORS_PER_GROUP, "too large: {shape:?}");
        let command = self.timeline.index_of(command).expect("the command is running");
        self.begin_group_at(command, shape)
    }

    pub(crate) fn begin_group_at(&mut self, command: CommandIndex, shape: GroupShape) -> GroupId {
        let (index, tick) = self.timeline.begin_group(command, shape.position, self.log.end());
        let id = self.groups.allocate();
        let group = self.groups.select(id);
        group.begin(index, tick, shape, &self.timeline);
        // A former group's records are retired for this one, so its shadow serves as it is.
        let has_other_size = |region: &mut RegionId| self.shadow.region(*region).bytes != shape.shared_bytes;
        if let Some(unfit) = group.shared.take_if(has_other_size) {
            self.shadow.free(unfit);
        }
        let shared = group.shared.get_or_insert_with(|| self.shadow.create(shape.shared_bytes, 0, true));
        self.shadow.regions[shared.0 as usize].owner = Some(index);
        id
    }

    pub fn shared_region(&self, group: GroupId) -> RegionId {
        self.groups.get(group).shared.expect("the group has begun")
    }

    pub fn end_group(&mut self, id: GroupId) {
        if self.data_caches.is_in_use() {
            self.drop_cache(id);
        }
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
        let kind = self.kinds.get(access.site, Operation::Read);
        if kind.exempt || self.try_fast_path(item, access, Self::try_read) {
            return;
        }
        if kind.class.observes() {
            self.check_atomic(item.index, access, FLAG, kind, &|_| false);
        } else if !self.try_inline(item.index, access, kind) {
            self.check_in_full(item.index, access, kind, &|_| false);
        }
    }

    /// A plain or volatile write. Call it before storing: on a conflict, `unchanged` is asked whether
    /// the write leaves these of its bytes (counted from its start) as they are.
    pub fn write(&mut self, item: Item, access: Access, unchanged: impl Fn(Range<u64>) -> bool) {
        let fenced = self.groups.select(item.group).is_fenced(item.index);
        let kind = self.kinds.get(access.site, Operation::Write { fenced });
        if kind.class.is_fenced() {
            self.check_atomic(item.index, access, Atomic { effect: Effect::Store, ..FLAG }, kind, &unchanged);
        } else if !self.try_fast_path(item, access, Self::try_write)
            && !self.try_inline(item.index, access, kind)
        {
            self.check_in_full(item.index, access, kind, &unchanged);
        }
    }

    pub fn atomic(&mut self, item: Item, access: Access, atomic: Atomic) {
        let fenced = self.groups.select(item.group).is_fenced(item.index) || atomic.order.releases();
        let kind = self
            .kinds
            .get(access.site, Operation::Atomic { effect: atomic.effect, scope: atomic.scope, fenced });
        if !self.try_fast_path(item, access, |detector, access| detector.try_atomic(access, atomic)) {
            if atomic.effect == Effect::Update && self.sums.summing(access.site).is_some() {
                self.note_sum(item.index, access, kind, atomic.order);
            }
            self.check_atomic(item.index, access, atomic, kind, &|_| false);
        }
    }

    pub fn fence(&mut self, item: Item, fence: Fence) {
        let group = self.groups.select(item.group);
        let sync = Sync { order: fence.order, scope: fence.scope, domains: group.domains(fence.spaces) };
        let tick = group.tick(item.index);
        self.log.push(Entry {
            subject: 0,
            tick,
            site: fence.site,
            item: item.index as u16,
            what: What::Fence,
            sync,
        });
        group.fence(item.index, sync, &mut self.timeline, &mut self.joiner);
    }

    /// The item now waits at its group's barrier, which orders `spaces`. Call it at once: it lets the
    /// detector forget the others' accesses sooner.
    #[inline]
    pub fn arrive(&mut self, item: Item, spaces: Spaces) {
        self.groups.select(item.group).arrive(item.index, spaces);
    }

    /// The item has finished. It counts as arrived at later barriers. Call it at once, as for `arrive`.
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
            self.log.push(Entry { subject: 0, tick, site: barrier.site, item: 0, what: What::Barrier, sync });
        }
    }

    /// The same for a barrier that only waits. Beyond the spaces that it is said to order, it passes on just what
    /// each item has released. That takes an acquire fence afterwards, except in the spaces that it `acquires`.
    ///
    /// The launch's `narrowest_scope` must be no wider than a group, and its items must not `arrive` with any space.
    pub fn bare_barrier(&mut self, id: GroupId, barrier: Barrier, acquires: Spaces) {
        let group = self.groups.select(id);
        let sync = meeting(group, Barrier { spaces: acquires, ..barrier });
        let tick = group.relay(sync.domains, &self.timeline, &mut self.joiner);
        self.log.push(Entry { subject: 0, tick, site: barrier.site, item: 0, what: What::Relay, sync });
        self.barrier(id, barrier);
    }

    /// The lanes in `mask` of the group's `wave`th wave meet and order their accesses. The mask may
    /// name lanes that have exited or do not exist.
    pub fn sync_wave(&mut self, id: GroupId, wave: u32, mask: u64, barrier: Barrier) {
        let group = self.groups.select(id);
        let width = self.timeline.wave_width(group.index).min(u64::BITS);
        let first = wave * width;
        let count = group.first_async_actor.saturating_sub(first).min(width);
        let mask = mask & u64::MAX.unbounded_shr(u64::BITS - count);
        if mask == 0 || barrier.spaces == Spaces::NONE {
            return;
        }
        let members = (0..count).filter(|lane| mask >> lane & 1 != 0).map(|lane| first + lane);
        let sync = meeting(group, barrier);
        let tick = group.sync_wave(members, sync, &mut self.timeline, &mut self.joiner);
        self.log.push(Entry {
            subject: mask,
            tick,
            site: barrier.site,
            item: first as u16,
            what: What::WaveSync,
            sync,
        });
    }

    /// The lanes in `mask` of the group's `wave`th wave are at one instruction. That orders their earlier accesses
    /// before their later ones, if both sites are `in_lockstep` and are not both atomics. The mask names only lanes
    /// that exist, and that have neither exited nor arrived at a barrier.
    pub fn note_together(&mut self, id: GroupId, wave: u32, mask: u64) {
        self.groups.select(id).note_together(wave, mask, &mut self.timeline);
    }

    /// Whether [`Self::take_races`] would give any. Cheap.
    #[inline]
    pub fn has_new_races(&self) -> bool {
        !self.diagnoses.new_races.is_empty()
    }

    /// The races found since the last call.
    pub fn take_races(&mut self) -> Vec<Race> {
        std::mem::take(&mut self.diagnoses.new_races)
    }

    /// How often races have been met since the last call, their first times included.
    pub fn take_sightings(&mut self) -> Vec<Sighting> {
        self.diagnoses.take_sightings()
    }

    /// The same for [excused](crate::Excuse) races, by the numbers of their pairs.
    pub fn take_excused(&mut self) -> BTreeMap<usize, u64> {
        std::mem::take(&mut self.diagnoses.excused)
    }

    /// Gives the shadow's memory back. The host must have waited for every command.
    pub fn release_shadow(&mut self) {
        self.shadow.clear();
    }

    /// The bounds reached so far, for the closing summary.
    pub fn limits(&self) -> Vec<Limit> {
        let mut limits = self.diagnoses.limits.clone();
        limits.extend((self.timeline.exhausted || self.kinds.exhausted).then_some(Limit::Capacity));
        limits.into_iter().collect()
    }
}

fn meeting(group: &Group, barrier: Barrier) -> Sync {
    Sync { order: Order::AcqRel, scope: barrier.scope, domains: group.domains(barrier.spaces) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two groups write one word, after the first has passed so many barriers.
    fn race_after_barriers(detector: &mut Detector, barriers: u32) {
        let (site, region) = (detector.add_site(Site::default()), detector.create_region(4, 0));
        let command = detector.submit(&[]);
        detector.begin_command(command, Command::default());
        for id in 0..2 {
            let group =
                detector.begin_group(command, GroupShape { position: [id, 0, 0], ..GroupShape::ONE_ACTOR });
            for _ in 0..barriers {
                detector.barrier(group, Barrier { site, scope: Scope::Group, spaces: Spaces::ALL });
            }
            detector.write(Item { group, index: 0 }, Access { site, region, offset: 0, bytes: 4 }, |_| false);
            detector.end_group(group);
        }
        detector.end_command(command);
        detector.host_waited(command);
    }

    #[test]
    fn the_end_of_time_is_reported_and_checking_resumes_after_it() {
        let mut detector = Detector::new();
        detector.timeline.skip_to_blocks_left(3);
        race_after_barriers(&mut detector, 100);
        assert_eq!((detector.take_races().len(), detector.limits()), (0, vec![Limit::Capacity]));
        race_after_barriers(&mut detector, 100);
        assert_eq!(detector.take_races().len(), 1);
    }
}
