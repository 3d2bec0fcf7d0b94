//! Copies, fills and what they share with the host's other commands. To the detector each is one group of one actor.

use std::ops::Range;

use atomscope_checker::data_cache::{Route, Traffic};
use atomscope_checker::{self as checker, Access, CommandId, GroupShape, SiteId};
use atomscope_report::observation::{Command, CopyEnd, Fault, Observation, Problem, Relation};
use atomscope_report::session;

use super::host_memory::{self, Inaccessible};
use super::machine::Machine;
use super::memory::restrictions::InMapping;
use super::memory::{AllocationIndex, SharedLayout};
use super::recorder::{CommandInfo, describe_allocation};
use crate::Address;
use crate::cpu::engine::Move;

/// A command that is no kernel, with the host's call that submitted it.
#[derive(Clone, Copy)]
pub struct HostCommand {
    pub id: CommandId,
    pub device: u32,
    pub site: SiteId,
    pub node: Option<super::graphs::GraphNode>,
}

impl HostCommand {
    pub fn perform_move(self, machine: &mut Machine, movement: &Move) {
        let command = if matches!(movement, Move::Fill(_)) { Command::Fill } else { Command::Copy };
        machine.mailbox.watch.perform(self.id.0, movement, || {
            let mut unmapped = None;
            self.act(machine, command, |actor| {
                // A row in freed memory has been reported, and is skipped.
                movement.for_each_row(|to, from, bytes| _ = actor.row(movement, to, from, bytes));
                unmapped = actor.unmapped;
            });
            unmapped
        });
    }

    pub fn act(self, machine: &mut Machine, command: Command, body: impl FnOnce(&mut Actor)) {
        let (dialect, shared_layout) = (session::host_dialect(), SharedLayout::default());
        let tag = machine.recorder.tag(CommandInfo {
            command: command.clone(),
            dialect,
            shared_layout,
            node: self.node,
            arguments: Default::default(),
            launched_from: Vec::new(),
            is_left_out: false,
        });
        machine
            .detector
            .begin_command(self.id, checker::Command { tag, device: self.device, ..Default::default() });
        let group = machine.detector.begin_group(self.id, GroupShape::ONE_ACTOR);
        let item = checker::Item { group, index: 0 };
        body(&mut Actor { machine, command, item, site: self.site, unmapped: None });
        machine.detector.end_group(group);
        machine.detector.end_command(self.id);
        machine.record_everything();
    }
}

/// The part of a range that lies in the allocation that it starts in.
#[derive(Clone, Copy)]
pub struct Part {
    pub index: AllocationIndex,
    pub offset: usize,
    pub bytes: usize,
}

/// The memory has been freed, and that has been reported.
pub struct Freed;

/// The one actor of a command.
pub struct Actor<'a> {
    pub machine: &'a mut Machine,
    command: Command,
    pub item: checker::Item,
    pub site: SiteId,
    /// The end of its copy that the host has given back to the system.
    unmapped: Option<CopyEnd>,
}

impl Actor<'_> {
    /// `Ok(None)` for plain host memory.
    pub fn find(&mut self, address: Address, bytes: usize) -> Result<Option<Part>, Freed> {
        let allocations = &self.machine.memory.allocations;
        let Some(index) = allocations.at(address) else { return Ok(None) };
        let allocation = &allocations[index];
        if allocation.freed.is_none() {
            let offset = address - allocation.start;
            return Ok(Some(Part { index, offset, bytes: bytes.min(allocation.bytes - offset) }));
        }
        self.report(Problem::CommandUsesFreed, index, address, None);
        Err(Freed)
    }

    pub fn report(
        &mut self,
        problem: Problem,
        index: AllocationIndex,
        address: Address,
        mapped: Option<SiteId>,
    ) {
        let Machine { memory, recorder, sites, .. } = &mut *self.machine;
        if !recorder.count_repeat((self.site, problem.verdict())) {
            let related = mapped.map(|site| (Relation::Mapped, sites.describe(site))).into_iter().collect();
            let observation = Observation {
                dialect: session::host_dialect(),
                command: self.command.clone(),
                fault: Fault::At { site: sites.describe(self.site), problem, related },
                memory: Some(describe_allocation(memory, sites, index, address)),
                stale: None,
                in_trial: false,
            };
            recorder.record(self.site, observation);
        }
    }

    pub fn range(&self, Part { index, offset, bytes }: Part) -> Range<Address> {
        let start = self.machine.memory.allocations[index].start + offset;
        start..start + bytes
    }

    pub fn update_device_copy(&mut self, part: Part) {
        let range = self.range(part);
        if let Some(copy) = self.machine.memory.allocations[part.index].device_copy() {
            copy.update(&range);
        }
    }

    /// For an end of a copy or fill that the program gave as a buffer.
    fn check_restrictions(&mut self, part: Part, writes: bool) {
        let range = self.range(part);
        let Some(restrictions) = &mut self.machine.memory.allocations[part.index].restrictions else {
            return;
        };
        if writes {
            restrictions.forget_digests(&range);
        }
        if let Some(InMapping { site, is_for_writing, is_beside }) =
            restrictions.mapping_against(&range, writes)
        {
            let problem = Problem::UsesMapped { access: None, is_for_writing, is_beside };
            self.report(problem, part.index, range.start, Some(site));
        } else if let Some(copy) = restrictions.device_copy.as_mut().filter(|_| !writes) {
            copy.compare(&range);
            if copy.is_changed(&range) {
                self.report(Problem::ChangedWithoutMapping(None), part.index, range.start, None);
            }
        }
    }

    pub fn access(&self, Part { index, offset, bytes }: Part) -> Access {
        let region = self.machine.memory.allocations[index].region;
        Access { site: self.site, region, offset: offset as u64, bytes: bytes as u64 }
    }

    /// A copy or a fill can meet the lines that a concurrent Ascend kernel has in its caches.
    fn pass_caches(&mut self, part: Part, writes: bool) {
        if session::host_dialect().is_ascend() {
            let traffic = Traffic { reads: !writes, writes, is_signal: false };
            self.machine.pass_caches(self.item, self.access(part), Route::Direct, traffic);
        }
    }

    fn row(
        &mut self,
        movement: &Move,
        to: Address,
        from: Option<Address>,
        bytes: usize,
    ) -> Result<(), Freed> {
        let source = from.map(|from| self.find(from, bytes)).transpose()?.flatten();
        let destination = self.find(to, bytes)?;
        let copy = movement.transfer();
        // A buffer in the host's memory is read into or written from that very memory to make both sides agree.
        let is_in_place = from == Some(to);
        if let Some(source) = source {
            self.machine.memory.allocations[source.index]
                .allow_for_unseen_writes(source.offset, source.bytes);
            if is_in_place {
                self.update_device_copy(source);
            }
            if !copy.is_some_and(|copy| copy.from_host_pointer) {
                self.check_restrictions(source, false);
            }
            self.machine.detector.read(self.item, self.access(source));
            self.pass_caches(source, false);
        }
        let buffer_written = destination.filter(|_| !copy.is_some_and(|copy| copy.to_host_pointer));
        if let Some(part) = buffer_written {
            self.check_restrictions(part, true);
        }
        if let Some(part) = destination {
            // SAFETY: neither side has been freed, and the submitter vouched for the rest.
            let is_same = |offset: u64| unsafe {
                movement.byte(from, offset as usize) == *((to + offset as usize) as *const u8)
            };
            self.machine
                .detector
                .write(self.item, self.access(part), |mut range: Range<u64>| range.all(is_same));
            self.pass_caches(part, true);
        }
        let whole = source.filter(|source| source.bytes == bytes);
        let is_fetch = copy.is_some_and(|copy| copy.to_host_pointer);
        self.machine.copy_state(self.site, destination, whole, is_fetch);
        // The host may unmap its own memory at any moment of a copy that it does not wait for.
        let exposed = match copy.filter(|copy| !copy.is_awaited) {
            Some(copy) if copy.from_host_pointer && source.is_none() => Some(CopyEnd::Source),
            Some(copy) if copy.to_host_pointer && destination.is_none() => Some(CopyEnd::Destination),
            _ => None,
        };
        // SAFETY: the submitter gave the destination to be written, and such a copy's ends do not overlap.
        let carefully = |(end, from)| unsafe {
            match end {
                CopyEnd::Source => host_memory::copy_from_host(to, from, bytes),
                CopyEnd::Destination => host_memory::copy_to_host(to, from, bytes),
            }
        };
        match exposed.zip(from).map(carefully) {
            Some(Ok(())) => {}
            Some(Err(Inaccessible::Unmapped)) => self.unmapped = exposed,
            // SAFETY: neither side has been freed, and the submitter vouched for the rest.
            Some(Err(Inaccessible::Refused)) | None => unsafe { movement.perform_row(to, from, bytes) },
        }
        if let Some(part) = buffer_written {
            self.update_device_copy(part);
        }
        self.machine.enforce_memory_limit(bytes as u64 / 1024);
        Ok(())
    }
}
