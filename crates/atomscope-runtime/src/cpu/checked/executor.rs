//! The one thread that executes checked commands.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use atomscope_checker::{self as checker, CommandId, SiteId};
use wildmatch::WildMatch;

use super::fast_path::MachineHandle;
use super::group_state::LaunchState;
use super::hang::HangDetector;
use super::launch::RunningLaunch;
use super::machine::Machine;
use super::mailbox::{Mail, Mailbox, Message, ReadyTasks};
use super::memory::SharedLayout;
use super::transfers::HostCommand;
use crate::cpu::engine::{Activity, Task, Work, callbacks};
use crate::cpu::kernel::Dispatch;
use crate::{Address, CheckSettings, Error};

/// A callback that returns this soon keeps its place in the order of commands.
const CALLBACK_PATIENCE: Duration = Duration::from_millis(100);

pub fn run(mailbox: &'static Mailbox, settings: CheckSettings) {
    let stack_top = 0u8;
    let machine = Machine::new(mailbox, &settings, &raw const stack_top as Address);
    let executor = Executor {
        mailbox,
        machine: MachineHandle::leak(machine),
        checked_kernels: settings.kernels.iter().map(|pattern| WildMatch::new(pattern)).collect(),
        submitted: 0,
        host_sites: HashMap::new(),
        running: Vec::new(),
    };
    executor.serve();
}

struct Executor {
    mailbox: &'static Mailbox,
    machine: MachineHandle,
    /// With no pattern, all are checked.
    checked_kernels: Vec<WildMatch>,
    /// How many tasks' submissions have been read. Tasks and the detector's commands are numbered alike.
    submitted: u64,
    /// Where the host asked for each copy or fill that has not started.
    host_sites: HashMap<u64, SiteId>,
    running: Vec<RunningLaunch>,
}

impl Executor {
    /// Never inlined, so that kernels' frames lie below `run`'s.
    #[inline(never)]
    fn serve(mut self) {
        let mut standstill = None;
        loop {
            if self.running.is_empty() {
                self.start_next_task(true);
                continue;
            }
            let changes = self.machine.with(|machine| machine.scheduler.changes);
            let is_stuck = self.round();
            self.machine.with(|machine| {
                if is_stuck && machine.scheduler.changes == changes {
                    standstill.get_or_insert_with(HangDetector::new).step(machine, &self.running);
                } else {
                    (standstill, machine.recorder.polls) = (None, None);
                }
            });
        }
    }

    /// Gives each running launch a round, and then ends or starts what it can. Returns whether all are
    /// stalled, with nothing more to start.
    fn round(&mut self) -> bool {
        let mut activity = Activity::Waiting;
        for position in self.machine.with(|machine| machine.scheduler.turn_order(self.running.len())) {
            activity = activity.max(self.running[position].round(self.machine));
            self.running[position].show_progress();
        }
        let mut has_moved = false;
        for launch in self.running.extract_if(.., |launch| launch.is_over()) {
            self.machine.with(|machine| launch.end(machine));
            has_moved = true;
        }
        let schedules = self.running.iter().map(|launch| &launch.schedule);
        let may_overlap = !has_moved && self.machine.with(|machine| machine.scheduler.may_overlap(schedules));
        for launch in &mut self.running {
            has_moved |= launch.add_groups(self.machine);
        }
        if may_overlap {
            has_moved |= self.start_next_task(false);
        }
        self.mailbox.publish(if has_moved { Activity::Working } else { activity });
        !has_moved && self.running.iter().all(|launch| launch.schedule.is_stalled())
    }

    /// Starts a task, reading no further in the host's messages than that takes. Returns whether there was one.
    fn start_next_task(&mut self, may_wait: bool) -> bool {
        loop {
            // The detector must have heard of a task's submission before the task starts.
            let choose = |ready: &ReadyTasks| {
                let known = ready.range(..self.submitted).map(|(id, _)| *id);
                self.machine.with(|machine| machine.scheduler.next_command(known))
            };
            match self.mailbox.next(may_wait, choose) {
                Some(Mail::Message(message)) => self.read(message),
                Some(Mail::Task(task)) => {
                    self.mailbox.publish(Activity::Working);
                    self.start(task);
                    return true;
                }
                None => return false,
            }
        }
    }

    fn read(&mut self, message: Message) {
        self.machine.with(|machine| match message {
            Message::Allocated(new) => machine.allocate(new),
            Message::Declared(range, declaration) => machine.memory.allocations.declare(range, declaration),
            Message::Released { address, stack } => machine.release(address, stack),
            Message::Loaded(library) => machine.load(&library),
            Message::Unloaded(library) => machine.unload(&library),
            Message::Submitted { after, stack } => {
                let site = stack.map(|stack| machine.sites.host_call(&mut machine.detector, stack));
                self.host_sites.extend(site.map(|site| (self.submitted, site)));
                let command = machine.detector.submit(&after.into_iter().map(CommandId).collect::<Vec<_>>());
                debug_assert_eq!(command, CommandId(self.submitted));
                self.submitted += 1;
            }
            Message::Observed(task) => machine.detector.host_waited(CommandId(task)),
        });
    }

    fn start(&mut self, task: Arc<Task>) {
        let (id, device) = (CommandId(task.id), task.device.ordinal as u32);
        // A command that touches no memory still passes order on, from those before it to those after.
        let pass_order_on = |machine: &mut Machine| {
            machine.detector.begin_command(id, checker::Command { device, ..Default::default() });
            machine.detector.end_command(id);
        };
        let on_host = self.host_sites.remove(&task.id).map(|site| HostCommand { id, device, site });
        self.machine.with(|machine| match (task.take_work(), on_host) {
            (Work::Launch(dispatch), _) => match launch_state(machine, &dispatch, device) {
                Some(state) => {
                    let patterns = &self.checked_kernels;
                    let is_checked =
                        patterns.is_empty() || patterns.iter().any(|each| each.matches(dispatch.name()));
                    self.running.push(RunningLaunch::begin(machine, task, state, is_checked));
                }
                None => {
                    pass_order_on(machine);
                    task.finish(Err(Error::InvalidValue(format!("`{}` is not loaded", dispatch.name()))));
                }
            },
            (Work::Host(callback), _) => {
                pass_order_on(machine);
                callbacks::call(task.clone(), callback);
                task.wait_at_most(CALLBACK_PATIENCE);
            }
            (work, on_host) => {
                match (work, on_host) {
                    (Work::Move(movement), Some(command)) => command.perform_move(machine, &movement),
                    (Work::RangeEvent(event), Some(command)) => command.perform_range_event(machine, event),
                    _ => pass_order_on(machine),
                }
                task.finish(Ok(()));
            }
        });
    }
}

/// `None` if the kernel's code has been unloaded.
fn launch_state(machine: &Machine, dispatch: &Arc<Dispatch>, device: u32) -> Option<LaunchState> {
    let program = machine.sites.program(&dispatch.library)?;
    let shared_layout = SharedLayout::of(dispatch.launch.kernel.code().ok()?, &dispatch.launch);
    Some(LaunchState { dispatch: dispatch.clone(), program, device, shared_layout })
}
