//! A live group: its items' ticks and knowledge.
//!
//! An item has no knowledge of its own until it synchronises with something other than its group's
//! barrier, so in most kernels a barrier only moves the group's floor.

mod barriers;
mod fences;
mod pipes;

use std::ops::Range;
use std::rc::Rc;

use atomscope_atomics::{Scope, Spaces};

use crate::clock::{Clock, Joiner, Tick};
use crate::event::{Language, RegionId};
use crate::knowledge::{Knowledge, PLANES, Planes, normal_scope};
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
    unbroken_ticks: Tick,
    /// Ticks of the same command's earlier groups, and buried ones among them: as many as are plain to see.
    pub siblings: Range<Tick>,
    pub buried_siblings: Range<Tick>,
    floor: [Tick; PLANES],
    /// The plane that orders shared memory.
    shared_plane: usize,
    pub shared: Option<RegionId>,
    /// The launch's promise, but at most `Device`.
    pub narrowest: Scope,
    /// Cells that this group has moved out of line, as region and offset.
    pub spilled: Vec<(RegionId, u64)>,
    /// The lanes from here on are an Ascend core's pipes.
    pub first_pipe: u32,
    lanes: Vec<Lane>,
    /// The tick at which the last barrier ended.
    phase: Tick,
    latest: Tick,
    common: [Knowledge; PLANES],
    /// Whether any lane has, or since the last barrier has had, knowledge of its own.
    lanes_know: bool,
    fenced: bool,
    planes_of_flags: [Planes; 4],
    syncs_waves: bool,
}

impl Group {
    pub fn blank() -> Self {
        Self {
            index: 0,
            command: 0,
            horizon: 0,
            first_tick: 0,
            unbroken_ticks: 0,
            siblings: 0..0,
            buried_siblings: 0..0,
            floor: [0; PLANES],
            shared_plane: 0,
            shared: None,
            narrowest: Scope::Thread,
            spilled: Vec::new(),
            first_pipe: u32::MAX,
            lanes: Vec::new(),
            phase: 0,
            latest: 0,
            common: Default::default(),
            planes_of_flags: Default::default(),
            lanes_know: false,
            fenced: false,
            syncs_waves: true,
        }
    }

    /// Starts a group in the place of a blank or ended one.
    pub fn begin(
        &mut self,
        index: GroupIndex,
        tick: Tick,
        items: u32,
        has_shared: bool,
        timeline: &Timeline,
    ) {
        let command = timeline.command_of(index);
        let split = command.info.language == Language::OpenCl;
        self.planes_of_flags = std::array::from_fn(|flags| match Spaces::from_flags(flags as u32) {
            spaces if split => {
                Planes::new(spaces.contains(Spaces::GLOBAL), spaces.contains(Spaces::SHARED) && has_shared)
            }
            spaces => Planes::new(spaces != Spaces::NONE, false),
        });
        self.shared_plane = usize::from(split && has_shared);
        (self.index, self.command, self.horizon) = (index, timeline.group(index).command, command.horizon);
        (self.first_tick, self.phase, self.latest, self.unbroken_ticks) = (tick, tick, tick, 1);
        (self.floor, self.lanes_know, self.fenced) = ([tick; PLANES], false, false);
        (self.narrowest, self.syncs_waves) = command.info.launch.map_or((Scope::Thread, true), |launch| {
            (normal_scope(launch.narrowest_scope).min(Scope::Device), launch.syncs_waves)
        });
        self.siblings = if timeline.runs_alone(self.command) { self.horizon..tick } else { 0..0 };
        self.buried_siblings =
            if timeline.has_buried_the_others(index) { self.siblings.clone() } else { 0..0 };
        self.first_pipe = u32::MAX;
        self.lanes.resize_with(items as usize, Lane::default);
        self.common[0].known = command.known.clone();
    }

    pub fn end(&mut self, timeline: &mut Timeline, joiner: &mut Joiner) {
        timeline.end_group(self.index);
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
        self.planes_of_flags[spaces.flags() as usize % self.planes_of_flags.len()]
    }

    /// The plane that orders a space, and the tick before which its records no longer matter: they
    /// are known to all who can still access it.
    #[inline]
    pub fn space(&self, shared: bool, timeline: &Timeline) -> (usize, Tick) {
        if shared { (self.shared_plane, self.floor(self.shared_plane)) } else { (0, timeline.settled) }
    }

    /// The same for release sequences, which may carry what a barrier's flags left out.
    pub fn stale_sequences(&self, shared: bool, timeline: &Timeline) -> Tick {
        if shared { self.first_tick } else { timeline.settled }
    }

    /// Every item's accesses before this tick are known to all.
    #[inline]
    pub fn floor(&self, plane: usize) -> Tick {
        self.floor[plane % PLANES]
    }

    /// The floor as a clock's entry: 0, which takes no room, before the first barrier.
    fn passed(&self, plane: usize) -> Tick {
        if self.floor[plane] > self.first_tick { self.floor[plane] } else { 0 }
    }

    /// True only of the group's own ticks, and of all those from before another group took any.
    #[inline]
    pub fn owns(&self, tick: Tick) -> bool {
        tick.wrapping_sub(self.first_tick) < self.unbroken_ticks
    }

    #[inline]
    pub fn tick(&self, lane: u32) -> Tick {
        self.lanes[lane as usize].tick.max(self.phase)
    }

    #[inline]
    pub fn try_tick(&self, lane: u32) -> Option<Tick> {
        Some(self.lanes.get(lane as usize)?.tick.max(self.phase))
    }

    #[inline(always)]
    fn tick_after(&mut self, tick: Tick, timeline: &mut Timeline) -> Tick {
        self.reach(timeline.tick_after(tick))
    }

    #[inline(always)]
    fn reach(&mut self, tick: Tick) -> Tick {
        if tick > self.latest {
            self.latest = tick;
            self.unbroken_ticks += Tick::from(tick - self.first_tick == self.unbroken_ticks);
        }
        tick
    }

    #[inline(always)]
    pub fn advance(&mut self, lane: u32, timeline: &mut Timeline) {
        self.advance_to(lane, timeline.tick_after(self.tick(lane)));
    }

    /// `next` is the tick that follows the lane's.
    #[inline(always)]
    pub fn advance_to(&mut self, lane: u32, next: Tick) {
        self.lanes[lane as usize].tick = self.reach(next);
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
    #[inline(always)]
    pub fn is_sealed(&self, lane: u32, tick: Tick, plane: usize) -> bool {
        let Some(lane) = self.lanes.get(lane as usize) else { return false };
        lane.stopped_until >= self.phase
            && lane.stopped_for.contains(plane)
            && tick >= lane.released_until
            && tick >= self.floor(plane)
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
}
