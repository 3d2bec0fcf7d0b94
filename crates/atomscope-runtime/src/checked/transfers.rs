//! Copies, fills and notices, as commands that the checker sees.

use std::ops::Range;

use atomscope_checker::{self as checker, Access, CommandId, SiteId};

use super::machine::Machine;
use crate::cpu::Move;
use crate::report::{Finding, Kind, Severity};
use crate::{Address, Deed, Notice};

/// The part of a range that lies in the region that it starts in.
#[derive(Clone, Copy)]
struct Part {
    index: usize,
    offset: usize,
    bytes: usize,
}

/// The one actor of a command.
struct Actor<'a> {
    machine: &'a mut Machine,
    name: &'static str,
    item: checker::Item,
    site: SiteId,
}

impl Actor<'_> {
    /// `Ok(None)` for plain host memory; an error, once reported, for freed memory.
    fn find(&mut self, address: Address, bytes: usize) -> Result<Option<Part>, ()> {
        let machine = &mut *self.machine;
        let Some(index) = machine.regions.at(address) else { return Ok(None) };
        let region = &machine.regions.all[index];
        if region.freed.is_none() {
            let offset = address - region.start;
            return Ok(Some(Part { index, offset, bytes: bytes.min(region.bytes - offset) }));
        }
        let cause = (Kind::UseAfterFree, Severity::Error, self.site);
        if !machine.findings.repeats(cause) {
            let message = format!("{} uses {} that has been freed", self.name, region.name());
            let finding = Finding {
                sites: vec![machine.sites.for_report(self.site, self.name, None)],
                allocation: Some(machine.allocation(index, address)),
                ..Finding::new(cause.0, self.name, message, "free it only after its last use has finished")
            };
            machine.findings.add(cause, finding);
        }
        Err(())
    }

    fn access(&self, Part { index, offset, bytes }: Part) -> Access {
        Access {
            site: self.site,
            region: self.machine.regions.all[index].id,
            offset: offset as u64,
            bytes: bytes as u64,
        }
    }

    fn row(&mut self, movement: &Move, to: Address, from: Option<Address>, bytes: usize) -> Result<(), ()> {
        let source = from.map(|from| self.find(from, bytes)).transpose()?.flatten();
        let destination = self.find(to, bytes)?;
        if let Some(source) = source {
            self.machine.checker.read(self.item, self.access(source));
        }
        if let Some(part) = destination {
            // SAFETY: neither side has been freed, and the submitter vouched for the rest.
            let is_same = |offset: u64| unsafe {
                movement.byte(from, offset as usize) == *((to + offset as usize) as *const u8)
            };
            self.machine
                .checker
                .write(self.item, self.access(part), |mut range: Range<u64>| range.all(is_same));
            let regions = &mut self.machine.regions.all;
            let whole = source.filter(|source| source.bytes == bytes);
            let state = whole.and_then(|source| regions[source.index].written.extract(source.offset, bytes));
            regions[part.index].written.paste(part.offset, part.bytes, state);
        }
        // SAFETY: as above.
        unsafe { movement.perform_row(to, from, bytes) };
        self.machine.mind_memory_limit(bytes as u64 / 1024);
        Ok(())
    }
}

impl Machine {
    fn act(
        &mut self,
        command: CommandId,
        device: usize,
        site: SiteId,
        name: &'static str,
        body: impl FnOnce(&mut Actor),
    ) {
        let described =
            checker::Command { name: name.into(), device: device as u32, ..checker::Command::default() };
        self.checker.begin_command(command, described);
        let group = self.checker.begin_group(command, [0; 3], 1, 0);
        body(&mut Actor { machine: self, name, item: checker::Item { group, index: 0 }, site });
        self.checker.end_group(group);
        self.checker.end_command(command);
        self.record_everything();
    }

    pub fn perform(&mut self, command: CommandId, device: usize, site: SiteId, movement: &Move) {
        let name = if matches!(movement, Move::Fill(_)) { "a fill" } else { "a copy" };
        // A row in freed memory has been reported, and is skipped.
        self.act(command, device, site, name, |actor| {
            movement.for_each_row(|to, from, bytes| _ = actor.row(movement, to, from, bytes))
        });
    }

    pub fn take_notice(&mut self, command: CommandId, device: usize, site: SiteId, notice: Notice) {
        let name = match notice.deed {
            Deed::HostRead | Deed::HostWrite => "the host's access",
            Deed::Allocation => "the allocation",
            Deed::Free => "the call that frees the memory",
        };
        self.act(command, device, site, name, |actor| {
            let found = actor.find(notice.address, notice.bytes).ok().flatten();
            let Some(part) = found.filter(|part| part.bytes > 0) else { return };
            let access = actor.access(part);
            if notice.deed == Deed::HostRead {
                return actor.machine.checker.read(actor.item, access);
            }
            actor.machine.checker.write(actor.item, access, |_| false);
            if notice.deed == Deed::HostWrite {
                actor.machine.regions.all[part.index].written.fill(part.offset, part.bytes, true);
            }
        });
    }
}
