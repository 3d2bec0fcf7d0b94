//! Random runs of one shape: many work-items use a cell, and their groups release afterwards, now and then with a flaw.
//! [`crate::generator`] seldom makes these. A record that is wrongly forgotten shows only to a writer that knows
//! all the others, so at each moment a new group acquires what there is, and writes.

use std::collections::VecDeque;

use atomscope_atomics::{Order, Scope, Spaces};
use atomscope_checker::{Atomic, Command, Effect, Launch, SpaceOrder, Usage};

use crate::dice::Dice;
use crate::plain::Plain;
use crate::properties::{listing, seeds};
use crate::script::{DATA, FLAG, word};
use crate::trace::{Bytes, Does, Replay, Step, Touch, Who};

const OTHER_FLAG: Bytes = word(48);

fn touch(does: Does, bytes: Bytes, used: bool) -> Touch {
    let usage = Usage { used, ..Usage::default() };
    Touch { does, bytes, volatile: false, in_lockstep: false, is_one_way: false, usage }
}

fn atomic(effect: Effect, order: Order, scope: Scope, bytes: Bytes, used: bool) -> Touch {
    touch(Does::Atomic(Atomic { effect, order, scope }), bytes, used)
}

struct Run {
    dice: Dice,
    steps: Vec<Step>,
    plain: Plain,
    /// By group and lane, the steps that are to come.
    groups: Vec<Vec<VecDeque<Step>>>,
    // What all the run's groups do, unless they have a flaw.
    launch: Launch,
    usual_use: Touch,
    usual_scope: Scope,
    style: usize,
    /// A percentage.
    flaws: usize,
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let launch = Launch {
            group_size: [dice.pick(&[1, 2, 3, 4, 8]), 1, 1],
            wave_width: 2,
            narrowest_scope: dice.pick(&[Scope::Thread, Scope::Group, Scope::Group, Scope::Device]),
            syncs_waves: dice.chance(25),
        };
        let space_order = dice.pick(&[SpaceOrder::Together, SpaceOrder::ByFlags, SpaceOrder::Separate]);
        let mut run = Self {
            launch,
            usual_use: Self::any_use(&mut dice, Scope::Device),
            usual_scope: dice.pick(&[Scope::Device, Scope::Device, Scope::System]),
            style: dice.below(4),
            flaws: dice.pick(&[1, 4, 12]),
            dice,
            steps: Vec::new(),
            plain: Plain::default(),
            groups: Vec::new(),
        };
        run.push(Step::Submit { after: Vec::new() });
        run.push(Step::Begin(0, Command { launch: Some(launch), space_order, ..Command::default() }));
        run
    }

    fn any_use(dice: &mut Dice, scope: Scope) -> Touch {
        let (effect, used) = (dice.pick(&[Effect::Load, Effect::Update]), dice.chance(30));
        if dice.chance(60) {
            atomic(effect, Order::Relaxed, scope, DATA, used)
        } else {
            touch(Does::Read, DATA, true)
        }
    }

    /// Leaves out an access that would race.
    fn push(&mut self, step: Step) {
        let mut plain = self.plain.clone();
        if plain.step(&step).is_empty() {
            self.plain = plain;
            self.steps.push(step);
        }
    }

    fn is_flawed(&mut self) -> bool {
        self.dice.chance(self.flaws)
    }

    fn scope(&mut self) -> Scope {
        let any = self.dice.pick(&[Scope::Wave, Scope::Group, Scope::Device, Scope::System]);
        if self.is_flawed() { any.max(self.launch.narrowest_scope) } else { self.usual_scope }
    }

    fn spaces(&mut self) -> Spaces {
        if self.is_flawed() {
            self.dice.pick(&[Spaces::GLOBAL, Spaces::SHARED, Spaces::NONE])
        } else {
            Spaces::ALL
        }
    }

    fn use_cell(&mut self, who: Who) -> Step {
        let scope = self.scope();
        Step::Touch(who, if self.is_flawed() { Self::any_use(&mut self.dice, scope) } else { self.usual_use })
    }

    fn fence(&mut self, who: Who) -> Step {
        Step::Fence(who, Order::SeqCst, self.scope(), self.spaces())
    }

    fn ticket(&mut self, who: Who) -> Step {
        let effect = if self.is_flawed() { Effect::Store } else { Effect::Update };
        let cell = if self.is_flawed() { OTHER_FLAG } else { FLAG };
        Step::Touch(who, atomic(effect, Order::Relaxed, self.scope(), cell, true))
    }

    fn stray_step(&mut self, who: Who) -> Step {
        match self.dice.below(5) {
            0 => self.use_cell(who),
            1 => self.fence(who),
            2 => Step::Touch(who, atomic(Effect::Update, Order::Relaxed, self.scope(), OTHER_FLAG, true)),
            3 => Step::Touch(who, atomic(Effect::Store, Order::Relaxed, self.scope(), DATA, false)),
            _ => self.ticket(who),
        }
    }

    fn program(&mut self, who: Who, spaces: Spaces) -> VecDeque<Step> {
        let mut steps: Vec<Step> =
            (0..self.dice.pick(&[0, 1, 1, 1, 2])).map(|_| self.use_cell(who)).collect();
        let (barrier, leads) = (Step::Arrive(who, spaces), who.lane == 0);
        steps.extend(match self.style {
            0 | 1 if leads => vec![self.fence(who), barrier, self.ticket(who)],
            0 | 1 => vec![self.fence(who), barrier],
            2 if leads => vec![barrier, self.fence(who), self.ticket(who)],
            2 => vec![barrier],
            _ => vec![self.fence(who), self.ticket(who)],
        });
        let mut program = VecDeque::new();
        for step in steps.into_iter().chain([Step::Exit(who)]) {
            if self.is_flawed() {
                program.push_back(self.stray_step(who));
            }
            if matches!(step, Step::Exit(_)) || !self.is_flawed() {
                program.push_back(step);
            }
        }
        program
    }

    fn begin_group(&mut self) {
        let (group, items, spaces) = (self.groups.len(), self.launch.group_size[0], self.spaces());
        self.push(Step::BeginGroup { command: 0, items });
        let lanes = (0..items).map(|lane| self.program(Who { group, lane }, spaces)).collect();
        self.groups.push(lanes);
    }

    /// A lane that waits has its barrier as its next step.
    fn running(&self) -> Vec<Who> {
        let lanes = self.groups.iter().enumerate().flat_map(|(group, lanes)| {
            (0..).zip(lanes).map(move |(lane, steps)| (Who { group, lane }, steps.front()))
        });
        lanes
            .filter(|(_, next)| !matches!(next, None | Some(Step::Barrier(..))))
            .map(|(who, _)| who)
            .collect()
    }

    fn advance(&mut self, who: Who) {
        let program = &mut self.groups[who.group][who.lane as usize];
        let step = program.pop_front().expect("it runs");
        if let Step::Arrive(_, spaces) = step {
            program.push_front(Step::Barrier(who.group, Scope::Group, spaces));
        }
        self.push(step);
        if self.running().iter().all(|other| other.group != who.group) {
            let mut waits: Vec<Step> =
                self.groups[who.group].iter_mut().filter_map(VecDeque::pop_front).collect();
            self.push(waits.pop().unwrap_or(Step::EndGroup(who.group)));
        }
    }

    /// Returns whether the writer has a race.
    fn compare_for_a_writer(&mut self, seed: u64) -> bool {
        let (running, newcomer) = (self.running(), Who { group: self.groups.len(), lane: 0 });
        let who =
            if running.is_empty() || self.dice.chance(70) { newcomer } else { self.dice.pick(&running) };
        let mut steps = self.steps.clone();
        steps.push(Step::BeginGroup { command: 0, items: 1 });
        let mut plain = self.plain.clone();
        plain.step(&steps[steps.len() - 1]);
        for cell in self.dice.pick(&[&[FLAG][..], &[FLAG], &[OTHER_FLAG], &[FLAG, OTHER_FLAG]]) {
            let acquire =
                Step::Touch(who, atomic(Effect::Load, Order::Acquire, self.usual_scope, *cell, true));
            if plain.clone().step(&acquire).is_empty() {
                plain.step(&acquire);
                steps.push(acquire);
            }
        }
        let narrow = atomic(Effect::Update, Order::Relaxed, self.launch.narrowest_scope, DATA, false);
        let store = touch(Does::Write { unchanged: false }, DATA, false);
        steps.push(Step::Touch(
            who,
            self.dice.pick(&[store, store, store, touch(Does::Read, DATA, true), narrow]),
        ));
        let expected = plain.step(&steps[steps.len() - 1]);
        for races in [Replay::races(&steps), Replay::races_without_fast_path(&steps)] {
            let is_real = |site| expected.iter().any(|&(earlier, _)| earlier == site);
            let agrees = races.is_empty() == expected.is_empty()
                && races.iter().all(|race| is_real(race.earlier.site.0 as usize));
            assert!(agrees, "{}expected {expected:?}, found {races:?}", listing(seed, &steps));
        }
        !expected.is_empty()
    }
}

pub fn agrees_with_the_plain_checker() {
    let mut by_verdict = [0, 0];
    for seed in 0..seeds() {
        let mut run = Run::new(seed);
        let (groups, overlap, staying) =
            (run.dice.pick(&[1, 3, 6]), run.dice.pick(&[0, 5, 30]), run.dice.pick(&[50, 100]));
        loop {
            let running = run.running();
            if run.groups.len() < groups && (running.is_empty() || run.dice.chance(overlap)) {
                run.begin_group();
                continue;
            }
            let Some(&first) = running.first() else { break };
            let who = if run.dice.chance(staying) { first } else { run.dice.pick(&running) };
            run.advance(who);
            if run.running().len() < 2 || run.dice.chance(15) {
                by_verdict[usize::from(run.compare_for_a_writer(seed))] += 1;
            }
        }
    }
    assert!(by_verdict.iter().all(|&count| count >= seeds()), "{by_verdict:?}");
}
