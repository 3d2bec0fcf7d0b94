//! A checked launch, and when it starts more groups.
//!
//! Groups run one at a time. When none of the live ones has finished for some rounds, the launch is
//! *stalled*: it doubles their number, and the executor starts other commands. Only rounds are
//! counted, never time, so that a run repeats.

use std::rc::Rc;
use std::sync::Arc;

use atomscope_checker::{self as checker, Checker, CommandId};
use atomscope_image::Language;
use atomscope_image::abi::{GRID_CELL_BYTES, Wait};

use super::barriers::Watcher;
use super::bits::Written;
use super::hooks::{CHECK_HOOKS, CORE_HOOKS, HOOKS};
use super::machine::{Live, Machine, Plan};
use super::regions::Source;
use super::schedule::GroupOrder;
use crate::cpu::{Activity, Task, crash};
use crate::group::{Runner, Turn, unflatten};
use crate::{Grain, report};

/// A launch is stalled once its rounds add up to this. One in which work-items only repeat themselves
/// counts in full. Less, in turn, goes to one in which they poll and put back all that they change (idle
/// workers that look into locked queues), to one in which they poll in new states, and to real work.
const STALLED: u32 = 256;
const WEIGHT_OF_UNDOING: u32 = 128;
const WEIGHT_OF_BUSY: u32 = 16;
const WEIGHT_OF_WORKING: u32 = 1;

pub struct Resident {
    pub runner: Runner,
    /// Owned. The runner's header points to it too.
    live: *mut Live,
}

impl Resident {
    /// Between turns.
    pub fn live(&self) -> &Live {
        // SAFETY: only hooks change it, and none is running.
        unsafe { &*self.live }
    }

    fn turn(&mut self) -> Turn {
        // SAFETY: we own the group, and the watcher ends with this turn.
        let mut watcher = unsafe { Watcher::new(self.live) };
        loop {
            match self.runner.turn(&mut watcher) {
                Turn::Deadlock => {
                    watcher.deadlocked(self.runner.waiting_items());
                    self.runner.break_deadlock(&mut watcher);
                }
                turn => return turn,
            }
        }
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and no work-item runs again.
        drop(unsafe { Box::from_raw(self.live) });
    }
}

/// The machine, for the code that runs kernels: their hooks borrow it, so this holds no borrow.
#[derive(Clone, Copy)]
pub struct Shared(pub *mut Machine);

impl Shared {
    /// `body` must not run a kernel.
    pub fn with<T>(self, body: impl FnOnce(&mut Machine) -> T) -> T {
        // SAFETY: the executor owns the machine for ever, and only a running kernel's hooks alias it.
        body(unsafe { &mut *self.0 })
    }
}

pub struct Running {
    task: Arc<Task>,
    command: CommandId,
    pub plan: Rc<Plan>,
    /// `None` for a kernel that the user left out.
    progress: Option<report::Launch>,
    order: GroupOrder,
    started: u64,
    pub residents: Vec<Resident>,
    spare: Option<Resident>,
    stall: u32,
    accesses: u64,
}

impl Running {
    pub fn begin(machine: &mut Machine, task: Arc<Task>, command: CommandId, plan: Plan) -> Self {
        let dispatch = &plan.dispatch;
        let (name, patterns) = (dispatch.name(), &machine.settings.kernels);
        let is_checked = patterns.is_empty()
            || patterns.iter().any(|pattern| wildmatch::WildMatch::new(pattern).matches(name));
        let items = dispatch.groups.saturating_mul(dispatch.group_items.into());
        let progress = is_checked.then(|| report::Launch::start(name, dispatch.groups, items));
        if !is_checked {
            report::unchecked(name);
        }
        let language = match dispatch.language() {
            Language::Cuda => checker::Language::Cuda,
            Language::Hip => checker::Language::Hip,
            Language::OpenCl => checker::Language::OpenCl,
            Language::Ascend => checker::Language::Ascend,
        };
        let launch = Some(checker::Launch {
            group_size: dispatch.launch.group_size,
            wave_width: dispatch.wave_width,
            narrowest_scope: plan.program.narrowest_scope,
            syncs_waves: plan.program.syncs_waves,
        });
        let described =
            checker::Command { name: name.into(), tag: plan.tag(), device: plan.device, language, launch };
        machine.checker.begin_command(command, described);
        if let Some(cell) = &dispatch.grid_cell {
            machine.regions.add(
                &mut machine.checker,
                cell.as_ptr() as usize,
                GRID_CELL_BYTES,
                Source::GridCell,
                Grain::Coarse,
            );
        }
        let order = GroupOrder::new(machine.settings.schedule, dispatch.groups, &mut machine.random);
        let (plan, residents) = (Rc::new(plan), Vec::new());
        Self {
            task,
            command,
            plan,
            progress,
            order,
            started: 0,
            residents,
            spare: None,
            stall: 0,
            accesses: 0,
        }
    }

    pub fn has_unstarted_groups(&self) -> bool {
        self.started < self.plan.dispatch.groups
    }

    pub fn is_over(&self) -> bool {
        self.plan.dispatch.has_failed() || self.residents.is_empty() && !self.has_unstarted_groups()
    }

    pub fn is_stalled(&self) -> bool {
        self.stall >= STALLED
    }

    /// Gives each live group a turn. With none, it runs a new one.
    pub fn round(&mut self, machine: Shared) -> Activity {
        if self.residents.is_empty() {
            self.start_group(machine);
            return Activity::Working;
        }
        let (changes, before) = (machine.with(|machine| machine.changes), self.residents.len());
        let (mut activity, mut only_computes) = (Activity::Waiting, true);
        for mut resident in std::mem::replace(&mut self.residents, Vec::with_capacity(before)) {
            match self.turn(machine, &mut resident) {
                Turn::Done => {
                    self.spare = Some(resident);
                    continue;
                }
                Turn::Busy => activity = Activity::Busy,
                Turn::Waiting | Turn::Deadlock => {}
            }
            only_computes =
                only_computes && resident.runner.waiting_items().all(|item| item.wait != Wait::Poll);
            self.residents.push(resident);
        }
        if self.residents.len() < before {
            self.stall = 0;
            return Activity::Working;
        }
        let changes_now = machine.with(|machine| machine.changes);
        if changes_now != changes {
            activity = Activity::Working;
        }
        self.stall = self.stall.saturating_add(match activity {
            Activity::Waiting => STALLED,
            Activity::Busy if !only_computes => WEIGHT_OF_BUSY,
            Activity::Working if !only_computes && changes_now.are_undone_since(changes) => WEIGHT_OF_UNDOING,
            Activity::Busy | Activity::Working => WEIGHT_OF_WORKING,
        });
        activity
    }

    /// Doubles the live groups of a stalled launch. Returns whether it could start any.
    pub fn admit(&mut self, machine: Shared) -> bool {
        let (dispatch, live) = (&self.plan.dispatch, self.residents.len() as u64);
        let room = dispatch.resident_groups().saturating_sub(live).min(dispatch.groups - self.started);
        if room > 0 {
            self.stall = 0;
            (0..room.min(live)).for_each(|_| self.start_group(machine));
        }
        room > 0
    }

    fn start_group(&mut self, machine: Shared) {
        let mut resident = self.spare.take().unwrap_or_else(|| self.new_resident(machine));
        let dispatch = &self.plan.dispatch;
        machine.with(|machine| {
            // SAFETY: the resident's last group, if any, is done.
            let live = unsafe { &mut *resident.live };
            let (index, order) = self.order.take(&mut machine.random);
            live.position = unflatten(index, dispatch.launch.group_count);
            live.shared_written.forget_all();
            live.core = dispatch.is_core().then(Box::default);
            live.ids = self.progress.is_some().then(|| {
                let bytes = dispatch.shared_bytes as u64;
                let begin = if live.core.is_some() { Checker::begin_core } else { Checker::begin_group };
                let group =
                    begin(&mut machine.checker, self.command, live.position, dispatch.group_items, bytes);
                (group, machine.checker.shared_region(group))
            });
            resident.runner.begin(live.position, order, resident.live.cast());
            machine.changes.other(true);
        });
        self.started += 1;
        if self.turn(machine, &mut resident) != Turn::Done {
            return self.residents.push(resident);
        }
        self.spare = Some(resident);
    }

    fn new_resident(&self, machine: Shared) -> Resident {
        let dispatch = &self.plan.dispatch;
        let runner =
            Runner::new(dispatch, &HOOKS, Some(if dispatch.is_core() { &CORE_HOOKS } else { &CHECK_HOOKS }));
        let live = Live {
            machine: machine.0,
            plan: self.plan.clone(),
            ids: None,
            position: [0; 3],
            site_base: self.plan.program.base,
            shared_start: runner.shared() as usize,
            shared_bytes: dispatch.shared_bytes,
            shared_written: Written::initially(dispatch.shared_bytes, false),
            items: runner.items(),
            core: None,
        };
        Resident { runner, live: Box::into_raw(Box::new(live)) }
    }

    fn turn(&mut self, machine: Shared, resident: &mut Resident) -> Turn {
        let before = machine.with(|machine| {
            machine.epoch += 1;
            machine
                .checker
                .coming_shadow()
                .into_iter()
                .for_each(|unused| machine.prefault.look_ahead(unused));
            machine.accesses
        });
        let turn = crash::in_kernel(self.plan.dispatch.name(), true, || resident.turn());
        machine.with(|machine| {
            self.accesses += machine.accesses - before;
            if let (Turn::Done, Some((group, _))) = (turn, resident.live().ids) {
                machine.checker.end_group(group);
            }
            machine.record_new_races();
            machine.mind_memory_limit(1);
        });
        turn
    }

    pub fn show_progress(&mut self) {
        if let Some(progress) = &mut self.progress {
            progress.progress(self.started - self.residents.len() as u64);
        }
    }

    /// Once it [`Self::is_over`]. One that failed is reported as not finished.
    pub fn end(self, machine: Shared) {
        let dispatch = &self.plan.dispatch;
        machine.with(|machine| {
            for (group, _) in self.residents.iter().filter_map(|resident| resident.live().ids) {
                machine.checker.end_group(group);
            }
            if let Some(cell) = &dispatch.grid_cell {
                machine.regions.remove(&mut machine.checker, cell.as_ptr() as usize, None);
            }
            machine.checker.end_command(self.command);
            machine.record_everything();
        });
        if let Some(progress) = self.progress.filter(|_| !dispatch.has_failed()) {
            progress.finish(self.accesses);
        }
        self.task.finish_launch(dispatch);
    }
}
