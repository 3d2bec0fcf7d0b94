//! Would two accesses have been ordered, had the program been a little different?
//!
//! The search follows knowledge of the earlier access forward through the log, as the checker would,
//! but may make some kinds of repair on the way. It keeps the way with the fewest.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use atomscope_atomics::Scope;

use crate::clock::Tick;
use crate::event::{Effect, SiteId};
use crate::finding::Change;
use crate::log::{Entry, Log, What};
use crate::timeline::{Actor, CommandIndex, GroupIndex, Timeline};

/// The kinds of repair that a search may make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hypothesis {
    pub widen: bool,
    pub acquire: bool,
    pub release: bool,
    pub name_space: bool,
}

/// The repairs along one way from the earlier access.
#[derive(Clone, Default)]
pub struct Path(Rc<[(SiteId, Change)]>);

impl Path {
    pub fn repairs(&self) -> &[(SiteId, Change)] {
        &self.0
    }

    fn cost(&self) -> usize {
        self.0.len()
    }

    fn with(&self, site: SiteId, change: Change) -> Self {
        if self.0.contains(&(site, change)) {
            return self.clone();
        }
        Self(self.0.iter().copied().chain([(site, change)]).collect())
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
}

/// Keeps the cheapest of each scope.
fn add_pending(all: &mut Vec<Pending>, new: Pending) {
    match all.iter_mut().find(|pending| pending.scope == new.scope) {
        Some(old) if new.path.cost() <= old.path.cost() => *old = new,
        Some(_) => {}
        None => all.push(new),
    }
}

/// How an item, or all of a group, stands to the earlier access.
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
        self.knows.is_none() && self.staged.is_empty()
    }

    fn fence(&mut self, entry: &Entry, hypothesis: Hypothesis) {
        let (site, has) = (entry.site, entry.sync.scope);
        for staged in self.staged.iter().filter(|_| entry.sync.order.acquires()) {
            if has >= staged.scope {
                improve(&mut self.knows, &staged.path);
            } else if hypothesis.widen && matches!(entry.what, What::Fence) {
                improve(
                    &mut self.knows,
                    &staged.path.with(site, Change::WidenFence { has, needs: staged.scope }),
                );
            }
        }
        if let Some(path) = self.knows.clone().filter(|_| entry.sync.order.releases()) {
            add_pending(&mut self.released, Pending { path, scope: has, site });
        }
    }
}

#[derive(Default)]
struct GroupHolding {
    common: Holding,
    lanes: BTreeMap<u32, Holding>,
}

/// A write in a cell's release sequence that carries the earlier access, or could.
struct Carrier {
    path: Path,
    writer: Actor,
    site: SiteId,
    scope: Scope,
    release: Release,
}

#[derive(Clone, Copy)]
enum Release {
    Own,
    Fence { site: SiteId, scope: Scope },
    Missing,
}

/// The most carriers kept for one cell. The first and the latest stay.
const MAX_CARRIERS: usize = 8;

impl Carrier {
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
pub struct Question<'a> {
    pub timeline: &'a Timeline,
    pub log: &'a Log,
    pub earlier: Actor,
    pub earlier_tick: Tick,
    pub later: Actor,
    pub plane: usize,
    /// The order of an atomic on the raced cell itself is never to blame.
    pub cell: u64,
}

impl Question<'_> {
    fn log_start(&self) -> u64 {
        self.timeline.group(self.earlier.group).log_start
    }

    /// How many entries a search reads.
    pub fn cost(&self) -> u64 {
        self.log.end() - self.log_start().max(self.log.start())
    }

    /// Whether entries that a search would have read are gone.
    pub fn is_truncated(&self) -> bool {
        self.log_start() < self.log.start()
    }

    pub fn search(&self, hypothesis: Hypothesis) -> Option<Path> {
        let mut search = Search {
            question: *self,
            hypothesis,
            started: false,
            groups: HashMap::new(),
            carriers: HashMap::new(),
            passed_on: BTreeMap::from([(
                self.timeline.group(self.earlier.group).command,
                Some(Path::default()),
            )]),
            inherited: BTreeMap::new(),
        };
        self.log.since(self.log_start()).for_each(|entry| search.step(entry));
        search.holding(self.later).knows
    }
}

struct Search<'a> {
    question: Question<'a>,
    hypothesis: Hypothesis,
    /// Whether the log has passed the earlier access.
    started: bool,
    groups: HashMap<GroupIndex, GroupHolding>,
    carriers: HashMap<u64, Vec<Carrier>>,
    /// What commands pass on at their end, and what they know from their start.
    passed_on: BTreeMap<CommandIndex, Option<Path>>,
    inherited: BTreeMap<CommandIndex, Option<Path>>,
}

fn wave_members(entry: &Entry) -> impl Iterator<Item = u32> {
    (0..u64::BITS).filter(|bit| entry.subject >> bit & 1 != 0).map(|bit| u32::from(entry.lane) + bit)
}

impl Search<'_> {
    fn group_of(&self, entry: &Entry) -> GroupIndex {
        self.question.timeline.group_at(entry.tick)
    }

    fn step(&mut self, entry: &Entry) {
        let actor = Actor { group: self.group_of(entry), lane: entry.lane.into() };
        if !self.started && self.follows_earlier(entry) {
            self.started = true;
            self.keep(self.question.earlier, Holding { knows: Some(Path::default()), ..Holding::default() });
        }
        match entry.what {
            What::Signal { effect, used } => self.signal(entry, actor, effect, used),
            What::Fence if entry.sync.planes.contains(self.question.plane) => {
                let mut holding = self.holding(actor);
                holding.fence(entry, self.hypothesis);
                self.keep(actor, holding);
            }
            What::Fence => {}
            What::Barrier | What::WaveSync => self.meet(entry, actor.group),
        }
    }

    fn follows_earlier(&self, entry: &Entry) -> bool {
        let earlier = self.question.earlier;
        self.group_of(entry) == earlier.group
            && entry.tick >= self.question.earlier_tick
            && match entry.what {
                What::Barrier => true,
                What::WaveSync => wave_members(entry).any(|lane| lane == earlier.lane),
                What::Signal { .. } | What::Fence => u32::from(entry.lane) == earlier.lane,
            }
    }

    /// The actor's own holding, with its group's and its command's.
    fn holding(&mut self, actor: Actor) -> Holding {
        let timeline = self.question.timeline;
        let inherit = || {
            let (known, mut best) = (&timeline.command_of(actor.group).known, None);
            let precedes = |&command: &CommandIndex| known.get(timeline.commands[command as usize].slot) > 0;
            let paths =
                self.passed_on.iter().filter(|(command, _)| precedes(command)).flat_map(|(_, path)| path);
            paths.for_each(|path| improve(&mut best, path));
            best
        };
        let knows = self.inherited.entry(timeline.group(actor.group).command).or_insert_with(inherit).clone();
        let mut holding = Holding { knows, ..Holding::default() };
        if let Some(group) = self.groups.get(&actor.group) {
            holding.share(&group.common, Path::clone);
            group.lanes.get(&actor.lane).into_iter().for_each(|own| holding.share(own, Path::clone));
        }
        holding
    }

    fn pass_on(&mut self, group: GroupIndex, holding: &Holding) {
        if let Some(path) = &holding.knows {
            improve(self.passed_on.entry(self.question.timeline.group(group).command).or_default(), path);
        }
    }

    fn keep(&mut self, actor: Actor, holding: Holding) {
        if !holding.is_empty() {
            self.pass_on(actor.group, &holding);
            self.groups.entry(actor.group).or_default().lanes.insert(actor.lane, holding);
        }
    }

    fn meet(&mut self, entry: &Entry, index: GroupIndex) {
        let names_space = entry.sync.planes.contains(self.question.plane);
        let is_barrier = matches!(entry.what, What::Barrier);
        let is_fence = entry.sync.scope > if is_barrier { Scope::Group } else { Scope::Wave };
        if !(names_space || self.hypothesis.name_space) || !(is_fence || self.groups.contains_key(&index)) {
            return;
        }
        let actor = |lane| Actor { group: index, lane };
        let members: Vec<u32> = match self.groups.get(&index) {
            Some(group) if is_barrier => group.lanes.keys().copied().collect(),
            _ if is_barrier => Vec::new(),
            _ => wave_members(entry).collect(),
        };
        // No item has this lane, so it holds just what all of the group do.
        let mut met = self.holding(actor(u32::MAX));
        for &lane in &members {
            let extend = |path: &Path| {
                if names_space { path.clone() } else { path.with(entry.site, Change::NameSpace) }
            };
            met.share(&self.holding(actor(lane)), extend);
        }
        if is_fence && names_space {
            met.fence(entry, self.hypothesis);
        }
        if !is_barrier {
            for lane in members {
                let mut holding = self.holding(actor(lane));
                holding.share(&met, Path::clone);
                self.keep(actor(lane), holding);
            }
        } else if !met.is_empty() {
            self.pass_on(index, &met);
            let group = self.groups.entry(index).or_default();
            group.common = met;
            group.lanes.retain(|_, _| !names_space);
        }
    }

    fn signal(&mut self, entry: &Entry, actor: Actor, effect: Effect, used: bool) {
        let mut holding = self.holding(actor);
        let blamable = entry.subject != self.question.cell;
        if effect == Effect::Store {
            self.carriers.remove(&entry.subject);
        } else if self.carriers.contains_key(&entry.subject) {
            self.receive(entry, actor, used && blamable, &mut holding);
            self.keep(actor, holding.clone());
        }
        let Some(path) = holding.knows.filter(|_| effect != Effect::Load) else { return };
        if entry.sync.order.releases() && entry.sync.planes.contains(self.question.plane) {
            self.carry(entry, actor, path.clone(), Release::Own);
        }
        for Pending { path, scope, site } in holding.released {
            self.carry(entry, actor, path, Release::Fence { site, scope });
        }
        if self.hypothesis.release && blamable {
            self.carry(entry, actor, path, Release::Missing);
        }
    }

    fn carry(&mut self, entry: &Entry, writer: Actor, path: Path, release: Release) {
        let new = Carrier { path, writer, site: entry.site, scope: entry.sync.scope, release };
        let carriers = self.carriers.entry(entry.subject).or_default();
        let is_as_good = |old: &Carrier| {
            old.cost() <= new.cost()
                && old.reach() >= new.reach().max(self.question.timeline.distance(old.writer, writer))
                && (matches!(release, Release::Missing) || !matches!(old.release, Release::Missing))
        };
        if !carriers.iter().any(is_as_good) {
            if carriers.len() == MAX_CARRIERS {
                carriers.remove(MAX_CARRIERS / 2);
            }
            carriers.push(new);
        }
    }

    /// An order may be blamed only if the reader used the value.
    fn receive(&self, entry: &Entry, reader: Actor, blamable: bool, holding: &mut Holding) {
        for carrier in self.carriers.get(&entry.subject).into_iter().flatten() {
            let needs = self.question.timeline.distance(carrier.writer, reader);
            let is_narrow = carrier.reach().min(entry.sync.scope) < needs;
            if needs == Scope::Thread || is_narrow && !self.hypothesis.widen {
                continue;
            }
            let mut path = match carrier.release {
                Release::Missing if !blamable => continue,
                Release::Missing => carrier.path.with(carrier.site, Change::Release { needs }),
                Release::Fence { site, scope: has } if has < needs => {
                    carrier.path.with(site, Change::WidenFence { has, needs })
                }
                Release::Own | Release::Fence { .. } => carrier.path.clone(),
            };
            for (site, has) in [(carrier.site, carrier.scope), (entry.site, entry.sync.scope)] {
                if has < needs {
                    path = path.with(site, Change::WidenAtomic { has, needs });
                }
            }
            if entry.sync.order.acquires() && entry.sync.planes.contains(self.question.plane) {
                improve(&mut holding.knows, &path);
                continue;
            }
            if self.hypothesis.acquire && blamable {
                improve(&mut holding.knows, &path.with(entry.site, Change::Acquire { needs }));
            }
            add_pending(&mut holding.staged, Pending { path, scope: needs, site: entry.site });
        }
    }
}
