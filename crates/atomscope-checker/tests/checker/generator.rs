//! Random runs. Most random accesses race, so the plain checker vets each: one that would race is
//! set aside, and the run goes on without it, deep into correct synchronisation.

use atomscope_atomics::{Order, Scope, Spaces};
use atomscope_checker::{Atomic, Command, Effect, Launch, SpaceOrder, Usage};

use crate::dice::Dice;
use crate::plain::{Conflict, Plain};
use crate::trace::{Bytes, Does, GLOBAL_BYTES, Step, Touch, Who};

const WAVE_WIDTH: u32 = 2;

/// An access that would race if it followed the first `at` steps.
pub struct Racer {
    pub at: usize,
    pub step: Step,
    pub races: Vec<(usize, Conflict)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum LaneState {
    Running,
    Waiting,
    Exited,
}

/// Where a lane stands with its cluster's barrier.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arrival {
    Due,
    Made,
    Completed,
}

struct LiveGroup {
    number: usize,
    command: usize,
    lanes: Vec<LaneState>,
    /// What its next barrier orders.
    spaces: Spaces,
    /// The number of the first group of its cluster.
    cluster: usize,
    arrivals: Vec<Arrival>,
}

#[derive(Default)]
struct Queued {
    after: Vec<usize>,
    launch: Option<Launch>,
    begun: bool,
    groups_left: usize,
    cluster_groups: usize,
    ended: bool,
}

pub struct Generator {
    pub steps: Vec<Step>,
    pub racers: Vec<Racer>,
    dice: Dice,
    plain: Plain,
    model: SpaceOrder,
    keeps_warnings: bool,
    commands: Vec<Queued>,
    live: Vec<LiveGroup>,
    groups: usize,
    last: Option<Who>,
    // Each run has a temper of its own, as percentages and bounds.
    devices: usize,
    words: usize,
    most_items: usize,
    writing: usize,
    synchronising: usize,
    stopping: usize,
    staying: usize,
    lockstep: usize,
}

impl Generator {
    pub fn run(seed: u64, model: SpaceOrder, keeps_warnings: bool) -> Self {
        let mut dice = Dice::new(seed);
        let mut generator = Self {
            devices: dice.pick(&[1, 1, 2]),
            words: dice.pick(&[1, 2, 6]),
            most_items: dice.pick(&[1, 3, 5, 16]),
            writing: dice.pick(&[3, 30, 60]),
            synchronising: dice.pick(&[0, 25, 50, 85]),
            stopping: dice.pick(&[4, 12, 35]),
            staying: dice.pick(&[30, 75, 100]),
            lockstep: dice.pick(&[0, 0, 25, 90]),
            dice,
            steps: Vec::new(),
            racers: Vec::new(),
            plain: Plain::default(),
            model,
            keeps_warnings,
            commands: Vec::new(),
            live: Vec::new(),
            groups: 0,
            last: None,
        };
        for _ in 0..generator.dice.pick(&[60, 150, 300]) {
            if generator.live.is_empty() || generator.dice.chance(8) {
                generator.host_step();
            } else {
                generator.item_step();
            }
        }
        generator
    }

    fn commands_where(&self, test: impl Fn(&Queued) -> bool) -> Vec<usize> {
        (0..self.commands.len()).filter(|&command| test(&self.commands[command])).collect()
    }

    fn push(&mut self, step: Step) {
        self.plain.step(&step);
        self.steps.push(step);
    }

    fn host_step(&mut self) {
        let ready =
            self.commands_where(|new| !new.begun && new.after.iter().all(|&old| self.commands[old].ended));
        let unfinished = self.commands_where(|command| command.groups_left > 0);
        let ended = self.commands_where(|command| command.ended);
        if !ended.is_empty() && self.dice.chance(15) {
            let command = self.dice.pick(&ended);
            self.push(Step::Waited(command));
        } else if !unfinished.is_empty() && self.dice.chance(80) {
            let command = self.dice.pick(&unfinished);
            self.begin_cluster(command);
        } else if !ready.is_empty() && self.dice.chance(80) {
            let command = self.dice.pick(&ready);
            self.begin_command(command);
        } else {
            let after: Vec<usize> =
                (0..self.commands.len()).rev().take(3).filter(|_| self.dice.chance(40)).collect();
            self.commands.push(Queued { after: after.clone(), ..Queued::default() });
            self.push(Step::Submit { after });
        }
    }

    fn begin_command(&mut self, command: usize) {
        let launch = self.dice.chance(80).then(|| Launch {
            group_size: [1 + self.dice.below(self.most_items) as u32, 1, 1],
            wave_width: WAVE_WIDTH,
            narrowest_scope: self.dice.pick(&[
                Scope::Thread,
                Scope::Wave,
                Scope::Group,
                Scope::Cluster,
                Scope::Device,
                Scope::Device,
            ]),
            syncs_waves: self.dice.chance(40),
        });
        let groups_left = if launch.is_some() { self.dice.pick(&[1, 2, 4, 12]) } else { 1 };
        let may_have_clusters = self.model == SpaceOrder::Together && groups_left > 1;
        let cluster_groups = if may_have_clusters { self.dice.pick(&[1, 2, groups_left.min(4)]) } else { 1 };
        self.commands[command] =
            Queued { launch, begun: true, groups_left, cluster_groups, ..Queued::default() };
        let device = self.dice.below(self.devices) as u32;
        self.push(Step::Begin(command, Command { device, launch, space_order: self.model, tag: 0 }));
    }

    fn begin_cluster(&mut self, command: usize) {
        let groups = self.groups..self.groups + self.commands[command].cluster_groups;
        groups.clone().for_each(|_| self.begin_group(command, groups.start));
        if groups.len() > 1 {
            self.push(Step::FormCluster(groups));
        }
    }

    fn begin_group(&mut self, command: usize, cluster: usize) {
        let items = self.commands[command].launch.map_or(1, |launch| launch.group_size[0]);
        self.commands[command].groups_left -= 1;
        let (lanes, spaces) = (vec![LaneState::Running; items as usize], self.spaces());
        let arrivals = vec![Arrival::Due; lanes.len()];
        self.live.push(LiveGroup { number: self.groups, command, lanes, spaces, cluster, arrivals });
        self.groups += 1;
        self.push(Step::BeginGroup { command, items });
    }

    fn spaces(&mut self) -> Spaces {
        match self.model {
            SpaceOrder::Together => Spaces::ALL,
            _ => self.dice.pick(&[Spaces::ALL, Spaces::ALL, Spaces::GLOBAL, Spaces::SHARED, Spaces::NONE]),
        }
    }

    fn scope(&mut self, launch: Launch) -> Scope {
        let wide = if self.devices > 1 { Scope::System } else { Scope::Device };
        let scopes = [
            Scope::Thread,
            Scope::Wave,
            Scope::Group,
            Scope::Group,
            Scope::Cluster,
            Scope::Device,
            Scope::System,
        ];
        if self.dice.chance(50) { wide } else { self.dice.pick(&scopes).max(launch.narrowest_scope) }
    }

    fn item_step(&mut self) {
        let running = self.live.iter().flat_map(|group| {
            let lanes = (0..).zip(&group.lanes).filter(|(_, state)| **state == LaneState::Running);
            lanes.map(|(lane, _)| Who { group: group.number, lane })
        });
        let running: Vec<Who> = running.collect();
        let who = match self.last.filter(|who| running.contains(who)) {
            Some(who) if self.dice.chance(self.staying) => who,
            _ => self.dice.pick(&running),
        };
        self.last = Some(who);
        let live = self.live.iter().position(|group| group.number == who.group).expect("it runs");
        let Some(launch) = self.commands[self.live[live].command].launch else {
            let (offset, count) =
                self.dice.pick(&[(0, GLOBAL_BYTES), (0, 4096), (4096, 64), (0, 8), (2, 7), (4, 4096)]);
            let does =
                if self.dice.chance(self.writing) { Does::Write { unchanged: false } } else { Does::Read };
            let bytes = Bytes { shared: false, offset, count };
            self.attempt(
                who,
                Touch {
                    does,
                    bytes,
                    volatile: false,
                    in_lockstep: false,
                    is_one_way: false,
                    usage: Usage::default(),
                },
            );
            return self.stop(live, who, LaneState::Exited);
        };
        if self.dice.chance(self.stopping) {
            let state = self.dice.pick(&[LaneState::Waiting, LaneState::Exited]);
            self.stop(live, who, state);
        } else if self.commands[self.live[live].command].cluster_groups > 1 && self.dice.chance(35) {
            self.step_at_cluster(live, who);
        } else if self.dice.chance(self.lockstep / 3) {
            self.bring_together(live, who);
        } else if !self.dice.chance(self.synchronising) {
            let touch = self.data_access(launch);
            self.attempt(who, touch);
        } else if launch.syncs_waves && self.dice.chance(20) {
            self.sync_wave(live, who, launch);
        } else if self.dice.chance(35) {
            let order = self.dice.pick(&[Order::Acquire, Order::Release, Order::SeqCst, Order::SeqCst]);
            let step = Step::Fence(who, order, self.scope(launch), self.spaces());
            self.push(step);
        } else {
            let bytes =
                Bytes { shared: self.dice.chance(15), offset: self.dice.pick(&[48, 48, 56]), count: 4 };
            let touch = self.atomic(launch, bytes);
            self.attempt(who, touch);
        }
    }

    /// The work-item arrives or passes if it can. A phase completes if no lane is left to arrive.
    fn step_at_cluster(&mut self, live: usize, who: Who) {
        let order = self.dice.pick(&[Order::Release, Order::Release, Order::Relaxed]);
        let (cluster, own) = (self.live[live].cluster, &mut self.live[live].arrivals[who.lane as usize]);
        let step;
        (*own, step) = match *own {
            Arrival::Due => (Arrival::Made, Some(Step::ArriveAtCluster(who, order))),
            Arrival::Made => (Arrival::Made, None),
            Arrival::Completed => (Arrival::Due, Some(Step::PassClusterBarrier(who))),
        };
        step.into_iter().for_each(|step| self.push(step));
        let groups = self.live.iter().filter(|group| group.cluster == cluster);
        let mut lanes = groups.flat_map(|group| group.lanes.iter().zip(&group.arrivals));
        if lanes.all(|(state, arrival)| *state == LaneState::Exited || *arrival == Arrival::Made) {
            let groups = self.live.iter_mut().filter(|group| group.cluster == cluster);
            groups.for_each(|group| group.arrivals.fill(Arrival::Completed));
            self.push(Step::CompleteClusterPhase(who.group));
            for live in 0..self.live.len() {
                if self.live[live].cluster == cluster && self.dice.chance(50) {
                    self.pass_together(live);
                }
            }
        }
    }

    fn pass_together(&mut self, live: usize) {
        let LiveGroup { number: group, ref lanes, ref mut arrivals, .. } = self.live[live];
        let running: Vec<u32> =
            (0..).zip(lanes).filter(|(_, state)| **state == LaneState::Running).map(|each| each.0).collect();
        if !running.is_empty() && !lanes.contains(&LaneState::Waiting) {
            arrivals.fill(Arrival::Due);
            self.push(Step::ExpectAllToPass(group));
            running.into_iter().for_each(|lane| self.push(Step::PassClusterBarrier(Who { group, lane })));
        }
    }

    fn sync_wave(&mut self, live: usize, who: Who, launch: Launch) {
        let (wave, partner) = (who.lane / WAVE_WIDTH, who.lane ^ 1);
        let is_free = self.live[live].lanes.get(partner as usize) != Some(&LaneState::Waiting);
        let mask = if is_free { u64::MAX } else { 1 << (who.lane % WAVE_WIDTH) };
        let scope = if self.dice.chance(15) { self.scope(launch).max(Scope::Wave) } else { Scope::Wave };
        let spaces = self.spaces();
        self.push(Step::SyncWave { group: who.group, wave, mask, scope, spaces });
    }

    /// The work-item meets its partner, or if that has stopped or branched away, nobody.
    fn bring_together(&mut self, live: usize, who: Who) {
        let partner = who.lane ^ 1;
        let meets =
            self.live[live].lanes.get(partner as usize) == Some(&LaneState::Running) && self.dice.chance(85);
        let mask = if meets { 0b11 } else { 1 << (who.lane % WAVE_WIDTH) };
        self.push(Step::Together { group: who.group, wave: who.lane / WAVE_WIDTH, mask });
        if meets && self.dice.chance(50) {
            self.last = Some(Who { lane: partner, ..who });
        }
    }

    fn stop(&mut self, live: usize, who: Who, state: LaneState) {
        let LiveGroup { command, spaces, cluster, ref mut lanes, .. } = self.live[live];
        lanes[who.lane as usize] = state;
        let (runs, waits) = (lanes.contains(&LaneState::Running), lanes.contains(&LaneState::Waiting));
        self.push(if state == LaneState::Exited { Step::Exit(who) } else { Step::Arrive(who, spaces) });
        if !runs && waits {
            let scope = if self.dice.chance(10) { Scope::Device } else { Scope::Group };
            let may_be_bare = |launch: Launch| launch.syncs_waves && launch.narrowest_scope <= Scope::Group;
            let is_bare =
                self.model == SpaceOrder::ByFlags && self.commands[command].launch.is_some_and(may_be_bare);
            let barrier = match spaces {
                Spaces::NONE if is_bare => {
                    Step::BareBarrier(who.group, self.dice.pick(&[Spaces::ALL, Spaces::SHARED]))
                }
                _ => Step::Barrier(who.group, scope, spaces),
            };
            self.push(barrier);
            self.live[live].spaces = self.spaces();
            let waiting = self.live[live].lanes.iter_mut().filter(|state| **state == LaneState::Waiting);
            waiting.for_each(|state| *state = LaneState::Running);
        } else if self
            .live
            .iter()
            .all(|group| group.cluster != cluster || !group.lanes.contains(&LaneState::Running))
        {
            let ended: Vec<LiveGroup> = self.live.extract_if(.., |group| group.cluster == cluster).collect();
            ended.iter().for_each(|group| self.push(Step::EndGroup(group.number)));
            if self.commands[command].groups_left == 0
                && self.live.iter().all(|group| group.command != command)
            {
                self.commands[command].ended = true;
                self.push(Step::End(command));
            }
        }
    }

    fn atomic(&mut self, launch: Launch, bytes: Bytes) -> Touch {
        let effect = self.dice.pick(&[
            Effect::Load,
            Effect::Load,
            Effect::Store,
            Effect::Update,
            Effect::Update,
            Effect::Update,
        ]);
        let order =
            if self.dice.chance(self.synchronising) { self.dice.pick(Order::ALL) } else { Order::Relaxed };
        let order = match effect {
            Effect::Load => order.for_read(),
            Effect::Store => order.for_write(),
            Effect::Update => order,
        };
        let does = Does::Atomic(Atomic { effect, order, scope: self.scope(launch) });
        let usage = Usage { used: self.dice.chance(65), ..Usage::default() };
        Touch {
            does,
            bytes,
            volatile: false,
            in_lockstep: self.dice.chance(self.lockstep),
            is_one_way: self.dice.chance(30),
            usage,
        }
    }

    fn data_access(&mut self, launch: Launch) -> Touch {
        let count = self.dice.pick(&[4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 8, 2, 1]);
        let offset =
            if self.dice.chance(8) { 48 } else { self.dice.below(4 * self.words) as u64 / count * count };
        let bytes = Bytes { shared: self.dice.chance(20), offset, count };
        if self.dice.chance(20) {
            return self.atomic(launch, bytes);
        }
        let in_lockstep = self.dice.chance(self.lockstep);
        let volatile = in_lockstep || self.dice.chance(if self.keeps_warnings { 50 } else { 15 });
        if self.dice.chance(self.writing) {
            return Touch {
                does: Does::Write { unchanged: self.dice.chance(15) },
                bytes,
                volatile,
                in_lockstep,
                is_one_way: false,
                usage: Usage::default(),
            };
        }
        let (decides_branch, guards_atomic, seeds_cas) =
            (self.dice.chance(40), self.dice.chance(8), self.dice.chance(3));
        Touch {
            does: Does::Read,
            bytes,
            volatile,
            in_lockstep,
            is_one_way: !volatile && !bytes.shared && self.dice.chance(15),
            usage: Usage { used: true, decides_branch, guards_atomic, seeds_cas },
        }
    }

    fn attempt(&mut self, who: Who, touch: Touch) {
        let (step, mut plain) = (Step::Touch(who, touch), self.plain.clone());
        let races = plain.step(&step);
        if races.iter().all(|(_, conflict)| self.keeps_warnings && matches!(conflict, Conflict::Warning(_))) {
            self.plain = plain;
            self.steps.push(step);
        } else {
            self.racers.push(Racer { at: self.steps.len(), step, races });
        }
    }
}
