//! The executor's end: gives the host's events to the detector, and finds the faults of its accesses.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use atomscope_atomics::{Order, Scope, Spaces};
use atomscope_checker::{self as checker, Access, CommandId, HostThread, Item, Knowledge, SiteId};
use atomscope_image::host::{Effect, Signal};
use atomscope_report::observation::{self, BadAccess, Command, Fault, Observation, Operation, Problem};
use atomscope_report::{Dialect, Unseen, session};

use super::actor::Epoch;
use super::event::{Event, Origin};
use super::unseen_flags::UnseenFlags;
use super::watched::{self, MARGIN_BYTES};
use crate::cpu::checked::graphs::GraphNode;
use crate::cpu::checked::machine::Machine;
use crate::cpu::checked::memory::{AllocationIndex, SharedLayout, Source};
use crate::cpu::checked::recorder::{CommandInfo, describe_allocation};
use crate::cpu::engine::Task;
use crate::{Address, MemoryKind};

#[derive(Default)]
pub struct Replayed {
    /// Where the host asked for each copy or fill that has not started. Tasks and the detector's commands are
    /// numbered alike.
    pub sites: HashMap<u64, SiteId>,
    /// The host nodes of graphs that are running, by their actors.
    pub nodes: HashMap<HostThread, GraphNode>,
    /// By the number of each epoch that a thread may still learn.
    knowledge: HashMap<u64, (Weak<Epoch>, Knowledge)>,
    /// The tasks that have started. Only one that something still holds can be followed or waited for.
    started: Vec<Weak<Task>>,
    pub(super) unseen_flags: UnseenFlags,
}

impl Replayed {
    pub fn note_start(&mut self, task: &Arc<Task>) {
        if self.started.len() == self.started.capacity() {
            self.started.retain(|task| task.strong_count() > 0);
            self.started.reserve(self.started.len());
        }
        self.started.push(Arc::downgrade(task));
    }
}

/// One site of the host's, as it accesses memory.
#[derive(Clone, Copy)]
struct Accessor {
    thread: HostThread,
    is_alone: bool,
    site: SiteId,
    writes: bool,
    signal: Option<Signal>,
}

impl Machine {
    /// Replays the host's events as far as a command may have seen their effects.
    pub fn catch_up_with_host(&mut self) {
        self.mailbox.take_urgent_events().into_iter().for_each(|event| self.replay(event));
    }

    fn merge_commands(&mut self) {
        let named: Vec<_> =
            self.host.started.iter().filter_map(|task| Some(CommandId(task.upgrade()?.id))).collect();
        let live = self.host.knowledge.values().filter(|(epoch, _)| epoch.strong_count() > 0);
        self.detector.merge_commands(&named, live.map(|(_, knowledge)| knowledge));
    }

    pub fn replay(&mut self, event: Event) {
        if matches!(event, Event::Submitted { .. } | Event::Published(_))
            && self.detector.can_merge_commands()
        {
            self.merge_commands();
        }
        let Self { detector, host, .. } = self;
        if matches!(event, Event::Observed { .. } | Event::Learnt(..)) {
            host.unseen_flags.note_news();
        }
        match event {
            Event::Submitted { thread, after, stack } => {
                let after: Vec<_> = after.iter().map(|task| CommandId(task.id)).collect();
                let CommandId(id) = detector.submit_by(thread, &after);
                host.sites.extend(stack.map(|stack| (id, self.sites.host_call(detector, stack))));
            }
            Event::Observed { thread, task, mut others } => {
                detector.waited_by(thread, CommandId(task.id));
                others.push(thread);
                detector.retire_if_known_to(&others);
            }
            Event::Published(epoch) => {
                if host.knowledge.len() == host.knowledge.capacity() {
                    host.knowledge.retain(|_, (epoch, _)| epoch.strong_count() > 0);
                    host.knowledge.reserve(host.knowledge.len());
                }
                host.knowledge
                    .insert(epoch.number, (Arc::downgrade(&epoch), detector.knowledge_of(epoch.thread)));
            }
            Event::Learnt(thread, epoch) => {
                host.knowledge.get(&epoch.number).inspect(|(_, knowledge)| detector.learn(thread, knowledge));
            }
            Event::Ended(thread) => detector.end_thread(thread),
            Event::CallbackEnded { thread, command } => {
                host.nodes.remove(&thread);
                detector.end_callback(thread, command);
            }
            Event::Accessed { by, writes, ranges } => {
                let accessor = self.accessor(by, writes, None);
                ranges.into_iter().for_each(|range| self.host_access(accessor, range));
                self.record_everything();
            }
            Event::Used { by, decides, ranges } => {
                let Accessor { thread, site, .. } = self.accessor(by, false, None);
                ranges.into_iter().for_each(|range| self.host_uses(command_of(thread), site, range, decides));
            }
            Event::Signalled { by, address, signal } => {
                let accessor = self.accessor(by, signal.effect != Effect::Load, Some(signal));
                if signal.is_used {
                    let range = address..address + signal.bytes as usize;
                    self.host_uses(command_of(accessor.thread), accessor.site, range, false);
                }
                self.host_access(accessor, address..address + signal.bytes as usize);
            }
            Event::Fenced { by, order } => {
                let Accessor { thread, site, .. } = self.accessor(by, false, None);
                let actor = self.host_actor(thread);
                self.detector
                    .fence(actor, checker::Fence { site, order, scope: Scope::System, spaces: Spaces::ALL });
            }
            Event::Passed(address) => self.assume_written(address),
            Event::MayHavePolled(signals) => self.assume_polls(signals),
            Event::Reached(Some(_)) => self.record_everything(),
            Event::Reached(None) => {}
        }
        self.record_new_races();
        self.enforce_memory_limit(1);
    }

    fn accessor(
        &mut self,
        Origin { thread, stack, is_alone }: Origin,
        writes: bool,
        signal: Option<Signal>,
    ) -> Accessor {
        let is_used = signal.is_some_and(|signal| signal.is_used);
        let traits = checker::Site {
            volatile: signal.is_some_and(|signal| signal.order.is_none()),
            usage: checker::Usage { used: is_used, decides_branch: is_used, ..Default::default() },
            ..Default::default()
        };
        Accessor {
            thread,
            is_alone,
            site: self.sites.host_site(&mut self.detector, stack, traits),
            writes,
            signal,
        }
    }

    pub(super) fn host_actor(&mut self, thread: HostThread) -> Item {
        let (dialect, shared_layout) = (session::host_dialect(), SharedLayout::default());
        let node = self.host.nodes.get(&thread).copied();
        let info = CommandInfo {
            command: command_of(thread),
            dialect,
            shared_layout,
            node,
            arguments: Default::default(),
            launched_from: Vec::new(),
            is_left_out: false,
        };
        self.detector.host_actor(thread, || self.recorder.tag(info))
    }

    /// Events can be replayed ahead of the allocations that the host made before them.
    fn allocation_from(&mut self, address: Address) -> Option<AllocationIndex> {
        while self.memory.allocations.at(address).is_none() && self.catch_up_on_allocations() {}
        self.memory.allocations.at_or_after(address)
    }

    fn assume_written(&mut self, address: Address) {
        let Some(index) = self.allocation_from(address) else { return };
        let allocation = &mut self.memory.allocations[index];
        if let Some(offset) = address.checked_sub(allocation.start).filter(|_| allocation.is_host_visible) {
            allocation.written.fill(offset, allocation.bytes - offset, true);
        }
        session::unseen(Unseen::HostAccesses);
    }

    /// A range can cover several allocations, and the memory between them.
    fn host_access(&mut self, accessor: Accessor, Range { mut start, end }: Range<Address>) {
        while start < end {
            let next = self.allocation_from(start).map(|index| (index, &self.memory.allocations[index]));
            let part_end = match next {
                Some((index, allocation)) if allocation.start <= start => {
                    let part_end = end.min(allocation.start + allocation.bytes);
                    self.access_allocation(accessor, index, start..part_end);
                    part_end
                }
                _ => {
                    let part_end = next.map_or(end, |(_, allocation)| end.min(allocation.start));
                    self.access_gap(accessor, start..part_end);
                    part_end
                }
            };
            start = part_end;
        }
    }

    /// Around registered memory and variables lies the program's own memory. Around other allocations lies none.
    fn access_gap(&mut self, accessor: Accessor, range: Range<Address>) {
        let allocations = &self.memory.allocations;
        let is_ours = |&(index, distance): &(AllocationIndex, usize)| {
            (distance <= MARGIN_BYTES || watched::is_in_lane(range.start))
                && matches!(allocations[index].source, Source::Host(kind) if kind != MemoryKind::Registered)
        };
        if let Some((index, _)) = allocations.nearest(range.start).filter(is_ours) {
            let why =
                if allocations[index].is_host_visible { BadAccess::Outside } else { BadAccess::OnDevice };
            self.report_host_access(accessor, index, range, why);
        }
    }

    fn access_allocation(&mut self, accessor: Accessor, index: AllocationIndex, range: Range<Address>) {
        let allocation = &mut self.memory.allocations[index];
        // OpenCL maps a buffer in place, and HIP's fine-grained device memory is meant for the host to reach.
        let is_reachable = allocation.is_host_visible
            || allocation.is_fine_grained_at(range.start)
            || session::host_dialect() == Dialect::OpenCl;
        if allocation.freed.is_some() {
            return self.report_host_access(accessor, index, range, BadAccess::Freed);
        } else if !is_reachable {
            return self.report_host_access(accessor, index, range, BadAccess::OnDevice);
        }
        let (offset, region) = (range.start - allocation.start, allocation.region);
        self.detector.set_coarse(region, allocation.is_incoherent_at(range.start));
        if accessor.writes {
            allocation.written.fill(offset, range.len(), true);
        }
        // Whatever comes later will follow this thread.
        if accessor.is_alone && self.detector.is_all_retired() {
            return;
        }
        let actor = self.host_actor(accessor.thread);
        let access = Access { site: accessor.site, region, offset: offset as u64, bytes: range.len() as u64 };
        match accessor.signal.and_then(|signal| Some((signal.effect, signal.order?))) {
            Some((effect, order)) => self.detector.atomic(actor, access, atomic(effect, order)),
            None if accessor.writes => self.detector.write(actor, access, |_| false),
            None => self.detector.read(actor, access),
        }
    }

    fn report_host_access(
        &mut self,
        by: Accessor,
        index: AllocationIndex,
        range: Range<Address>,
        why: BadAccess,
    ) {
        let operation = if by.writes { Operation::Write } else { Operation::Read };
        let problem = Problem::Access(observation::Access { operation, bytes: range.len() as u64 }, why);
        if self.recorder.count_repeat((by.site, problem.verdict())) {
            return;
        }
        let observation = Observation {
            dialect: session::host_dialect(),
            command: command_of(by.thread),
            fault: Fault::At { site: self.sites.describe(by.site), problem, related: Vec::new() },
            memory: Some(describe_allocation(&self.memory, &self.sites, index, range.start)),
            stale: None,
            in_trial: false,
        };
        self.recorder.record(by.site, observation);
    }
}

fn command_of(thread: HostThread) -> Command {
    if super::is_callback(thread) { Command::HostFunction } else { Command::Host }
}

/// The processor's atomics reach every thread and device that can reach the memory.
fn atomic(effect: Effect, order: Order) -> checker::Atomic {
    let effect = match effect {
        Effect::Load => checker::Effect::Load,
        Effect::Store => checker::Effect::Store,
        Effect::Update => checker::Effect::Update,
    };
    checker::Atomic { effect, order, scope: Scope::System }
}
