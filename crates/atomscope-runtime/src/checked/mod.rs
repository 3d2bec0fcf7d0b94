//! The checked engine. This file is the host's side of it: it only posts messages.
//!
//! One thread, the [`executor`], takes commands in the order of their submission and interleaves
//! them only when they wait, so a run repeats exactly. Whatever needs clocks is left to
//! `atomscope-checker`; whatever needs memory or scheduling is found here.

mod access;
mod arena;
mod barriers;
mod bits;
mod changes;
mod cores;
mod executor;
mod faults;
mod findings;
mod hang;
mod hooks;
mod host;
mod launch;
mod lens;
mod machine;
mod prefault;
mod prefetch;
mod regions;
mod schedule;
mod sites;
mod transfers;
mod usual;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex};

use crate::cpu::{Activity, Engine, Library, Task, crash};
use crate::report::HostStack;
use crate::sync::lock;
use crate::{Address, Allocation, CheckSettings, Declaration, Grain, MemoryKind, Result};
use arena::Arena;

/// The least room between the host's allocations.
const GAP_BYTES: usize = 256 << 10;

/// Something that the host did.
enum Message {
    Allocated { address: Address, bytes: usize, kind: MemoryKind, grain: Grain, stack: HostStack },
    Declared(Range<Address>, Declaration),
    Released { address: Address, stack: HostStack },
    Loaded(Arc<Library>),
    Unloaded(Arc<Library>),
    Submitted { after: Vec<u64>, stack: Option<HostStack> },
    Observed(u64),
}

#[derive(Default)]
struct Inbox {
    messages: VecDeque<Message>,
    /// By id, the tasks that could start.
    ready: BTreeMap<u64, Arc<Task>>,
    is_awaited: bool,
}

pub struct Checked {
    inbox: Mutex<Inbox>,
    delivered: Condvar,
    arena: Mutex<Arena>,
    activity: AtomicU8,
    is_exiting: AtomicBool,
}

impl Checked {
    pub fn start(settings: CheckSettings) -> Result<&'static Self> {
        let engine = &*Box::leak(Box::new(Self {
            inbox: Mutex::default(),
            delivered: Condvar::new(),
            arena: Mutex::new(Arena::new(GAP_BYTES)),
            activity: AtomicU8::new(Activity::Waiting as u8),
            is_exiting: AtomicBool::new(false),
        }));
        crash::spawn("atomscope-check", || executor::run(engine, settings))?;
        Ok(engine)
    }

    fn post(&self, message: Message) {
        lock(&self.inbox).messages.push_back(message);
    }

    fn has_mail(&self) -> bool {
        let inbox = lock(&self.inbox);
        !inbox.messages.is_empty() || !inbox.ready.is_empty()
    }

    fn wake(&self, add: impl FnOnce(&mut Inbox)) {
        let mut inbox = lock(&self.inbox);
        add(&mut inbox);
        if inbox.is_awaited {
            self.delivered.notify_one();
        }
    }
}

impl Engine for Checked {
    fn allocate(&self, bytes: usize, kind: MemoryKind, grain: Grain) -> Option<Address> {
        let address = lock(&self.arena).allocate(bytes)?;
        self.post(Message::Allocated { address, bytes, kind, grain, stack: HostStack::capture() });
        Some(address)
    }

    fn registered(&self, address: Address, bytes: usize, grain: Grain) {
        let (kind, stack) = (MemoryKind::Registered, HostStack::capture());
        self.post(Message::Allocated { address, bytes, kind, grain, stack });
    }

    fn declared(&self, range: Range<Address>, declaration: Declaration) {
        self.post(Message::Declared(range, declaration));
    }

    fn release(&self, allocation: &Allocation) {
        let message = Message::Released { address: allocation.address, stack: HostStack::capture() };
        self.wake(|inbox| inbox.messages.push_back(message));
    }

    fn start(&self, task: &Arc<Task>) -> bool {
        self.wake(|inbox| _ = inbox.ready.insert(task.id, task.clone()));
        false
    }

    fn activity(&self) -> Activity {
        Activity::from_number(self.activity.load(Relaxed))
    }

    fn is_checked(&self) -> bool {
        true
    }

    fn reserves(&self, address: Address) -> bool {
        lock(&self.arena).reserves(address)
    }

    fn loaded(&self, library: &Arc<Library>) {
        self.post(Message::Loaded(library.clone()));
    }

    fn unloaded(&self, library: &Arc<Library>) {
        self.wake(|inbox| inbox.messages.push_back(Message::Unloaded(library.clone())));
    }

    fn submitted(&self, after: &[Arc<Task>], touches_memory: bool) {
        let after = after.iter().map(|task| task.id).collect();
        self.post(Message::Submitted { after, stack: touches_memory.then(HostStack::capture) });
    }

    fn observed(&self, task: &Task) {
        self.post(Message::Observed(task.id));
    }

    fn set_exiting(&self, exiting: bool) {
        self.is_exiting.store(exiting, Relaxed);
    }
}
