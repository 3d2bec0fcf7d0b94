//! The event interface. The bodies follow in the next commit.
#![allow(unused_variables, reason = "interface only")]

use std::ops::Range;

use atomscope_atomics::Spaces;

use crate::*;

/// Not `Send`: make it on the engine's thread.
#[derive(Default)]
pub struct Checker(std::marker::PhantomData<std::rc::Rc<()>>);

impl Checker {
    pub fn new() -> Self {
        Self::default()
    }
    /// Ids are consecutive, so a program's sites can be registered in a row and found by adding.
    pub fn add_site(&mut self, site: Site) -> SiteId {
        SiteId(0)
    }
    /// Global memory. `tag` is the engine's own, and comes back in findings.
    pub fn create_region(&mut self, bytes: u64, tag: u64) -> RegionId {
        RegionId(0)
    }
    pub fn free_region(&mut self, region: RegionId) {}
    /// The host enqueues a command. It follows `after` (its stream's previous command, the events it
    /// waits for, the default stream's rules) and all that the host has waited for so far. So call
    /// this and `host_waited` in the order in which the host did them, however late the command runs.
    pub fn submit(&mut self, after: &[CommandId]) -> CommandId {
        CommandId(0)
    }
    /// Every submitted command begins and ends, markers too, once those that it follows have ended.
    pub fn begin_command(&mut self, id: CommandId, command: Command) {}
    pub fn end_command(&mut self, id: CommandId) {}
    /// The host has seen that an ended command is complete (a synchronise, a blocking copy, a query).
    pub fn host_waited(&mut self, id: CommandId) {}
    /// A copy or fill is one group with one item and no shared memory; its whole ranges are cheap.
    pub fn begin_group(
        &mut self,
        command: CommandId,
        id: [u32; 3],
        items: u32,
        shared_bytes: u64,
    ) -> GroupId {
        GroupId(0)
    }
    pub fn shared_region(&self, group: GroupId) -> RegionId {
        RegionId(0)
    }
    pub fn end_group(&mut self, group: GroupId) {}
    /// A plain or volatile read, as its site says.
    pub fn read(&mut self, item: Item, access: Access) {}
    /// A plain or volatile write. Call it before storing: on a conflict, `unchanged` is asked whether
    /// the write leaves these of its bytes (counted from its start) as they are.
    pub fn write(&mut self, item: Item, access: Access, unchanged: impl Fn(Range<u64>) -> bool) {}
    pub fn atomic(&mut self, item: Item, access: Access, atomic: Atomic) {}
    pub fn fence(&mut self, item: Item, fence: Fence) {}
    /// The item now waits at its group's barrier, which orders `spaces`. Call it at once: it saves time.
    pub fn arrive(&mut self, item: Item, spaces: Spaces) {}
    /// The item has finished. It counts as arrived at later barriers. Call it at once: it saves time.
    pub fn exit(&mut self, item: Item) {}
    /// Every item of the group has arrived or exited.
    pub fn barrier(&mut self, group: GroupId, barrier: Barrier) {}
    /// The lanes in `mask` of the group's `wave`th wave meet and order their accesses. The mask may
    /// name lanes that have exited or do not exist.
    pub fn sync_wave(&mut self, group: GroupId, wave: u32, mask: u64, barrier: Barrier) {}
    /// Whether there is a finding to take whose news is more than a higher count. Cheap.
    pub fn has_news(&self) -> bool {
        false
    }
    /// The findings that are new or have changed since the last call, already folded.
    pub fn take_findings(&mut self) -> Vec<Finding> {
        Vec::new()
    }
    /// The bounds reached so far, for the closing summary.
    pub fn limits(&self) -> Vec<Limit> {
        Vec::new()
    }
}

impl Finding {
    /// What happened, and why the synchronisation that is there falls short.
    pub fn message(&self) -> String {
        String::new()
    }
    /// The smallest repair, in the language's own spellings.
    pub fn help(&self) -> String {
        String::new()
    }
    /// Every site to show, each with a short label: the two accesses, the repairs, then folded accesses.
    pub fn labels(&self) -> Vec<(Place, String)> {
        Vec::new()
    }
}
