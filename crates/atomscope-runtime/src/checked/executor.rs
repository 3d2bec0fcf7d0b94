//! The one thread that executes checked commands.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use atomscope_checker::{self as checker, CommandId, SiteId};

use super::hang::Detector;
use super::launch::{Running, Shared};
use super::machine::Machine;
use super::{Checked, Message};
use crate::cpu::{Activity, Task, Work, helpers};
use crate::sync::lock;
use crate::{CheckSettings, Error};

/// A callback that returns this soon keeps its place in the order of commands.
const CALLBACK_PATIENCE: Duration = Duration::from_millis(100);

pub fn run(engine: &'static Checked, settings: CheckSettings) {
    let stack_top = 0u8;
    let machine = Machine::new(engine, settings, &raw const stack_top as usize);
    let machine = Shared(Box::into_raw(Box::new(machine)));
    Executor { engine, machine, submitted: 0, host_sites: HashMap::new(), running: Vec::new() }.serve();
}

struct Executor {
    engine: &'static Checked,
    machine: Shared,
    /// How many tasks' submissions have been read. Tasks and the checker's commands are numbered alike.
    submitted: u64,
    /// Where the host asked for each copy or fill that has not started.
    host_sites: HashMap<u64, SiteId>,
    running: Vec<Running>,
}

impl Executor {
    /// Never inlined, so that kernels' frames lie below `run`'s.
    #[inline(never)]
    fn serve(mut self) {
        let mut standstill = None;
        loop {
            let changes = self.machine.with(|machine| machine.changes);
            if self.running.is_empty() {
                self.start_next_task(true);
                continue;
            }
            let mut activity = Activity::Waiting;
            for launch in &mut self.running {
                activity = activity.max(launch.round(self.machine));
                launch.show_progress();
            }
            let mut has_moved = false;
            for launch in self.running.extract_if(.., |launch| launch.is_over()) {
                launch.end(self.machine);
                has_moved = true;
            }
            let all_stalled = !has_moved && self.running.iter().all(Running::is_stalled);
            for launch in self.running.iter_mut().filter(|launch| launch.is_stalled()) {
                has_moved |= launch.admit(self.machine);
            }
            if all_stalled {
                has_moved |= self.start_next_task(false);
            }
            self.publish(if has_moved { Activity::Working } else { activity });
            self.machine.with(|machine| {
                if all_stalled && !has_moved && machine.changes == changes {
                    standstill.get_or_insert_with(Detector::new).step(machine, &self.running);
                } else {
                    (standstill, machine.watched) = (None, None);
                }
            });
        }
    }

    fn publish(&self, activity: Activity) {
        self.engine.activity.store(activity as u8, Relaxed);
    }

    /// Starts the earliest task that can start, reading no further in the host's messages than that
    /// takes. Returns whether there was one.
    fn start_next_task(&mut self, may_wait: bool) -> bool {
        let mut inbox = lock(&self.engine.inbox);
        loop {
            let known = self.submitted;
            if let Some(task) =
                inbox.ready.first_entry().filter(|entry| *entry.key() < known).map(|entry| entry.remove())
            {
                drop(inbox);
                self.publish(Activity::Working);
                self.start(task);
                return true;
            } else if let Some(message) = inbox.messages.pop_front() {
                drop(inbox);
                self.read(message);
                inbox = lock(&self.engine.inbox);
            } else if may_wait {
                self.publish(Activity::Waiting);
                inbox.is_awaited = true;
                inbox = self.engine.delivered.wait(inbox).unwrap_or_else(PoisonError::into_inner);
                inbox.is_awaited = false;
            } else {
                return false;
            }
        }
    }

    fn read(&mut self, message: Message) {
        self.machine.with(|machine| match machine.apply(message) {
            Some(Message::Submitted { after, stack }) => {
                let site = stack.map(|stack| machine.sites.host_call(&mut machine.checker, stack));
                self.host_sites.extend(site.map(|site| (self.submitted, site)));
                let command = machine.checker.submit(&after.into_iter().map(CommandId).collect::<Vec<_>>());
                debug_assert_eq!(command, CommandId(self.submitted));
                self.submitted += 1;
            }
            Some(Message::Observed(task)) => machine.checker.host_waited(CommandId(task)),
            _ => {}
        });
    }

    fn start(&mut self, task: Arc<Task>) {
        let (command, device) = (CommandId(task.id), task.device.ordinal);
        let pass = |machine: &mut Machine| {
            machine
                .checker
                .begin_command(command, checker::Command { device: device as u32, ..Default::default() });
            machine.checker.end_command(command);
        };
        self.machine.with(|machine| match (task.take_work(), self.host_sites.remove(&task.id)) {
            (Work::Launch(dispatch), _) => match machine.plan(&dispatch, device) {
                Some(plan) => self.running.push(Running::begin(machine, task, command, plan)),
                None => {
                    pass(machine);
                    task.finish(Err(Error::InvalidValue(format!("`{}` is not loaded", dispatch.name()))));
                }
            },
            (Work::Host(callback), _) => {
                pass(machine);
                helpers::call(task.clone(), callback);
                task.wait_at_most(CALLBACK_PATIENCE);
            }
            (work, site) => {
                match (work, site) {
                    (Work::Move(movement), Some(site)) => machine.perform(command, device, site, &movement),
                    (Work::Notice(notice), Some(site)) => machine.take_notice(command, device, site, notice),
                    _ => pass(machine),
                }
                task.finish(Ok(()));
            }
        });
    }
}
