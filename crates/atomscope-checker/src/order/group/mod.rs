//! A live group: its items' ticks and clocks.
//!
//! An item has no clocks of its own until it synchronises with something other than its group's
//! barrier, so in most kernels a barrier only raises [`Group::barrier_ordered_before`].

mod async_actors;
mod barriers;
mod cluster;
mod deferred_fences;
mod dependence;
mod fences;
mod lockstep;

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use atomscope_atomics::{Scope, Spaces};

use super::clock::{Clock, Joiner};
use super::domain::{Domain, Domains, PerDomain};
use super::outlet::Outlet;
use super::thread_clocks::{Level, Reach, ThreadClocks};
use super::tick::Tick;
use super::timeline::{Actor, CommandIndex, GroupIndex, Timeline};
use crate::event::{GroupShape, RegionId, SpaceOrder};

#[derive(Clone, Default)]
struct ItemState {
    /// Counts only if it is past the group's `phase`.
    tick: Tick,
    /// Its accesses from this tick on have been neither released nor shown to its wave.
    released_before: Tick,
    /// Its accesses from this tick on may lie before a release fence, and that fence be published in the group's
    /// outlet, but no other actor can know them in any other way.
    shown_before: Tick,
    /// Its latest release fence lies after its accesses before this tick, and reaches so far.
    fenced_before: Tick,
    fence_reach: Reach,
    /// Among the group's publications in its outlet, the item's first, and its first since that fence.
    first_publication: Option<u32>,
    fence_publication: Option<u32>,
    /// That fence is not in `clocks` yet: see [`deferred_fences`].
    is_fence_deferred: bool,
    /// It does nothing more up to this phase, and then meets a barrier that orders `stopped_for`.
    stopped_until: Tick,
    stopped_for: Domains,
    /// A release fence of its own lies behind it.
    fenced: bool,
    has_awaited_primaries: bool,
    /// Items that have met share these until one learns more.
    clocks: Option<Rc<PerDomain<ThreadClocks>>>,
}

impl ItemState {
    /// Another actor may come to know its accesses before this tick.
    fn show_before(&mut self, tick: Tick) {
        (self.released_before, self.shown_before) = (tick, tick);
    }

    /// The same for those that its fences have released.
    fn show_released(&mut self) {
        self.shown_before = self.released_before;
    }

    fn clocks_mut(&mut self) -> &mut PerDomain<ThreadClocks> {
        Rc::make_mut(self.clocks.get_or_insert_default())
    }
}

/// What a host thread's fences and relaxed reads have left for its later atomics and fences.
#[derive(Default)]
pub struct Carried(Option<Rc<PerDomain<ThreadClocks>>>);

pub struct Group {
    pub index: GroupIndex,
    pub command: CommandIndex,
    /// A copy of its command's, which every access needs.
    pub stream_ordered_before: Tick,
    pub first_tick: Tick,
    /// How many of its ticks follow `first_tick` with no other group's between.
    unbroken_ticks: u32,
    /// Ticks that belong to earlier groups of the same command. The range is empty where that is not plain
    /// to see; it only saves looking a tick up in the timeline.
    pub siblings: Range<Tick>,
    /// The same, if all those groups have ended without releasing anything.
    pub unreleased_siblings: Range<Tick>,
    barrier_ordered_before: PerDomain<Tick>,
    shared_domain: Domain,
    pub space_order: SpaceOrder,
    pub shared: Option<RegionId>,
    /// The launch's narrowest scope, but at most `Device`.
    pub narrowest: Scope,
    /// Cells that this group has moved out of line, as region and offset.
    pub spilled: Vec<(RegionId, u64)>,
    /// The items from here on are asynchronous actors.
    pub first_async_actor: u32,
    /// The same if those are pipes, and otherwise `u32::MAX`.
    pub first_pipe: u32,
    items: Vec<ItemState>,
    /// The tick at which the last barrier ended.
    phase: Tick,
    /// The highest tick of any item.
    latest: Tick,
    /// What barriers have made known to all of its items.
    common: PerDomain<ThreadClocks>,
    /// Whether any item has, or since the last barrier has had, clocks of its own.
    items_have_clocks: bool,
    /// A release fence lies behind a barrier that all have passed.
    fenced: bool,
    /// As far as any release fence of its items has reached.
    fence_reach: Reach,
    /// Whether any item may have a deferred fence.
    has_deferred_fences: bool,
    outlet: Outlet,
    /// How many publications have gone there, up to a limit beyond which it counts as several.
    publications: u32,
    /// By [`Spaces::flags`].
    domains_of_flags: [Domains; 4],
    syncs_waves: bool,
    /// A barrier does not retire its shared memory's records, since some access may not follow them all the same.
    keeps_shared_records: bool,
    waits: dependence::Waits,
    /// By wave, when its lanes were last together.
    meetings: Vec<Vec<lockstep::Meeting>>,
    /// The first tick of its cluster, if that has other groups too.
    cluster_began: Option<Tick>,
    cluster_barrier: Option<Rc<RefCell<cluster::BarrierClocks>>>,
    arrivals: cluster::Arrivals,
    /// How many phases of that barrier `common` holds.
    passed_together: u64,
}

impl Group {
    pub fn blank() -> Self {
        Self {
            index: GroupIndex::default(),
            command: CommandIndex::default(),
            stream_ordered_before: Tick::ZERO,
            first_tick: Tick::ZERO,
            unbroken_ticks: 0,
            siblings: Range::default(),
            unreleased_siblings: Range::default(),
            barrier_ordered_before: PerDomain::default(),
            shared_domain: Domain::Main,
            space_order: SpaceOrder::Together,
            shared: None,
            narrowest: Scope::Thread,
            spilled: Vec::new(),
            first_async_actor: 0,
            first_pipe: u32::MAX,
            items: Vec::new(),
            phase: Tick::ZERO,
            latest: Tick::ZERO,
            common: Default::default(),
            domains_of_flags: Default::default(),
            items_have_clocks: false,
            fenced: false,
            fence_reach: Reach::default(),
            has_deferred_fences: false,
            outlet: Outlet::default(),
            publications: 0,
            syncs_waves: true,
            keeps_shared_records: false,
            waits: Default::default(),
            meetings: Vec::new(),
            cluster_began: None,
            cluster_barrier: None,
            arrivals: Default::default(),
            passed_together: 0,
        }
    }

    /// Starts a group in the place of a blank or ended one.
    pub fn begin(&mut self, index: GroupIndex, tick: Tick, shape: GroupShape, timeline: &Timeline) {
        let command = timeline.command_of(index);
        self.space_order = command.info.space_order;
        let is_split = self.space_order != SpaceOrder::Together;
        let has_two_domains = is_split && shape.shared_bytes > 0;
        self.domains_of_flags = std::array::from_fn(|flags| match Spaces::from_flags(flags as u32) {
            spaces if is_split => Domains::new(
                spaces.contains(Spaces::GLOBAL),
                spaces.contains(Spaces::SHARED) && has_two_domains,
            ),
            spaces => Domains::new(spaces != Spaces::NONE, false),
        });
        self.shared_domain = if has_two_domains { Domain::SeparateShared } else { Domain::Main };
        (self.index, self.command) = (index, timeline.group(index).command);
        self.stream_ordered_before = command.stream_ordered_before;
        (self.first_tick, self.phase, self.latest, self.unbroken_ticks) = (tick, tick, tick, 1);
        self.barrier_ordered_before = PerDomain([tick; Domain::ALL.len()]);
        (
            self.items_have_clocks,
            self.fenced,
            self.fence_reach,
            self.has_deferred_fences,
            self.publications,
        ) = Default::default();
        (self.narrowest, self.syncs_waves) = command.info.launch.map_or((Scope::Device, true), |launch| {
            (launch.narrowest_scope.min(Scope::Device), launch.syncs_waves)
        });
        self.siblings = if timeline.runs_alone(self.command) {
            self.stream_ordered_before..tick
        } else {
            Range::default()
        };
        self.unreleased_siblings =
            if timeline.others_ended_unreleased(index) { self.siblings.clone() } else { Range::default() };
        self.keeps_shared_records = shape.has_async_proxy;
        self.first_async_actor = shape.items;
        self.first_pipe = if shape.has_pipes { shape.items } else { u32::MAX };
        self.items.resize_with((shape.items + shape.async_actors) as usize, ItemState::default);
        self.common[Domain::Main].known = command.known.clone();
    }

    pub fn end(&mut self, timeline: &mut Timeline, joiner: &mut Joiner) {
        timeline.end_group(self.index);
        timeline.outlets.keep(self.index, std::mem::take(&mut self.outlet));
        self.end_waits(timeline);
        // What it has acquired from a concurrent command passes to the commands that follow it.
        if !timeline.runs_alone(self.command) {
            let passed_on = &mut timeline.command_mut(self.command).passed_on;
            let own = self.items.iter().filter_map(|item| item.clocks.as_deref());
            own.chain([&self.common]).for_each(|clocks| joiner.join(passed_on, &clocks[Domain::Main].known));
        }
        self.items.clear();
        self.meetings.iter_mut().for_each(Vec::clear);
        (self.cluster_began, self.cluster_barrier, self.arrivals, self.passed_together) = Default::default();
        self.common = Default::default();
    }

    /// From a host thread's group, which has one item, for its next.
    pub fn carry_over(&self) -> Carried {
        Carried(self.items[0].clocks.clone())
    }

    /// A host thread's volatile write counts as a flag's even with no fence before it, though it then releases
    /// nothing. The vendors' own programs let a waiting kernel go in that way.
    pub fn take_over(&mut self, Carried(clocks): Carried) {
        self.items_have_clocks = clocks.is_some();
        (self.items[0].fenced, self.items[0].clocks) = (true, clocks);
    }

    /// Asynchronous actors included.
    pub fn item_count(&self) -> u32 {
        self.items.len() as u32
    }

    #[inline]
    pub fn actor(&self, item: u32) -> Actor {
        Actor { group: self.index, item }
    }

    /// The levels at which an operation of this scope works.
    pub fn levels(&self, scope: Scope) -> &'static [Level] {
        Level::reached(self.narrowest, scope, self.has_peers())
    }

    /// The domains that a fence or barrier with these flags orders.
    #[inline]
    pub fn domains(&self, spaces: Spaces) -> Domains {
        self.domains_of_flags[spaces.flags() as usize % self.domains_of_flags.len()]
    }

    /// Whether a fence or barrier with these domains can work with an atomic in either, where that needs saying.
    fn bridges(&self, domains: Domains) -> bool {
        self.space_order == SpaceOrder::Separate && domains == Domains::ALL
    }

    /// Whether order for this domain passes through an atomic in this space only with fences that bridge.
    fn is_across(&self, domain: Domain, shared: bool) -> bool {
        self.space_order == SpaceOrder::Separate && shared != (domain == Domain::SeparateShared)
    }

    /// The domain of a space, and the tick before which its records are retired: they are ordered before
    /// every access that can still be made there.
    #[inline]
    pub fn space(&self, shared: bool, timeline: &Timeline) -> (Domain, Tick) {
        if shared {
            // The rest of a cluster can reach this memory too, and a group's barrier orders nothing for them.
            let kept_since = self.cluster_began.or(self.keeps_shared_records.then_some(self.first_tick));
            (self.shared_domain, kept_since.unwrap_or(self.barrier_ordered_before(self.shared_domain)))
        } else {
            (Domain::Main, timeline.retired_before)
        }
    }

    /// The same tick for release sequences. One in shared memory outlives a barrier, since it may carry a
    /// domain that the barrier's flags left out.
    pub fn sequences_retired_before(&self, shared: bool, timeline: &Timeline) -> Tick {
        if shared { self.cluster_began.unwrap_or(self.first_tick) } else { timeline.retired_before }
    }

    /// Every item's accesses before this tick are known to all the others.
    #[inline]
    pub fn barrier_ordered_before(&self, domain: Domain) -> Tick {
        self.barrier_ordered_before[domain]
    }

    /// The same as a clock's entry: zero, which takes no room, before the first barrier. In a cluster it
    /// is never zero, and so shows that the group has started.
    fn own_entry(&self, domain: Domain) -> Tick {
        let tick = self.barrier_ordered_before(domain);
        if tick > self.first_tick || self.has_peers() { tick } else { Tick::ZERO }
    }

    /// A quick test that may say no wrongly: it misses ticks that the group took after another took some.
    #[inline]
    pub fn owns(&self, tick: Tick) -> bool {
        tick - self.first_tick < self.unbroken_ticks
    }

    #[inline(always)]
    pub fn tick(&self, item: u32) -> Tick {
        self.items[item as usize].tick.max(self.phase)
    }

    #[inline]
    pub fn try_tick(&self, item: u32) -> Option<Tick> {
        Some(self.items.get(item as usize)?.tick.max(self.phase))
    }

    #[inline(always)]
    fn tick_after(&mut self, tick: Tick, timeline: &mut Timeline) -> Tick {
        self.reach(timeline.tick_after(tick))
    }

    #[inline(always)]
    fn reach(&mut self, tick: Tick) -> Tick {
        if tick > self.latest {
            self.latest = tick;
            self.unbroken_ticks += u32::from(tick - self.first_tick == self.unbroken_ticks);
        }
        tick
    }

    #[inline(always)]
    pub fn advance(&mut self, item: u32, timeline: &mut Timeline) {
        self.advance_to(item, timeline.tick_after(self.tick(item)));
    }

    /// `next` is the tick that follows the item's.
    #[inline(always)]
    pub fn advance_to(&mut self, item: u32, next: Tick) {
        self.items[item as usize].tick = self.reach(next);
    }

    /// Whether a release fence lies before the item, its own or one behind a barrier.
    #[inline]
    pub fn is_fenced(&self, item: u32) -> bool {
        self.fenced | self.items[item as usize].fenced
    }

    #[inline]
    pub fn common_clock(&self, domain: Domain) -> &Clock {
        &self.common[domain].known
    }

    #[inline]
    pub fn own_clock(&self, item: u32, domain: Domain) -> Option<&Clock> {
        self.items[item as usize].clocks.as_ref().map(|clocks| &clocks[domain].known)
    }

    /// What an acquire fence of this item could add to what it knows.
    pub fn staged_clocks(&self, item: u32, domain: Domain) -> impl Iterator<Item = &Clock> {
        let own = self.items[item as usize].clocks.as_ref().map(|clocks| &clocks[domain]);
        let all = own.into_iter().chain([&self.common[domain]]);
        all.flat_map(|clocks| Level::ALL.iter().map(|&level| &clocks.pending.staged[level]))
    }

    /// Whether nothing but the group's next barrier can make this item's access known to another: the item
    /// has arrived there or exited, and has not released the access.
    #[inline(always)]
    pub fn awaits_barrier(&self, item: u32, tick: Tick, domain: Domain) -> bool {
        self.stopped_since(item, tick, domain).is_some_and(|item| tick >= item.released_before)
    }

    /// Whether whoever comes to know the first of two accesses, each by its item and tick, will know the second too.
    ///
    /// The first one's item must have stopped. The barrier then makes both known to the group, which leaves the ways
    /// that the item's fences have opened. Those are the barrier's handing them to the whole group, and the group's
    /// outlet. The second access must have taken each way no later, and be fenced as far.
    #[inline(always)]
    pub fn is_known_only_with(&self, first: (u32, Tick), second: (u32, Tick), domain: Domain) -> bool {
        let (Some(own), Some(other)) =
            (self.stopped_since(first.0, first.1, domain), self.items.get(second.0 as usize))
        else {
            return false;
        };
        let is_fenced_as_far = second.1 < other.fenced_before && other.fence_reach == self.fence_reach;
        // A wave's part of a sequence holds nothing of other waves.
        let was_published_before = |own: u32| {
            other.fence_publication.is_some_and(|others| others <= own)
                && matches!(self.outlet, Outlet::One { .. })
                && self.narrowest >= Scope::Group
        };
        first.1 >= own.released_before
            || first.1 >= own.shown_before
                && is_fenced_as_far
                && own.first_publication.is_none_or(was_published_before)
    }

    /// The item, if it has arrived at the first barrier after this tick that orders the domain, or has exited.
    #[inline(always)]
    fn stopped_since(&self, item: u32, tick: Tick, domain: Domain) -> Option<&ItemState> {
        self.items.get(item as usize).filter(|item| {
            item.stopped_until >= self.phase
                && item.stopped_for.contains(domain)
                && tick >= self.barrier_ordered_before(domain)
        })
    }

    #[inline]
    pub fn arrive(&mut self, item: u32, spaces: Spaces) {
        let (domains, item) = (self.domains(spaces), &mut self.items[item as usize]);
        (item.stopped_until, item.stopped_for) = (self.phase, domains);
    }

    #[inline]
    pub fn exit(&mut self, item: u32) {
        // A later sync of its wave could still count it as arrived, and so make its accesses known.
        if !self.syncs_waves {
            let item = &mut self.items[item as usize];
            (item.stopped_until, item.stopped_for) = (Tick::MAX, Domains::ALL);
        }
    }
}
