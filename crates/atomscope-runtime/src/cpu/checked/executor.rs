//! The one thread that executes checked commands.

use std::sync::Arc;
use std::time::Duration;

use atomscope_checker::{self as checker, CommandId};
use atomscope_image::Interplay;
use atomscope_report::{Gap, session};

use super::arguments::Arguments;
use super::batch::Batch;
use super::fast_path::MachineHandle;
use super::gathering::Gathering;
use super::graphs::GraphNode;
use super::group_state::{LaunchState, Weakness};
use super::hang::HangDetector;
use super::host;
use super::launch::{Purpose, RunningLaunch};
use super::machine::Machine;
use super::mailbox::{Mail, Mailbox, Message, Patience};
use super::memory::{SharedLayout, device_copy};
use super::running::Running;
use super::search::{Choice, Search};
use super::selection::Selection;
use super::transfers::HostCommand;
use crate::cpu::engine::{Activity, Task, Work, callbacks};
use crate::cpu::kernel::Dispatch;
use crate::{Address, Allocation, CheckSettings, Error, RangeEvent, RangeEventKind};

/// A callback that returns this soon keeps its place in the order of commands.
const CALLBACK_PATIENCE: Duration = Duration::from_millis(100);

pub fn run(mailbox: &'static Mailbox, settings: CheckSettings, threads: usize) {
    let stack_top = 0u8;
    let machine = Machine::new(mailbox, &settings, threads, &raw const stack_top as Address);
    let executor = Executor {
        mailbox,
        machine: MachineHandle::leak(machine),
        selection: Selection::new(&settings),
        submitted: 0,
        gathering: Gathering::default(),
        search: Search::new(settings.explore),
        running: Running::default(),
    };
    executor.serve();
}

struct Executor {
    mailbox: &'static Mailbox,
    machine: MachineHandle,
    selection: Selection,
    /// How many tasks' submissions have been read.
    submitted: u64,
    gathering: Gathering,
    search: Search,
    running: Running,
}

impl Executor {
    /// Never inlined, so that kernels' frames lie below `run`'s.
    #[inline(never)]
    fn serve(mut self) {
        let mut standstill = None;
        loop {
            if self.running.is_empty() {
                self.start_next(Patience::Endless);
                continue;
            }
            if self.mailbox.has_urgent_events() {
                self.machine.with(Machine::catch_up_with_host);
            }
            let changes = self.machine.scheduler(|scheduler| scheduler.changes);
            let standing = self.running.round(self.machine);
            let has_started = standing.is_stalled && self.start_next(Patience::None);
            self.mailbox.publish(if has_started { Activity::Working } else { standing.activity });
            self.machine.with(|machine| {
                if standing.is_stuck && !has_started && machine.scheduler.changes == changes {
                    standstill.get_or_insert_with(HangDetector::new).step(machine, &self.running.launches);
                } else {
                    (standstill, machine.recorder.polls) = (None, None);
                }
            });
        }
    }

    /// Starts a task or a batch, reading no further in the host's messages than that takes. Returns whether there
    /// was one.
    fn start_next(&mut self, patience: Patience) -> bool {
        loop {
            let patience = self.gathering.patience().unwrap_or(patience);
            // The detector must have heard of a task's submission before the task starts.
            let known = if self.gathering.is_full() { 0 } else { self.submitted };
            match self.mailbox.next(known, patience, |message| self.gathering.may_read(message)) {
                Some(Mail::Message(message)) => self.read(message),
                Some(Mail::Task(task)) => {
                    self.mailbox.publish(Activity::Working);
                    if self.start(task) {
                        return true;
                    }
                }
                None => return self.gathering.end().map(|batch| self.start_batch(&batch)).is_some(),
            }
        }
    }

    fn start_batch(&mut self, batch: &Batch) {
        let mut announced = batch.states().map(LaunchState::announce).collect::<Vec<_>>().into_iter();
        let Choice { policy, mut trials } = self.search.choose(self.machine, batch);
        self.machine.with(|machine| {
            batch.start(machine, &policy, &mut self.running, |_, task, state| {
                let progress = announced.next().expect("each launch was announced");
                (
                    state.clone(),
                    Purpose::Checked { task: task.clone(), progress, trials: std::mem::take(&mut trials) },
                )
            });
        });
    }

    fn read(&mut self, message: Message) {
        self.gathering.note(&message);
        self.submitted += u64::from(message.is_submission());
        self.machine.with(|machine| match message {
            Message::Allocated(new) => machine.allocate(new),
            Message::Declared(range, declaration) => machine.memory.allocations.declare(range, declaration),
            Message::Released { address, stack } => machine.release(address, stack),
            Message::Loaded(library) => machine.load(&library),
            Message::Unloaded(library) => {
                self.search.unload(library.id);
                machine.unload(&library);
            }
            Message::Awaited(_) | Message::Submitted => {}
            Message::Event(event) => machine.replay(event),
        });
    }

    /// Returns false for a launch that joins the batch instead.
    fn start(&mut self, task: Arc<Task>) -> bool {
        let gathered = self.gathering.len();
        let (id, device) = (CommandId(task.id), task.device.ordinal as u32);
        // A command that touches no memory still passes order on, from those before it to those after.
        let pass_order_on = |machine: &mut Machine| {
            machine.detector.begin_command(id, checker::Command { device, ..Default::default() });
            machine.detector.end_command(id);
        };
        let on_host = self.machine.with(|machine| {
            machine.host.note_start(&task);
            machine.catch_up_with_host();
            let node = GraphNode::of(&task, machine);
            let site = machine.host.sites.remove(&task.id).or(node.map(|node| node.site));
            site.map(|site| HostCommand { id, device, site, node })
        });
        self.machine.with(|machine| match (task.take_work(), on_host) {
            (Work::Launch(dispatch), on_host) => match launch_state(machine, &dispatch, device, on_host) {
                Some(mut state) => {
                    device_copy::begin_launch(
                        &mut machine.memory.allocations,
                        &dispatch.launch.buffer_arguments,
                    );
                    let is_checked = self.selection.takes(dispatch.name());
                    state.is_checked = is_checked;
                    if is_checked && dispatch.timing().interplay != Interplay::None {
                        return self.gathering.add(task, state);
                    }
                    let purpose = if is_checked {
                        Purpose::Checked { task, progress: state.announce(), trials: 0 }
                    } else {
                        Purpose::Unchecked(task)
                    };
                    let order = machine.scheduler.schedule;
                    self.running.launches.push(RunningLaunch::begin(machine, state, order, purpose));
                }
                None => {
                    pass_order_on(machine);
                    session::incomplete(Gap::UnfinishedLaunch { kernel: dispatch.name() });
                    task.finish(Err(Error::InvalidValue(format!("`{}` is not loaded", dispatch.name()))));
                }
            },
            (Work::Host(callback), on_host) => {
                let (mailbox, thread) = (self.mailbox, host::callback_thread(&task));
                machine.host.nodes.extend(on_host.and_then(|it| Some((thread, it.node?))));
                machine.detector.begin_command(id, checker::Command { device, ..Default::default() });
                machine.detector.waited_by(thread, id);
                let watched = move |status| host::as_callback(mailbox, thread, id, || callback(status));
                callbacks::call(task.clone(), Box::new(watched));
                task.wait_at_most(CALLBACK_PATIENCE);
            }
            (work, on_host) => {
                match (work, on_host) {
                    (Work::Move(movement), Some(command)) => command.perform_move(machine, &movement),
                    (Work::RangeEvent(event), Some(command)) => command.perform_range_event(machine, event),
                    (Work::Free(Allocation { address, bytes, .. }), Some(command)) => {
                        let kind = RangeEventKind::Free;
                        command.perform_range_event(machine, RangeEvent { address, bytes, kind });
                        machine.memory.free(&mut machine.detector, address, command.site);
                    }
                    _ => pass_order_on(machine),
                }
                task.finish(Ok(()));
            }
        });
        self.gathering.len() == gathered
    }
}

/// `None` if the kernel's code has been unloaded.
fn launch_state(
    machine: &Machine,
    dispatch: &Arc<Dispatch>,
    device: u32,
    on_host: Option<HostCommand>,
) -> Option<LaunchState> {
    let program = machine.sites.program(&dispatch.library)?;
    let shared_layout = SharedLayout::of(dispatch.launch.kernel.code().ok()?, &dispatch.launch);
    Some(LaunchState {
        dispatch: dispatch.clone(),
        program,
        device,
        shared_layout,
        arguments: match dispatch.dialect().is_python() {
            true => Arguments::of(&dispatch.launch, &machine.memory.allocations),
            false => Arguments::default(),
        },
        call: on_host.map(|it| it.site),
        node: on_host.and_then(|it| it.node),
        is_checked: true,
        is_paced: false,
        weak: Weakness::default(),
    })
}
