//! One run of a launch: it starts groups and gives them turns, as the scheduler says.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use atomscope_checker::{self as checker, CommandId};
use atomscope_image::abi::Wait;
use atomscope_report::observation::Command;
use atomscope_report::{Unseen, session};
use foldhash::HashMap;

use super::cluster;
use super::fast_path::MachineHandle;
use super::group_state::LaunchState;
use super::machine::Machine;
use super::memory::Source;
use super::memory::bits::Bits;
use super::recorder::CommandInfo;
use super::resident::Resident;
use super::scheduler::{GroupSerial, LaunchSchedule, Round, Who};
use super::screen::{Progress, Screened};
use crate::cpu::engine::{Activity, Links, Task};
use crate::cpu::group::Turn;
use crate::{Address, Grain, Schedule};

/// A turn takes about as long as this many accesses, besides those that it makes.
const COST_OF_TURN: u64 = 16;

/// What a run of a launch is for.
pub enum Purpose {
    /// Its effects are kept. So many trials came before it.
    Checked { task: Arc<Task>, progress: session::Launch, trials: u64 },
    /// The same, for a kernel that the user left out.
    Unchecked(Arc<Task>),
    /// Its effects are thrown away.
    Trial(CommandId),
}

/// A group that can do nothing until a hold ends.
struct Dormant {
    resident: Resident,
    is_parked: bool,
}

pub struct RunningLaunch {
    purpose: Purpose,
    command: CommandId,
    pub state: Rc<LaunchState>,
    valid_shared_bytes: Rc<Bits>,
    pub schedule: LaunchSchedule,
    /// The live groups that take turns, in the order in which they started.
    pub residents: Vec<Resident>,
    dormant: HashMap<GroupSerial, Dormant>,
    parked_groups: u64,
    /// How many groups may be live: the fewer of what the chip holds and what we do.
    room: u64,
    /// By cluster, the groups that have finished while others of it have not.
    finished: HashMap<u64, Vec<Resident>>,
    /// Room for one cluster, or none.
    spare: Vec<Resident>,
    /// A cluster whose barrier has been found in this round never to complete.
    deadlocked: Option<u64>,
    /// The detector knows it as a programmatic dependent launch.
    is_dependent: bool,
    /// No screen is tried until so many groups have started.
    serial_until: u64,
    accesses: u64,
    /// What the run has cost so far, in accesses or their like.
    pub work: u64,
}

impl RunningLaunch {
    pub fn begin(machine: &mut Machine, state: LaunchState, order: Schedule, purpose: Purpose) -> Self {
        let LaunchState { dispatch, program, device, shared_layout, .. } = &state;
        let (name, dialect) = (dispatch.name(), dispatch.dialect());
        let command = match &purpose {
            Purpose::Checked { task, .. } | Purpose::Unchecked(task) => CommandId(task.id),
            Purpose::Trial(command) => *command,
        };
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
            arguments: state.arguments.clone(),
            node: state.node,
            launched_from: machine.sites.frames(state.call),
            is_left_out: !state.is_checked,
        };
        let described = checker::Command {
            tag: machine.recorder.tag(info),
            device: *device,
            space_order: program.space_order,
            launch,
        };
        // The waits of a kernel that is left out go unseen, so it counts as an ordinary launch.
        if let Purpose::Checked { task, .. } = &purpose {
            let Links { primaries, overtaken, .. } = &task.links;
            machine.detector.make_dependent(
                command,
                primaries.iter().copied().map(CommandId),
                overtaken.map(CommandId),
            );
        }
        machine.detector.begin_command(command, described);
        machine.memory.recycled_bytes = 0;
        if dialect.is_ascend() && machine.detector.may_miss_cache_races(command, dispatch.is_core()) {
            session::unseen(Unseen::SimtBesideCores);
        }
        if state.weak.in_space != [false; 2] {
            machine.detector.expect_stale_reads(command);
        }
        if let Some(cell) = &dispatch.grid_cell {
            // A trial may have used it.
            cell.iter().for_each(|word| word.store(0, Relaxed));
            let bytes = dispatch.launch.grid_cell_bytes();
            let (allocations, cell) = (&mut machine.memory.allocations, cell.as_ptr() as Address);
            allocations.add(&mut machine.detector, cell, bytes, Source::GridCell, Grain::Coarse);
        }
        let is_dependent = match &purpose {
            Purpose::Checked { task, .. } => {
                !task.links.primaries.is_empty() || task.links.overtaken.is_some()
            }
            Purpose::Unchecked(_) | Purpose::Trial(_) => false,
        };
        Self {
            serial_until: if matches!(purpose, Purpose::Trial(_)) { u64::MAX } else { 0 },
            is_dependent,
            purpose,
            command,
            valid_shared_bytes: Rc::new(shared_layout.valid_bytes(dispatch.shared_bytes)),
            schedule: machine.scheduler.begin_launch(dispatch.groups / dispatch.cluster_groups(), order),
            room: state.room(),
            state: Rc::new(state),
            residents: Vec::new(),
            dormant: HashMap::default(),
            parked_groups: 0,
            finished: HashMap::default(),
            spare: Vec::new(),
            deadlocked: None,
            accesses: 0,
            work: 0,
        }
    }

    fn live(&self) -> u64 {
        (self.residents.len() + self.dormant.len()) as u64
    }

    pub fn groups_done(&self) -> u64 {
        self.schedule.groups.started() * self.state.dispatch.cluster_groups() - self.live()
    }

    pub fn is_over(&self) -> bool {
        self.state.dispatch.has_failed() || self.live() == 0 && !self.schedule.has_unstarted_groups()
    }

    /// Whether it gets nowhere until a parked work-item goes on, or something else starts.
    pub fn is_blocked(&self) -> bool {
        self.schedule.is_stalled() || self.residents.is_empty() && !self.can_start_group()
    }

    fn can_start_group(&self) -> bool {
        let dispatch = &self.state.dispatch;
        self.schedule.has_unstarted_groups()
            && self.live() + dispatch.cluster_groups() <= self.room
            && !dispatch.has_failed()
    }

    /// Whether a cluster's barrier has completed since the last turn of one of its groups.
    pub fn has_cluster_news(&self) -> bool {
        let dormant = self.dormant.values().map(|dormant| &dormant.resident);
        self.residents.iter().chain(dormant).any(|resident| resident.runner.has_cluster_news())
    }

    /// Ends the holds of those of its work-items that are `due`, gives each group that can go on a turn, and starts
    /// new ones if too few run.
    pub fn round(&mut self, machine: MachineHandle, due: &[Who]) -> Activity {
        self.wake(due);
        let mut activity =
            if self.residents.is_empty() { Activity::Waiting } else { self.give_turns(machine, due) };
        while self.live() == 0
            && self.can_start_group()
            && self.schedule.groups.started() >= self.serial_until
        {
            self.screen(machine);
            activity = Activity::Working;
        }
        // Groups that finish at once leave the window as it was, so their number is limited too.
        for started in 0.. {
            let window = machine.scheduler(|scheduler| scheduler.window(self.state.dispatch.group_items));
            let window = if self.state.is_paced { window } else { 1 };
            if !self.can_start_group() || started.max(self.live() - self.parked_groups) >= window {
                break;
            }
            self.start_cluster(machine, false);
            self.schedule.clear_stall();
            activity = Activity::Working;
        }
        self.report_deadlock(machine);
        let groups_done = self.groups_done();
        if let Purpose::Checked { progress, .. } = &mut self.purpose {
            progress.progress(groups_done);
        }
        activity
    }

    /// Has the next groups checked on all threads, or finds how many cannot be.
    fn screen(&mut self, machine: MachineHandle) {
        let command = self.state.is_checked.then_some(self.command);
        let mut report = |groups_done| {
            if let Purpose::Checked { progress, .. } = &mut self.purpose {
                progress.progress(groups_done);
            }
        };
        let progress = Progress {
            schedule: &mut self.schedule,
            work: self.work,
            is_dependent: self.is_dependent,
            report: &mut report,
        };
        match machine.with(|machine| machine.screen(&self.state, command, progress)) {
            Screened::Passed { accesses } => {
                (self.accesses, self.work) = (self.accesses + accesses, self.work + accesses)
            }
            Screened::Leaves { groups } => self.serial_until = self.schedule.groups.started() + groups,
        }
    }

    fn wake(&mut self, due: &[Who]) {
        let before = self.residents.len();
        let mut woken: Vec<Dormant> = due.iter().filter_map(|who| self.dormant.remove(&who.group)).collect();
        if self.state.dispatch.cluster_groups() > 1 {
            woken.extend(
                self.dormant
                    .extract_if(|_, each| each.resident.runner.has_cluster_news())
                    .map(|(_, each)| each),
            );
        }
        for Dormant { resident, is_parked } in woken {
            self.parked_groups -= u64::from(is_parked);
            self.residents.push(resident);
        }
        if self.residents.len() > before {
            self.residents.sort_unstable_by_key(Resident::serial);
        }
    }

    fn give_turns(&mut self, machine: MachineHandle, due: &[Who]) -> Activity {
        let changes_before = machine.scheduler(|scheduler| scheduler.changes);
        let mut round =
            Round { changes_before, any_group_finished: false, any_busy: false, any_polls: false };
        for mut resident in std::mem::take(&mut self.residents) {
            let serial = resident.serial();
            let own = due[due.partition_point(|who| who.group < serial)..].iter();
            own.take_while(|who| who.group == serial).for_each(|who| resident.runner.let_go(who.item));
            let turn = self.turn(machine, resident);
            round.any_group_finished |= turn == Turn::Done;
            round.any_busy |= matches!(turn, Turn::Busy | Turn::Held);
            let polls =
                |resident: &Resident| resident.runner.waiting_items().any(|item| item.wait == Wait::Poll);
            round.any_polls = round.any_polls || self.residents.last().is_some_and(polls);
        }
        if round.any_polls
            && self.state.dispatch.may_outgrow_chip()
            && matches!(self.purpose, Purpose::Checked { .. })
        {
            session::unseen(Unseen::Residency);
        }
        self.schedule.end_round(round, machine.scheduler(|scheduler| scheduler.changes))
    }

    /// If the launch is stalled, starts groups that its live ones may be waiting for. Returns whether it did.
    pub fn relieve_stall(&mut self, machine: MachineHandle) -> bool {
        if !self.schedule.is_stalled() || !self.schedule.has_unstarted_groups() {
            return false;
        }
        // A chip would not have started these yet, so they take none of its room.
        let ahead =
            self.residents.iter().filter(|resident| self.schedule.groups.is_ahead(resident.index)).count();
        let (live, dispatch) = (self.live(), self.state.dispatch.clone());
        let room = (dispatch.chip_capacity() + ahead as u64).min(dispatch.resident_groups());
        // Room that is too small for a whole cluster starts none.
        let most_live = (room + 1 - dispatch.cluster_groups()).min(2 * live);
        if live >= most_live {
            return false;
        }
        for _ in 0..self.schedule.relieve_stall(live) {
            if self.live() >= most_live || !self.schedule.has_unstarted_groups() || dispatch.has_failed() {
                break;
            }
            self.start_cluster(machine, true);
        }
        true
    }

    /// In most launches that is one group.
    fn start_cluster(&mut self, machine: MachineHandle, lowest: bool) {
        let mut groups = std::mem::take(&mut self.spare);
        if groups.is_empty() {
            groups = Resident::cluster(machine, &self.state, &self.valid_shared_bytes);
        }
        let command = self.state.needs_detector().then_some(self.command);
        let index = self.schedule.next_cluster(lowest);
        machine.with(|machine| {
            if groups.len() > 1 {
                let places = machine.scheduler.order_in_cluster(&self.schedule, groups.len() as u64);
                groups.sort_by_key(|group| places[group.runner.rank_in_cluster() as usize]);
            }
            Resident::begin_cluster(&mut groups, machine, &self.schedule, command, index);
        });
        for resident in groups {
            self.work += u64::from(self.state.dispatch.group_items);
            self.turn(machine, resident);
        }
    }

    /// Keeps a finished group until the rest of its cluster has finished too.
    fn retire(&mut self, machine: MachineHandle, resident: Resident) {
        let (index, groups) = (resident.index, self.state.dispatch.cluster_groups() as usize);
        if groups == 1 {
            return self.spare = vec![resident];
        }
        let finished = self.finished.entry(index).or_default();
        finished.push(resident);
        if finished.len() == groups {
            self.spare = self.finished.remove(&index).unwrap_or_default();
            let ids = self.spare.iter().filter_map(|resident| resident.state().ids);
            machine.with(|machine| ids.for_each(|ids| machine.detector.end_group(ids.group)));
        }
    }

    /// Once every live group has had its turn, and so is among the residents again.
    fn report_deadlock(&mut self, machine: MachineHandle) {
        let Some(index) = self.deadlocked.take() else { return };
        let groups: Vec<&Resident> =
            self.residents.iter().filter(|resident| resident.index == index).collect();
        machine.with(|machine| cluster::report_deadlock(machine, &groups));
    }

    /// Gives the group a turn, and keeps it wherever it then belongs.
    fn turn(&mut self, machine: MachineHandle, mut resident: Resident) -> Turn {
        let (turn, accesses) = resident.turn();
        self.accesses += accesses;
        self.work += accesses + COST_OF_TURN;
        match turn {
            Turn::Done => self.retire(machine, resident),
            Turn::ClusterDeadlock => {
                self.deadlocked.get_or_insert(resident.index);
                self.residents.push(resident);
            }
            Turn::Held => {
                let is_parked = machine.scheduler(|scheduler| scheduler.is_parked(resident.serial()));
                self.parked_groups += u64::from(is_parked);
                self.dormant.insert(resident.serial(), Dormant { resident, is_parked });
            }
            _ => self.residents.push(resident),
        }
        turn
    }

    /// Once it [`Self::is_over`], or a trial is given up. One that failed is reported as not finished, unless
    /// it ended itself.
    pub fn end(mut self, machine: &mut Machine) {
        let dispatch = &self.state.dispatch;
        self.residents.extend(self.dormant.into_values().map(|dormant| dormant.resident));
        self.residents.extend(self.finished.into_values().flatten());
        self.residents.sort_unstable_by_key(Resident::serial);
        for ids in self.residents.iter().filter_map(|resident| resident.state().ids) {
            machine.detector.end_group(ids.group);
        }
        if let Some(cell) = &dispatch.grid_cell {
            machine.memory.allocations.remove(&mut machine.detector, cell.as_ptr() as Address, None);
        }
        machine.detector.end_command(self.command);
        machine.record_everything();
        match self.purpose {
            Purpose::Checked { task, progress, trials } => {
                machine.recorder.stale.write_summary(dispatch.name(), dispatch.dialect());
                if !dispatch.has_failed() || dispatch.has_trapped() {
                    progress.finish(self.accesses, trials);
                }
                task.finish_launch(dispatch);
            }
            Purpose::Unchecked(task) => task.finish_launch(dispatch),
            Purpose::Trial(command) => machine.detector.host_waited(command),
        }
    }
}
