//! A running launch: it starts groups and gives them turns, as the scheduler says.

use std::rc::Rc;
use std::sync::Arc;

use atomscope_checker::{self as checker, CommandId, GroupShape};
use atomscope_image::abi::{GRID_CELL_BYTES, Wait};
use atomscope_report::observation::Command;
use atomscope_report::session;

use super::ascend;
use super::barriers::BarrierObserver;
use super::fast_path::MachineHandle;
use super::group_state::{DetectorIds, GroupState, LaunchState};
use super::hooks::{CHECK_HOOKS, FULL_CHECK_HOOKS, HOOKS};
use super::machine::Machine;
use super::memory::bits::{Bits, Written};
use super::memory::{SharedMemory, Source};
use super::recorder::CommandInfo;
use super::scheduler::{LaunchSchedule, Round};
use crate::cpu::engine::{Activity, Task};
use crate::cpu::group::{Runner, Turn};
use crate::cpu::kernel::{crash, unflatten};
use crate::{Address, Grain};

/// Room for one live group, reused from group to group.
pub struct Resident {
    pub runner: Runner,
    /// Owned. The runner's header points to it too.
    state: *mut GroupState,
}

impl Resident {
    /// Between turns.
    pub fn state(&self) -> &GroupState {
        // SAFETY: only hooks change it, and none is running.
        unsafe { &*self.state }
    }

    fn turn(&mut self) -> Turn {
        // SAFETY: we own the group, and the observer ends with this turn.
        let mut observer = unsafe { BarrierObserver::new(self.state) };
        loop {
            match self.runner.turn(&mut observer) {
                Turn::Deadlock => {
                    observer.deadlocked(self.runner.waiting_items());
                    self.runner.break_deadlock(&mut observer);
                }
                turn => return turn,
            }
        }
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and no work-item runs again.
        drop(unsafe { Box::from_raw(self.state) });
    }
}

pub struct RunningLaunch {
    task: Arc<Task>,
    pub state: Rc<LaunchState>,
    valid_shared_bytes: Rc<Bits>,
    /// `None` for a kernel that the user left out.
    progress: Option<session::Launch>,
    pub schedule: LaunchSchedule,
    pub residents: Vec<Resident>,
    spare: Option<Resident>,
    accesses: u64,
}

impl RunningLaunch {
    pub fn begin(machine: &mut Machine, task: Arc<Task>, state: LaunchState, is_checked: bool) -> Self {
        let LaunchState { dispatch, program, device, shared_layout } = &state;
        let (name, dialect) = (dispatch.name(), dispatch.dialect());
        let items = dispatch.groups.saturating_mul(dispatch.group_items.into());
        let progress = is_checked.then(|| session::Launch::start(name, dialect, dispatch.groups, items));
        if !is_checked {
            session::unchecked(name);
        }
        let launch = Some(checker::Launch {
            group_size: dispatch.launch.group_size,
            wave_width: dispatch.wave_width,
            narrowest_scope: program.narrowest_scope,
            syncs_waves: program.syncs_waves,
        });
        let info = CommandInfo {
            command: Command::Kernel(name.into()),
            dialect,
            shared_layout: shared_layout.clone(),
        };
        let command = checker::Command {
            tag: machine.recorder.tag(info),
            device: *device,
            orders_spaces_separately: dispatch.language().rules().orders_spaces_separately,
            launch,
        };
        machine.detector.begin_command(CommandId(task.id), command);
        if let Some(cell) = &dispatch.grid_cell {
            let (allocations, cell) = (&mut machine.memory.allocations, cell.as_ptr() as Address);
            allocations.add(&mut machine.detector, cell, GRID_CELL_BYTES, Source::GridCell, Grain::Coarse);
        }
        Self {
            task,
            valid_shared_bytes: Rc::new(shared_layout.valid_bytes(dispatch.shared_bytes)),
            progress,
            schedule: machine.scheduler.begin_launch(dispatch.groups),
            state: Rc::new(state),
            residents: Vec::new(),
            spare: None,
            accesses: 0,
        }
    }

    pub fn is_over(&self) -> bool {
        self.state.dispatch.has_failed() || self.residents.is_empty() && !self.schedule.has_unstarted_groups()
    }

    /// Gives each live group a turn. With none, it runs a new one.
    pub fn round(&mut self, machine: MachineHandle) -> Activity {
        if self.residents.is_empty() {
            self.start_group(machine);
            return Activity::Working;
        }
        let mut live: Vec<Option<Resident>> = self.residents.drain(..).map(Some).collect();
        let (changes_before, order) =
            machine.with(|machine| (machine.scheduler.changes, machine.scheduler.turn_order(live.len())));
        let mut round =
            Round { changes_before, any_group_finished: false, any_busy: false, any_polls: false };
        for position in order {
            let Some(resident) = &mut live[position] else { continue };
            match self.turn(machine, resident) {
                Turn::Done => (round.any_group_finished, self.spare) = (true, live[position].take()),
                turn => {
                    round.any_busy |= turn == Turn::Busy;
                    round.any_polls = round.any_polls
                        || resident.runner.waiting_items().any(|item| item.wait == Wait::Poll);
                }
            }
        }
        self.residents.extend(live.into_iter().flatten());
        machine.with(|machine| machine.scheduler.end_round(&mut self.schedule, round))
    }

    /// Starts as many more groups as the scheduler wants. Returns whether that is any.
    pub fn add_groups(&mut self, machine: MachineHandle) -> bool {
        let (live, most) = (self.residents.len() as u64, self.state.dispatch.resident_groups());
        let count = machine.with(|machine| machine.scheduler.groups_to_add(&mut self.schedule, live, most));
        (0..count).for_each(|_| self.start_group(machine));
        count > 0
    }

    fn start_group(&mut self, machine: MachineHandle) {
        let mut resident = self.spare.take().unwrap_or_else(|| self.new_resident(machine));
        let dispatch = &self.state.dispatch;
        machine.with(|Machine { scheduler, detector, .. }| {
            // SAFETY: the resident's last group, if any, is done.
            let state = unsafe { &mut *resident.state };
            let (index, order) = scheduler.next_group(&mut self.schedule);
            state.position = unflatten(index, dispatch.launch.group_count);
            state.shared.written.forget_all();
            state.core = dispatch.is_core().then(Box::default);
            let shape = GroupShape {
                position: state.position,
                items: dispatch.group_items,
                async_actors: if dispatch.is_core() { ascend::ASYNC_ACTORS } else { 0 },
                shared_bytes: dispatch.shared_bytes as u64,
            };
            state.ids = self.progress.is_some().then(|| {
                let group = detector.begin_group(CommandId(self.task.id), shape);
                DetectorIds { group, shared: detector.shared_region(group) }
            });
            resident.runner.begin(state.position, order, resident.state.cast());
        });
        if self.turn(machine, &mut resident) != Turn::Done {
            return self.residents.push(resident);
        }
        self.spare = Some(resident);
    }

    fn new_resident(&self, machine: MachineHandle) -> Resident {
        let dispatch = &self.state.dispatch;
        // The pipes of an Ascend core must hear of every access, so none of them takes the fast path.
        let check_hooks = if dispatch.is_core() { &FULL_CHECK_HOOKS } else { &CHECK_HOOKS };
        let runner = Runner::new(dispatch, &HOOKS, Some(check_hooks));
        let state = GroupState {
            machine,
            launch: self.state.clone(),
            ids: None,
            position: [0; 3],
            first_site: self.state.program.first_site,
            shared: SharedMemory {
                start: runner.shared() as Address,
                bytes: dispatch.shared_bytes,
                written: Written::initially(dispatch.shared_bytes, false),
                valid: self.valid_shared_bytes.clone(),
            },
            items: runner.items(),
            core: None,
        };
        Resident { runner, state: Box::into_raw(Box::new(state)) }
    }

    fn turn(&mut self, machine: MachineHandle, resident: &mut Resident) -> Turn {
        machine.prepare_turn();
        let before = machine.with(|machine| machine.meter.accesses);
        let turn = crash::in_kernel(self.state.dispatch.name(), true, || resident.turn());
        machine.with(|machine| {
            self.accesses += machine.meter.accesses - before;
            if let (Turn::Done, Some(ids)) = (turn, resident.state().ids) {
                machine.detector.end_group(ids.group);
            }
            machine.record_new_races();
            machine.enforce_memory_limit(1);
        });
        turn
    }

    pub fn show_progress(&mut self) {
        if let Some(progress) = &mut self.progress {
            progress.progress(self.schedule.started() - self.residents.len() as u64);
        }
    }

    /// Once it [`Self::is_over`]. One that failed is reported as not finished.
    pub fn end(self, machine: &mut Machine) {
        let dispatch = &self.state.dispatch;
        for ids in self.residents.iter().filter_map(|resident| resident.state().ids) {
            machine.detector.end_group(ids.group);
        }
        if let Some(cell) = &dispatch.grid_cell {
            machine.memory.allocations.remove(&mut machine.detector, cell.as_ptr() as Address, None);
        }
        machine.detector.end_command(CommandId(self.task.id));
        machine.record_everything();
        if let Some(progress) = self.progress.filter(|_| !dispatch.has_failed()) {
            progress.finish(self.accesses);
        }
        self.task.finish_launch(dispatch);
    }
}
