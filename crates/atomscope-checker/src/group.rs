//! A live group: its items' ticks and knowledge, and what fences, atomics and barriers do to them.
//!
//! An item has no knowledge of its own until it synchronises with something other than its group's
//! barrier, so in most kernels a barrier only moves the group's floor.

use std::rc::Rc;

use atomscope_atomics::{Order, Scope, Spaces};

use crate::clock::{Clock, Joiner, Tick};
use crate::event::{Language, RegionId};
use crate::knowledge::{Channel, DEVICE, Instance, Knowledge, PLANES, Planes, Snapshot, WAVE, levels};
use crate::timeline::{Actor, CommandIndex, GroupIndex, Timeline};

#[derive(Clone, Default)]
pub struct Lane {
    /// Counts only if it is past the group's `phase`.
    tick: Tick,
    /// Its accesses from this tick on have been neither released nor shown to its wave.
    released_until: Tick,
    /// It does nothing more up to this phase, and then meets a barrier that orders `stopped_for`.
    stopped_until: Tick,
    stopped_for: Planes,
    fenced: bool,
    /// Lanes that have met share it until one learns more.
    knowledge: Option<Rc<[Knowledge; PLANES]>>,
}

pub struct Group {
    pub index: GroupIndex,
    pub command: CommandIndex,
    pub horizon: Tick,
    pub first_tick: Tick,
    /// By plane, every item's accesses before this tick are known to all.
    pub floor: [Tick; PLANES],
    /// The plane that orders shared memory.
    pub shared_plane: usize,
    pub shared: Option<RegionId>,
    /// The launch's promise, but at most `Device`.
    pub narrowest: Scope,
    /// Cells that this group has moved out of line, as region and offset.
    pub spilled: Vec<(RegionId, u64)>,
    lanes: Vec<Lane>,
    /// The tick at which the last barrier ended.
    phase: Tick,
    latest: Tick,
    common: [Knowledge; PLANES],
    /// Whether any lane has, or since the last barrier has had, knowledge of its own.
    lanes_know: bool,
    fenced: bool,
    split: bool,
    syncs_waves: bool,
}

impl Group {
    /// `former` is an ended group, whose allocations this one takes over.
    pub fn new(
        index: GroupIndex,
        tick: Tick,
        items: u32,
        has_shared: bool,
        former: Option<&mut Self>,
        timeline: &Timeline,
    ) -> Self {
        let command = timeline.command_of(index);
        let split = command.info.language == Language::OpenCl;
        let launch = command.info.launch;
        let (mut lanes, shared) =
            former.map(|former| (std::mem::take(&mut former.lanes), former.shared)).unwrap_or_default();
        lanes.resize(items as usize, Lane::default());
        Self {
            index,
            command: timeline.group(index).command,
            horizon: command.horizon,
            first_tick: tick,
            floor: [0; PLANES],
            shared_plane: usize::from(split && has_shared),
            shared,
            narrowest: launch
                .map_or(Scope::Thread, |launch| normal_scope(launch.narrowest_scope).min(Scope::Device)),
            spilled: Vec::new(),
            lanes,
            phase: tick,
            latest: tick,
            common: [
                Knowledge { known: command.known.clone(), ..Knowledge::default() },
                Knowledge::default(),
            ],
            lanes_know: false,
            fenced: false,
            split,
            syncs_waves: launch.is_none_or(|launch| launch.syncs_waves),
        }
    }

    pub fn end(&mut self, timeline: &mut Timeline, joiner: &mut Joiner) {
        timeline.groups[self.index as usize].live = false;
        // What it has acquired from a concurrent command passes to the commands that follow it.
        if !timeline.runs_alone(self.command) {
            let passed_on = &mut timeline.commands[self.command as usize].passed_on;
            let own = self.lanes.iter().filter_map(|lane| lane.knowledge.as_deref());
            own.chain([&self.common]).for_each(|knowledge| joiner.join(passed_on, &knowledge[0].known));
        }
        self.lanes.clear();
        self.common = Default::default();
    }

    pub fn items(&self) -> u32 {
        self.lanes.len() as u32
    }

    #[inline]
    pub fn actor(&self, lane: u32) -> Actor {
        Actor { group: self.index, lane }
    }

    #[inline]
    pub fn planes(&self, spaces: Spaces) -> Planes {
        if self.split {
            Planes::new(
                spaces.contains(Spaces::GLOBAL),
                spaces.contains(Spaces::SHARED) && self.shared_plane == 1,
            )
        } else {
            Planes::new(spaces != Spaces::NONE, false)
        }
    }

    #[inline]
    pub fn tick(&self, lane: u32) -> Tick {
        self.lanes[lane as usize].tick.max(self.phase)
    }

    #[inline]
    pub fn advance(&mut self, lane: u32, timeline: &mut Timeline) {
        let tick = timeline.tick_after(self.tick(lane));
        self.lanes[lane as usize].tick = tick;
        self.latest = self.latest.max(tick);
    }

    /// Whether a release fence lies before the lane, its own or one behind a barrier.
    #[inline]
    pub fn is_fenced(&self, lane: u32) -> bool {
        self.fenced | self.lanes[lane as usize].fenced
    }

    #[inline]
    pub fn common_clock(&self, plane: usize) -> &Clock {
        &self.common[plane].known
    }

    #[inline]
    pub fn own_clock(&self, lane: u32, plane: usize) -> Option<&Clock> {
        self.lanes[lane as usize].knowledge.as_ref().map(|knowledge| &knowledge[plane].known)
    }

    /// Whether nothing but the group's next barrier can make this lane's access known to another.
    #[inline]
    pub fn is_sealed(&self, lane: u32, tick: Tick, plane: usize) -> bool {
        self.lanes.get(lane as usize).is_some_and(|lane| {
            lane.stopped_until >= self.phase
                && lane.stopped_for.contains(plane)
                && tick >= lane.released_until.max(self.floor[plane])
        })
    }

    #[inline]
    pub fn arrive(&mut self, lane: u32, spaces: Spaces) {
        let (planes, lane) = (self.planes(spaces), &mut self.lanes[lane as usize]);
        (lane.stopped_until, lane.stopped_for) = (self.phase, planes);
    }

    #[inline]
    pub fn exit(&mut self, lane: u32) {
        // A later sync of its wave could still count it as arrived.
        if !self.syncs_waves {
            let lane = &mut self.lanes[lane as usize];
            (lane.stopped_until, lane.stopped_for) = (Tick::MAX, Planes::ALL);
        }
    }

    fn knowledge_mut(lane: &mut Lane) -> &mut [Knowledge; PLANES] {
        Rc::make_mut(lane.knowledge.get_or_insert_default())
    }

    /// All that the lane knows, with its own accesses so far. Its tick must advance before its next.
    fn snapshot(
        &mut self,
        lane: u32,
        plane: usize,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) -> Snapshot {
        let slots = timeline.slots_for(self.index, self.items());
        let until = self.tick(lane) + 1;
        let mut clock = self.common[plane].known.clone();
        if let Some(own) = self.own_clock(lane, plane) {
            joiner.join(&mut clock, own);
        }
        self.lanes[lane as usize].released_until = until;
        Snapshot { clock, own: [(slots, self.floor[plane]), (slots + 1 + lane, until)] }
    }

    pub fn fence(&mut self, lane: u32, sync: Sync, timeline: &mut Timeline, joiner: &mut Joiner) {
        let levels = levels(self.narrowest, sync.scope);
        self.lanes_know = true;
        for plane in sync.planes.iter().filter(|_| !levels.is_empty()) {
            if sync.order.acquires() {
                let own = &mut Self::knowledge_mut(&mut self.lanes[lane as usize])[plane];
                own.commit(levels.clone(), joiner);
                for staged in &self.common[plane].staged[levels.clone()] {
                    joiner.join(&mut own.known, staged);
                }
            }
            if sync.order.releases() {
                let snapshot = self.snapshot(lane, plane, timeline, joiner);
                let lane = &mut self.lanes[lane as usize];
                Self::knowledge_mut(lane)[plane].released[levels.clone()].fill(snapshot);
                lane.fenced = true;
            }
        }
        if sync.order.releases() {
            self.advance(lane, timeline);
        }
    }

    /// The read of an atomic or of a volatile flag.
    pub fn receive(
        &mut self,
        lane: u32,
        sync: Sync,
        channel: &Channel,
        timeline: &Timeline,
        joiner: &mut Joiner,
    ) {
        for level in levels(self.narrowest, sync.scope) {
            let Some(clocks) = channel.get(Instance::around(self.actor(lane), level, timeline)) else {
                continue;
            };
            self.lanes_know = true;
            let planes = Self::knowledge_mut(&mut self.lanes[lane as usize]);
            for (plane, (own, held)) in planes.iter_mut().zip(clocks).enumerate() {
                let acquires = sync.order.acquires() && sync.planes.contains(plane);
                held.add_to(if acquires { &mut own.known } else { &mut own.staged[level] }, joiner);
            }
        }
    }

    /// The write of an atomic or of a volatile flag. The lane's tick must advance after it.
    pub fn publish(
        &mut self,
        lane: u32,
        sync: Sync,
        channel: &mut Channel,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) {
        let actor = self.actor(lane);
        channel.publisher = channel.publisher.filter(|&publisher| publisher == actor);
        for plane in self.planes(Spaces::ALL).iter() {
            let releases = sync.order.releases() && sync.planes.contains(plane);
            let now = releases.then(|| self.snapshot(lane, plane, timeline, joiner));
            let own = self.lanes[lane as usize].knowledge.as_ref().map(|knowledge| &knowledge[plane]);
            for level in levels(self.narrowest, sync.scope) {
                let fences = [own.map(|own| &own.released[level]), Some(&self.common[plane].released[level])];
                let snapshots = if now.is_some() { [now.as_ref(), None] } else { fences };
                for snapshot in snapshots.into_iter().flatten().filter(|snapshot| !snapshot.is_empty()) {
                    let clocks = channel.entry(Instance::around(actor, level, timeline), timeline);
                    clocks[plane].absorb(snapshot, joiner);
                }
            }
        }
    }

    /// Notes that other groups may come to know any access so far.
    pub fn note_publication(&self, timeline: &mut Timeline) {
        timeline.groups[self.index as usize].published = self.latest + 1;
    }

    /// Returns the tick at which the items go on.
    pub fn barrier(
        &mut self,
        scope: Scope,
        planes: Planes,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) -> Tick {
        self.phase = timeline.tick_after(self.latest);
        self.latest = self.phase;
        if self.lanes_know && !planes.is_empty() {
            self.gather(planes, joiner);
        }
        for plane in planes.iter() {
            self.floor[plane] = self.phase;
            if scope > Scope::Group {
                let (levels, common) = (levels(self.narrowest, scope), &mut self.common[plane]);
                common.commit(levels.clone(), joiner);
                let own = [(timeline.slots_for(self.index, self.lanes.len() as u32), self.phase), (0, 0)];
                common.released[levels].fill(Snapshot { clock: common.known.clone(), own });
                self.fenced = true;
            }
        }
        self.phase
    }

    /// Moves the lanes' own knowledge into the group's.
    fn gather(&mut self, planes: Planes, joiner: &mut Joiner) {
        let keeps_some = planes != self.planes(Spaces::ALL);
        let mut previous = None;
        for lane in &mut self.lanes {
            self.fenced |= lane.fenced;
            let Some(own) = &lane.knowledge else { continue };
            if previous.as_ref().is_none_or(|previous| !Rc::ptr_eq(previous, own)) {
                // What was released or staged within the group, the barrier itself has made known.
                planes.iter().for_each(|plane| self.common[plane].share(&own[plane], DEVICE, joiner));
                previous = Some(own.clone());
            }
            if !keeps_some {
                lane.knowledge = None;
            }
        }
        self.lanes_know = keeps_some;
    }

    /// The lanes, which must exist, meet. Returns the tick at which they go on.
    pub fn sync_wave(
        &mut self,
        members: impl Iterator<Item = u32> + Clone,
        scope: Scope,
        planes: Planes,
        timeline: &mut Timeline,
        joiner: &mut Joiner,
    ) -> Tick {
        let tick =
            timeline.tick_after(members.clone().map(|lane| self.tick(lane)).max().unwrap_or(self.phase));
        self.latest = self.latest.max(tick);
        let slots = timeline.slots_for(self.index, self.items());
        let mut met: [Knowledge; PLANES] = Default::default();
        let mut fenced = scope > Scope::Wave;
        let mut previous = None;
        for lane in members.clone().map(|lane| &self.lanes[lane as usize]) {
            fenced |= lane.fenced;
            if let Some(own) = &lane.knowledge
                && previous.is_none_or(|previous| !Rc::ptr_eq(previous, own))
            {
                planes.iter().for_each(|plane| met[plane].share(&own[plane], WAVE, joiner));
                previous = Some(own);
            }
        }
        for plane in planes.iter() {
            let met = &mut met[plane];
            members.clone().for_each(|lane| met.known.raise(slots + 1 + lane, tick));
            if scope > Scope::Wave {
                let levels = levels(self.narrowest, scope);
                met.share(&self.common[plane], WAVE, joiner);
                met.commit(levels.clone(), joiner);
                let own = [(slots, self.floor[plane]), (0, 0)];
                met.released[levels].fill(Snapshot { clock: met.known.clone(), own });
            }
        }
        let (met, keeps_some) = (Rc::new(met), planes != self.planes(Spaces::ALL));
        for lane in members {
            let lane = &mut self.lanes[lane as usize];
            (lane.tick, lane.released_until, lane.fenced) = (tick, tick, fenced);
            if keeps_some && lane.knowledge.is_some() {
                planes.iter().for_each(|plane| Self::knowledge_mut(lane)[plane] = met[plane].clone());
            } else {
                lane.knowledge = Some(met.clone());
            }
        }
        self.lanes_know = true;
        tick
    }
}

/// The order and reach of a fence or an atomic.
#[derive(Clone, Copy, Debug)]
pub struct Sync {
    pub order: Order,
    pub scope: Scope,
    /// The planes that `order` applies to.
    pub planes: Planes,
}

/// Launches have no clusters, so a cluster is one group.
#[inline]
pub fn normal_scope(scope: Scope) -> Scope {
    if scope == Scope::Cluster { Scope::Group } else { scope }
}
