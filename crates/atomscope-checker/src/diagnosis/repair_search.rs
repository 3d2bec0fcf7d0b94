//! Would two accesses have been ordered, had the program been a little different?
//!
//! The search replays the log from the earlier access on, and follows who comes to know of that access,
//! by the same rules as [`crate::order`]. But where a scope is too narrow or an order too weak, it may pass
//! all the same, at the price of a repair. It keeps the way with the fewest repairs.
//!
//! A rule that is added to `order` must be added here too. Otherwise races are still found, but their
//! causes and repairs are wrong.

use std::collections::BTreeMap;
use std::rc::Rc;

use atomscope_atomics::Scope;
use foldhash::HashMap;

use super::log::{CellKey, Entry, Log, What};
use crate::event::{Effect, SiteId, SpaceOrder};
use crate::order::domain::{Domain, Domains};
use crate::order::tick::Tick;
use crate::order::timeline::{Actor, CommandIndex, GroupIndex, Timeline};
use crate::race::{Change, Repair};

/// The kinds of repair that a search may make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AllowedRepairs {
    pub widen: bool,
    pub acquire: bool,
    pub release: bool,
    pub order_space: bool,
}

/// The repairs along one way from the earlier access.
#[derive(Clone, Default)]
pub struct Path(Rc<[Repair]>);

impl Path {
    pub fn repairs(&self) -> &[Repair] {
        &self.0
    }

    pub fn cost(&self) -> usize {
        self.0.len()
    }

    pub fn with(&self, site: SiteId, change: Change) -> Self {
        if self.0.contains(&Repair { site, change }) {
            return self.clone();
        }
        Self(self.0.iter().copied().chain([Repair { site, change }]).collect())
    }
}

fn improve(best: &mut Option<Path>, path: &Path) {
    if best.as_ref().is_none_or(|best| path.cost() < best.cost()) {
        *best = Some(path.clone());
    }
}

/// Half of a synchronisation that waits for the other half.
#[derive(Clone)]
struct Pending {
    path: Path,
    /// A release fence's scope, or the scope that an acquire fence will need.
    scope: Scope,
    site: SiteId,
    /// A release fence names both spaces, or an acquire fence will have to.
    bridges: bool,
    /// It comes from a barrier, whose scope is never widened.
    is_fixed: bool,
}

impl Pending {
    fn of_release(path: Path, entry: &Entry) -> Self {
        let (bridges, is_fixed) = (entry.sync.domains == Domains::ALL, !matches!(entry.what, What::Fence));
        Self { path, scope: entry.sync.scope, site: entry.site, bridges, is_fixed }
    }

    fn sort(&self) -> (Scope, bool, bool) {
        (self.scope, self.bridges, self.is_fixed)
    }
}

/// Keeps the cheapest of each sort.
fn add_pending(all: &mut Vec<Pending>, new: Pending) {
    match all.iter_mut().find(|pending| pending.sort() == new.sort()) {
        Some(old) if new.path.cost() <= old.path.cost() => *old = new,
        Some(_) => {}
        None => all.push(new),
    }
}

/// How an item, or all of a group, stands to the earlier access: the search's counterpart of
/// [`ThreadClocks`](crate::order::thread_clocks::ThreadClocks).
#[derive(Clone, Default)]
struct Holding {
    knows: Option<Path>,
    released: Vec<Pending>,
    staged: Vec<Pending>,
}

impl Holding {
    /// Takes on another's holding, passing each of its paths through `extend`.
    fn share(&mut self, other: &Self, extend: impl Fn(&Path) -> Path) {
        let extended = |pending: &Pending| Pending { path: extend(&pending.path), ..*pending };
        other.knows.iter().for_each(|path| improve(&mut self.knows, &extend(path)));
        other.released.iter().for_each(|pending| add_pending(&mut self.released, extended(pending)));
        other.staged.iter().for_each(|pending| add_pending(&mut self.staged, extended(pending)));
    }

    fn is_empty(&self) -> bool {
        self.knows.is_none() && self.staged.is_empty() && self.released.is_empty()
    }

    fn fence(&mut self, entry: &Entry, allowed: AllowedRepairs) {
        let (site, has) = (entry.site, entry.sync.scope);
        let bridges = entry.sync.domains == Domains::ALL;
        for staged in
            self.staged.iter().filter(|staged| entry.sync.order.acquires() && bridges >= staged.bridges)
        {
            if has >= staged.scope {
                improve(&mut self.knows, &staged.path);
            } else if allowed.widen && matches!(entry.what, What::Fence) {
                improve(
                    &mut self.knows,
                    &staged.path.with(site, Change::WidenFence { has, needs: staged.scope }),
                );
            }
        }
        if let Some(path) = self.knows.clone().filter(|_| entry.sync.order.releases()) {
            add_pending(&mut self.released, Pending::of_release(path, entry));
        }
    }
}

#[derive(Default)]
struct GroupHolding {
    common: Holding,
    items: BTreeMap<u32, Holding>,
}

/// How a cluster's barrier carries the earlier access: by the arrivals so far, and by its completed phases.
#[derive(Default)]
struct ClusterHolding {
    arrived: Option<Path>,
    completed: Option<Path>,
}

/// A write in a cell's release sequence that carries the earlier access, or could.
#[derive(Clone)]
struct PublishingWrite {
    path: Path,
    writer: Actor,
    site: SiteId,
    scope: Scope,
    release: Release,
}

#[derive(Clone, Copy)]
enum Release {
    Own,
    Fence { site: SiteId, scope: Scope, is_fixed: bool },
    Missing,
}

/// The most writes kept for one cell. The first and the latest stay.
const MAX_WRITES_PER_CELL: usize = 8;

impl PublishingWrite {
    fn cost(&self) -> usize {
        self.path.cost() + usize::from(matches!(self.release, Release::Missing))
    }

    fn reach(&self) -> Scope {
        match self.release {
            Release::Fence { scope, .. } => scope.min(self.scope),
            Release::Own | Release::Missing => self.scope,
        }
    }
}

/// A race to explain.
#[derive(Clone, Copy)]
pub struct RaceQuery<'a> {
    pub timeline: &'a Timeline,
    pub log: &'a Log,
    pub earlier: Actor,
    pub earlier_tick: Tick,
    pub later: Actor,
    pub domain: Domain,
    /// The order of an atomic on the raced cell itself is never to blame.
    pub cell: CellKey,
    /// Whether the atomic read at a site can hold the later access back. If not, a stronger order there
    /// would hide this race and leave the fault.
    pub may_guard: &'a dyn Fn(SiteId) -> bool,
}

impl RaceQuery<'_> {
    pub fn log_start(&self) -> u64 {
        self.timeline.group(self.earlier.group).log_start
    }

    /// Whether only fences that name both spaces order the raced one through this atomic.
    pub fn is_across(&self, signal: &Entry) -> bool {
        let command = self.timeline.command_of(self.timeline.group_at(signal.tick));
        command.info.space_order == SpaceOrder::Separate && signal.cell().is_shared() != self.cell.is_shared()
    }

    /// How many entries a search reads.
    pub fn cost(&self) -> u64 {
        self.log.end() - self.log_start().max(self.log.start())
    }

    /// Whether entries that a search would have read are gone, or were never made.
    pub fn is_truncated(&self) -> bool {
        let unlogged = &self.timeline.command_of(self.earlier.group).unlogged_regions;
        let may_take_signal = |entry: &Entry| {
            matches!(entry.what, What::Signal { used: true, .. })
                && unlogged.iter().any(|&region| entry.cell().is_in(region))
        };
        self.log_start() < self.log.start()
            || !unlogged.is_empty() && self.log.since(self.log_start()).any(may_take_signal)
    }

    pub fn search(&self, allowed: AllowedRepairs) -> Option<Path> {
        let mut search = Search::new(*self, allowed);
        self.log.since(self.log_start()).for_each(|entry| search.step(entry, None));
        search.path_to(self.later)
    }
}

/// Names an atomic write by its cell, tick and item.
type WriteKey = (CellKey, u32, u16);

fn write_key(entry: &Entry) -> WriteKey {
    (entry.cell(), entry.tick.0, entry.item)
}

pub struct Search<'a> {
    query: RaceQuery<'a>,
    allowed: AllowedRepairs,
    /// Whether the log has passed the earlier access.
    started: bool,
    groups: HashMap<GroupIndex, GroupHolding>,
    /// By their first groups.
    clusters: HashMap<GroupIndex, ClusterHolding>,
    writes: HashMap<CellKey, Vec<PublishingWrite>>,
    /// For each write that a stale load missed, the cell's writes before it.
    before_missed: HashMap<WriteKey, Vec<PublishingWrite>>,
    /// The write that the next load misses.
    missed: Option<WriteKey>,
    /// What commands pass on at their end, and what they know from their start.
    passed_on: BTreeMap<CommandIndex, Option<Path>>,
    inherited: BTreeMap<CommandIndex, Option<Path>>,
}

impl<'a> Search<'a> {
    pub fn new(query: RaceQuery<'a>, allowed: AllowedRepairs) -> Self {
        let command = query.timeline.group(query.earlier.group).command;
        let missed = query.log.since(query.log_start()).filter(|entry| matches!(entry.what, What::Missed));
        Self {
            query,
            allowed,
            started: false,
            groups: HashMap::default(),
            clusters: HashMap::default(),
            writes: HashMap::default(),
            before_missed: missed.map(|entry| (write_key(entry), Vec::new())).collect(),
            missed: None,
            passed_on: BTreeMap::from([(command, Some(Path::default()))]),
            inherited: BTreeMap::new(),
        }
    }

    /// The cheapest way by which the actor knows of the earlier access, after the steps so far.
    pub fn path_to(&mut self, actor: Actor) -> Option<Path> {
        self.holding(actor).knows
    }

    fn group_of(&self, entry: &Entry) -> GroupIndex {
        self.query.timeline.group_at(entry.tick)
    }

    /// `assumed` is a further way by which the entry's actor knows of the earlier access, for this entry alone.
    pub fn step(&mut self, entry: &Entry, assumed: Option<Path>) {
        let actor = entry.actor(self.query.timeline);
        if !self.started && self.follows_earlier(entry) {
            self.started = true;
            self.keep(self.query.earlier, Holding { knows: Some(Path::default()), ..Holding::default() });
        }
        match entry.what {
            What::Signal { effect, used, .. } => self.signal(entry, actor, effect, used, assumed),
            What::Fence if entry.sync.domains.contains(self.query.domain) => {
                let mut holding = self.holding(actor);
                holding.fence(entry, self.allowed);
                if let Some(path) = assumed.filter(|_| entry.sync.order.releases()) {
                    add_pending(&mut holding.released, Pending::of_release(path, entry));
                }
                self.keep(actor, holding);
            }
            What::Fence => {}
            What::Missed => self.missed = Some(write_key(entry)),
            What::Barrier | What::WaveSync => self.meet(entry, actor.group),
            What::Relay => self.relay(entry, actor.group),
            What::ClusterArrival => self.arrive_at_cluster(entry, actor.group),
            What::ClusterPhase => {
                let cluster = self.cluster(actor.group);
                cluster.completed.clone_from(&cluster.arrived);
            }
            What::ClusterWait => self.pass_cluster_barrier(entry, actor.group),
        }
    }

    fn follows_earlier(&self, entry: &Entry) -> bool {
        let earlier = self.query.earlier;
        self.group_of(entry) == earlier.group
            && entry.tick >= self.query.earlier_tick
            && match entry.what {
                What::Barrier | What::Relay => true,
                What::Missed | What::ClusterPhase => false,
                What::WaveSync | What::ClusterArrival | What::ClusterWait => {
                    entry.wave_members().any(|item| item == earlier.item)
                }
                What::Signal { .. } | What::Fence => u32::from(entry.item) == earlier.item,
            }
    }

    /// The actor's own holding, with its group's and its command's.
    fn holding(&mut self, actor: Actor) -> Holding {
        let timeline = self.query.timeline;
        let inherit = || {
            let (known, mut best) = (&timeline.command_of(actor.group).known, None);
            let precedes = |&command: &CommandIndex| timeline.command(command).is_known_to(known);
            let paths =
                self.passed_on.iter().filter(|(command, _)| precedes(command)).flat_map(|(_, path)| path);
            paths.for_each(|path| improve(&mut best, path));
            best
        };
        let knows = self.inherited.entry(timeline.group(actor.group).command).or_insert_with(inherit).clone();
        let mut holding = Holding { knows, ..Holding::default() };
        if let Some(group) = self.groups.get(&actor.group) {
            holding.share(&group.common, Path::clone);
            group.items.get(&actor.item).into_iter().for_each(|own| holding.share(own, Path::clone));
        }
        holding
    }

    fn pass_on(&mut self, group: GroupIndex, holding: &Holding) {
        if let Some(path) = &holding.knows {
            improve(self.passed_on.entry(self.query.timeline.group(group).command).or_default(), path);
        }
    }

    fn keep(&mut self, actor: Actor, holding: Holding) {
        if !holding.is_empty() {
            self.pass_on(actor.group, &holding);
            self.groups.entry(actor.group).or_default().items.insert(actor.item, holding);
        }
    }

    fn meet(&mut self, entry: &Entry, index: GroupIndex) {
        let orders_space = entry.sync.domains.contains(self.query.domain);
        let is_barrier = matches!(entry.what, What::Barrier);
        let is_fence = entry.sync.scope > if is_barrier { Scope::Group } else { Scope::Wave };
        if !(orders_space || self.allowed.order_space) || !(is_fence || self.groups.contains_key(&index)) {
            return;
        }
        let actor = |item| Actor { group: index, item };
        let members: Vec<u32> = match self.groups.get(&index) {
            Some(group) if is_barrier => group.items.keys().copied().collect(),
            _ if is_barrier => Vec::new(),
            _ => entry.wave_members().collect(),
        };
        // No item has this index, so it holds just what all of the group do.
        let mut met = self.holding(actor(u32::MAX));
        for &item in &members {
            let extend = |path: &Path| {
                if orders_space { path.clone() } else { path.with(entry.site, Change::OrderSpace) }
            };
            met.share(&self.holding(actor(item)), extend);
        }
        if is_fence && orders_space {
            met.fence(entry, self.allowed);
        }
        if !is_barrier {
            for item in members {
                let mut holding = self.holding(actor(item));
                holding.share(&met, Path::clone);
                self.keep(actor(item), holding);
            }
        } else if !met.is_empty() {
            self.pass_on(index, &met);
            let group = self.groups.entry(index).or_default();
            group.common = met;
            group.items.retain(|_, _| !orders_space);
        }
    }

    /// A bare barrier passes on what was released. Making it an ordinary one would pass on the rest.
    fn relay(&mut self, entry: &Entry, index: GroupIndex) {
        let Some(GroupHolding { common, items }) = self.groups.get_mut(&index) else { return };
        for own in items.values() {
            for released in own.released.iter().filter(|released| released.scope >= Scope::Group) {
                add_pending(&mut common.released, released.clone());
                if entry.sync.domains.contains(self.query.domain) {
                    improve(&mut common.knows, &released.path);
                } else {
                    add_pending(
                        &mut common.staged,
                        Pending { scope: Scope::Group, bridges: false, ..released.clone() },
                    );
                }
            }
            let wide = own.staged.iter().filter(|staged| staged.scope > Scope::Group);
            wide.for_each(|staged| add_pending(&mut common.staged, staged.clone()));
            if let Some(path) = own.knows.as_ref().filter(|_| self.allowed.order_space) {
                improve(&mut common.knows, &path.with(entry.site, Change::OrderSpace));
            }
        }
        let common = common.clone();
        self.pass_on(index, &common);
    }

    fn cluster(&mut self, group: GroupIndex) -> &mut ClusterHolding {
        self.clusters.entry(self.query.timeline.cluster_of(group)).or_default()
    }

    fn arrive_at_cluster(&mut self, entry: &Entry, group: GroupIndex) {
        let (allowed, needs) = (self.allowed, Scope::Cluster);
        if !self.groups.contains_key(&group) {
            return;
        }
        for item in entry.wave_members() {
            let Holding { knows, released, .. } = self.holding(Actor { group, item });
            let arrived = &mut self.cluster(group).arrived;
            for Pending { path, scope: has, site, is_fixed, .. } in released {
                if has >= needs {
                    improve(arrived, &path);
                } else if allowed.widen && !is_fixed {
                    improve(arrived, &path.with(site, Change::WidenFence { has, needs }));
                }
            }
            match knows {
                Some(path) if entry.sync.order.releases() => improve(arrived, &path),
                Some(path) if allowed.release => {
                    improve(arrived, &path.with(entry.site, Change::Release { needs }))
                }
                _ => {}
            }
        }
    }

    fn pass_cluster_barrier(&mut self, entry: &Entry, group: GroupIndex) {
        let Some(path) = self.cluster(group).completed.clone() else { return };
        for actor in entry.wave_members().map(|item| Actor { group, item }) {
            let mut holding = self.holding(actor);
            improve(&mut holding.knows, &path);
            self.keep(actor, holding);
        }
    }

    fn signal(&mut self, entry: &Entry, actor: Actor, effect: Effect, used: bool, assumed: Option<Path>) {
        let mut holding = self.holding(actor);
        let blamable = entry.cell() != self.query.cell;
        let missed = self.missed.take().filter(|key| key.0 == entry.cell() && effect == Effect::Load);
        if let Some(before) = self.before_missed.get_mut(&write_key(entry)).filter(|_| effect != Effect::Load)
        {
            *before = self.writes.get(&entry.cell()).cloned().unwrap_or_default();
        }
        let read = missed.map_or(self.writes.get(&entry.cell()), |key| self.before_missed.get(&key));
        if effect == Effect::Store {
            self.writes.remove(&entry.cell());
        } else if let Some(writes) =
            read.filter(|_| !matches!(entry.what, What::Signal { is_blind: true, .. }))
        {
            let blamable = used && blamable && (self.query.may_guard)(entry.site);
            self.receive(entry, writes, actor, blamable, &mut holding);
            self.keep(actor, holding.clone());
        }
        assumed.iter().for_each(|path| improve(&mut holding.knows, path));
        let Some(path) = holding.knows.filter(|_| effect != Effect::Load) else { return };
        if entry.sync.order.releases() && entry.sync.domains.contains(self.query.domain) {
            self.add_write(entry, actor, path.clone(), Release::Own);
        }
        let is_across = self.query.is_across(entry);
        for Pending { path, scope, site, is_fixed, .. } in
            holding.released.into_iter().filter(|each| each.bridges >= is_across)
        {
            self.add_write(entry, actor, path, Release::Fence { site, scope, is_fixed });
        }
        if self.allowed.release && blamable {
            self.add_write(entry, actor, path, Release::Missing);
        }
    }

    fn add_write(&mut self, entry: &Entry, writer: Actor, path: Path, release: Release) {
        let new = PublishingWrite { path, writer, site: entry.site, scope: entry.sync.scope, release };
        let writes = self.writes.entry(entry.cell()).or_default();
        let is_as_good = |old: &PublishingWrite| {
            old.cost() <= new.cost()
                && old.reach() >= new.reach().max(self.query.timeline.distance(old.writer, writer))
                && (matches!(release, Release::Fence { is_fixed: true, .. })
                    || !matches!(old.release, Release::Fence { is_fixed: true, .. }))
                && (matches!(release, Release::Missing) || !matches!(old.release, Release::Missing))
        };
        if !writes.iter().any(is_as_good) {
            if writes.len() == MAX_WRITES_PER_CELL {
                writes.remove(MAX_WRITES_PER_CELL / 2);
            }
            writes.push(new);
        }
    }

    /// An order may be blamed only if the reader used the value, and could have waited for it.
    fn receive(
        &self,
        entry: &Entry,
        writes: &[PublishingWrite],
        reader: Actor,
        blamable: bool,
        holding: &mut Holding,
    ) {
        for write in writes {
            let needs = self.query.timeline.distance(write.writer, reader);
            let is_narrow = write.reach().min(entry.sync.scope) < needs;
            if needs == Scope::Thread || is_narrow && !self.allowed.widen {
                continue;
            }
            let mut path = match write.release {
                Release::Missing if !blamable => continue,
                Release::Missing => write.path.with(write.site, Change::Release { needs }),
                Release::Fence { scope, is_fixed: true, .. } if scope < needs => continue,
                Release::Fence { site, scope: has, .. } if has < needs => {
                    write.path.with(site, Change::WidenFence { has, needs })
                }
                Release::Own | Release::Fence { .. } => write.path.clone(),
            };
            for (site, has) in [(write.site, write.scope), (entry.site, entry.sync.scope)] {
                if has < needs {
                    path = path.with(site, Change::WidenAtomic { has, needs });
                }
            }
            if entry.sync.order.acquires() && entry.sync.domains.contains(self.query.domain) {
                improve(&mut holding.knows, &path);
                continue;
            }
            if self.allowed.acquire && blamable {
                improve(&mut holding.knows, &path.with(entry.site, Change::Acquire { needs }));
            }
            let bridges = self.query.is_across(entry);
            add_pending(
                &mut holding.staged,
                Pending { path, scope: needs, site: entry.site, bridges, is_fixed: false },
            );
        }
    }
}
