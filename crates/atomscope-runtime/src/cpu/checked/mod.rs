//! The checked engine. `docs/checker.md` is the guide to it.
//!
//! The host's threads only post messages to the [`mailbox`]; this file is their side. One thread, the
//! [`executor`], reads them and runs commands, so a run repeats exactly. Checked code leaves every access
//! to the [`hooks`], which work on the [`machine`]. Further threads help it only in a [`screen`].

mod arguments;
mod ascend;
mod bare_barriers;
mod barriers;
mod batch;
mod cluster;
mod copies;
mod executor;
mod fast_path;
mod gathering;
mod grain;
mod graphs;
mod group_state;
mod hang;
mod hang_report;
mod homes;
mod hooks;
pub mod host;
mod host_memory;
mod host_stack;
mod host_threads;
mod launch;
mod machine;
mod mailbox;
mod mbarriers;
mod memory;
mod meter;
mod named_barriers;
mod private;
mod racing_pair;
mod range_events;
mod recorder;
mod resident;
mod running;
mod scatters;
mod scheduler;
mod screen;
mod search;
mod selection;
mod sites;
mod stale;
mod sums;
mod throttle;
mod transfers;
mod uninitialised;
mod watch;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::engine::{Activity, Engine, Task, Work};
use super::kernel::{Library, crash};
use crate::sync::lock;
use crate::{Address, Allocation, CheckSettings, Declaration, Grain, MemoryKind, Result};
pub use host_stack::{HostStack, Script};
use mailbox::{Mailbox, Message, NewAllocation};
use memory::arena::{Arena, HOST_GAP_BYTES, HOST_LANES};

pub struct Checked {
    mailbox: Mailbox,
    /// The host needs an address at once, so it takes one here and tells the executor afterwards.
    arena: Mutex<Arena>,
}

impl Checked {
    pub fn start(settings: CheckSettings, threads: usize) -> Result<&'static Self> {
        let engine =
            Self { mailbox: Mailbox::default(), arena: Mutex::new(Arena::new(HOST_GAP_BYTES, HOST_LANES)) };
        let engine = &*Box::leak(Box::new(engine));
        host::connect(&engine.mailbox);
        crash::spawn("atomscope-check", move || executor::run(&engine.mailbox, settings, threads))?;
        Ok(engine)
    }

    fn post_allocation(&self, address: Address, bytes: usize, kind: MemoryKind, grain: Grain) {
        self.mailbox.watch.allocated(address..address + bytes, kind, grain);
        let stack = HostStack::capture();
        host::flush();
        host::watched::add(address, bytes, kind);
        self.mailbox.post(Message::Allocated(NewAllocation { address, bytes, kind, grain, stack }));
    }
}

impl Engine for Checked {
    fn allocate(&self, bytes: usize, kind: MemoryKind, grain: Grain) -> Option<Address> {
        let mut arena = lock(&self.arena);
        let address = arena.allocate(bytes)?;
        host::watched::add_lane(arena.lane_around(address)?);
        drop(arena);
        self.post_allocation(address, bytes, kind, grain);
        Some(address)
    }

    fn registered(&self, address: Address, bytes: usize, grain: Grain) {
        self.post_allocation(address, bytes, MemoryKind::Registered, grain);
    }

    fn declared(&self, range: Range<Address>, declaration: Declaration) {
        self.mailbox.post(Message::Declared(range, declaration));
    }

    fn release(&self, allocation: &Allocation) {
        host::flush();
        if allocation.kind != MemoryKind::Registered {
            lock(&self.arena).vacate(allocation.address);
        }
        host::watched::remove(allocation.address, allocation.bytes, allocation.kind);
        self.mailbox.watch.released(allocation.address..allocation.address + allocation.bytes);
        self.mailbox
            .post_and_wake(Message::Released { address: allocation.address, stack: HostStack::capture() });
    }

    fn start(&self, task: &Arc<Task>) -> bool {
        self.mailbox.watch.starting(task.id);
        self.mailbox.post_ready(task.clone());
        false
    }

    fn activity(&self) -> Activity {
        self.mailbox.activity()
    }

    fn is_checked(&self) -> bool {
        true
    }

    fn reserves(&self, address: Address) -> bool {
        lock(&self.arena).lane_around(address).is_some()
    }

    fn loaded(&self, library: &Arc<Library>) {
        for (variable, address) in library.manifest.variables.iter().zip(&library.variables) {
            address.inspect(|&address| host::watched::add_range(address..address + variable.bytes as usize));
        }
        self.mailbox.post(Message::Loaded(library.clone()));
    }

    fn unloaded(&self, library: &Arc<Library>) {
        self.mailbox.post_and_wake(Message::Unloaded(library.clone()));
    }

    fn submitting(&self, id: u64, work: &Work, after: &[Arc<Task>]) {
        if let Work::Free(allocation) = work {
            lock(&self.arena).vacate(allocation.address);
        }
        self.mailbox.watch.submitting(id, work, after);
    }

    fn submitted(&self, after: &[Arc<Task>], needs_call: bool) {
        self.mailbox.throttle.note_submitted();
        host::submitted(&self.mailbox, after.into(), needs_call.then(HostStack::capture));
    }

    fn finished(&self) {
        self.mailbox.throttle.note_finished();
    }

    fn wait_for_room(&self) {
        self.mailbox.wait_for_room();
    }

    fn awaited(&self, task: &Arc<Task>) {
        self.mailbox.post_and_wake(Message::Awaited(task.clone()));
    }

    fn observed(&self, task: &Arc<Task>) {
        self.mailbox.watch.observed(task.id);
        host::observed(&self.mailbox, task);
    }

    fn set_exiting(&self, exiting: bool) {
        if !exiting {
            host::finish();
        }
        self.mailbox.watch.exiting();
        self.mailbox.set_host_exiting(exiting);
    }
}
