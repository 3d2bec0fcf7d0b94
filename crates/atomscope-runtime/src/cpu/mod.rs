//! The CPU back end's devices and streams. An [`Engine`], plain or checked, executes their tasks.

pub mod crash;
pub mod dispatch;
mod exit;
pub mod helpers;
mod library;
mod moves;
mod printf;
pub mod properties;
mod streams;
mod task;

use std::io::Write;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use atomscope_image::{CodeKind, CpuLevel, Manifest};

pub use dispatch::Dispatch;
pub use library::Library;
pub use moves::Move;
pub use task::{DeviceState, SPIN, Task, Work};

use crate::driver::{Driver, Program, Queue};
use crate::sync::lock;
use crate::{
    Address, Allocation, Declaration, Error, Grain, MemoryKind, Properties, Resources, Result, Settings,
    StreamKind,
};
use streams::{CpuQueue, Streams};

/// How an engine is getting on, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Activity {
    /// It is idle, or its work-items repeat themselves.
    Waiting,
    /// Its work-items poll, in ever new states.
    Busy,
    Working,
}

impl Activity {
    pub fn from_number(number: u8) -> Self {
        [Self::Waiting, Self::Busy, Self::Working][usize::from(number)]
    }
}

/// Only the checked engine needs the methods that have defaults.
pub trait Engine: Send + Sync {
    fn allocate(&self, bytes: usize, kind: MemoryKind, grain: Grain) -> Option<Address>;
    fn release(&self, allocation: &Allocation);
    /// Everything that the task follows has finished. Returns true if there was nothing to do;
    /// otherwise the engine finishes the task later.
    fn start(&self, task: &Arc<Task>) -> bool;
    fn activity(&self) -> Activity;

    fn is_checked(&self) -> bool {
        false
    }
    fn reserves(&self, _address: Address) -> bool {
        false
    }
    fn registered(&self, _address: Address, _bytes: usize, _grain: Grain) {}
    fn declared(&self, _range: Range<Address>, _declaration: Declaration) {}
    fn loaded(&self, _library: &Arc<Library>) {}
    fn unloaded(&self, _library: &Arc<Library>) {}
    /// Called for each task by rising id. Calls of this and `observed` come in the host's own order.
    fn submitted(&self, _after: &[Arc<Task>], _touches_memory: bool) {}
    fn observed(&self, _task: &Task) {}
    /// Whether the host is waiting to exit, and so will do nothing more for a kernel.
    fn set_exiting(&self, _exiting: bool) {}
}

pub struct Backend {
    engine: &'static dyn Engine,
    streams: Streams,
    allocated_bytes: AtomicU64,
    process: u32,
    /// An exit handler has given up on its work.
    is_abandoned: AtomicBool,
}

pub fn start(settings: &Settings) -> Result<Vec<Box<dyn Driver>>> {
    let engine: &'static dyn Engine = match &settings.check {
        Some(check) => crate::checked::Checked::start(check.clone())?,
        None => crate::plain::Pool::start()?,
    };
    let backend = Backend {
        engine,
        streams: Streams::default(),
        allocated_bytes: AtomicU64::new(0),
        process: std::process::id(),
        is_abandoned: AtomicBool::new(false),
    };
    let backend = &*Box::leak(Box::new(backend));
    exit::drain_at_exit(backend);
    let device = |ordinal| -> Box<dyn Driver> {
        let state = Arc::new(DeviceState { ordinal, engine, fault: Mutex::new(None) });
        Box::new(CpuDevice { backend, state, properties: properties::describe(ordinal, engine.is_checked()) })
    };
    Ok((0..settings.devices).map(device).collect())
}

/// Writes a line to stderr in one piece, and does not panic if that is closed.
pub fn complain(line: &str) {
    _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

struct CpuDevice {
    backend: &'static Backend,
    state: Arc<DeviceState>,
    properties: Properties,
}

impl Driver for CpuDevice {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn code_kind(&self) -> CodeKind {
        let level = CpuLevel::host();
        if self.backend.engine.is_checked() { CodeKind::Checked(level) } else { CodeKind::Cpu(level) }
    }

    fn allocate(&self, bytes: usize, kind: MemoryKind, grain: Grain) -> Result<Address> {
        if bytes as u64 > self.free_bytes()? {
            return Err(Error::OutOfMemory);
        }
        let address = self.backend.engine.allocate(bytes, kind, grain).ok_or(Error::OutOfMemory)?;
        self.backend.allocated_bytes.fetch_add(bytes as u64, Relaxed);
        Ok(address)
    }

    fn declare(&self, range: Range<Address>, declaration: Declaration) {
        self.backend.engine.declared(range, declaration);
    }

    fn register(&self, address: Address, bytes: usize, grain: Grain) -> Result<Address> {
        self.backend.engine.registered(address, bytes, grain);
        Ok(address)
    }

    fn release(&self, allocation: &Allocation) -> Result<()> {
        if allocation.kind != MemoryKind::Registered {
            self.backend.allocated_bytes.fetch_sub(allocation.bytes as u64, Relaxed);
        }
        self.backend.engine.release(allocation);
        Ok(())
    }

    fn reserves(&self, address: Address) -> bool {
        self.backend.engine.reserves(address)
    }

    fn free_bytes(&self) -> Result<u64> {
        Ok(self.properties.memory_bytes.saturating_sub(self.backend.allocated_bytes.load(Relaxed)))
    }

    fn load(&self, manifest: &Arc<Manifest>, code: &atomscope_image::Code) -> Result<Box<dyn Program>> {
        let (engine, library) = (self.backend.engine, Arc::new(Library::load(manifest, code)?));
        engine.loaded(&library);
        let resources = |kernel: &std::result::Result<atomscope_image::KernelCode, String>| Resources {
            max_group_items: self.properties.max_group_items,
            static_shared_bytes: kernel.as_ref().map_or(0, |kernel| kernel.static_shared_bytes()),
            private_bytes: kernel.as_ref().map_or(0, |kernel| kernel.private_bytes),
            registers: self.properties.registers_per_multiprocessor
                / self.properties.max_items_per_multiprocessor,
        };
        let resources = code.kernels.iter().map(resources).collect();
        Ok(Box::new(Code { engine, library, resources, limits: self.properties.clone() }))
    }

    fn queue(&self, kind: Option<StreamKind>) -> Result<Box<dyn Queue>> {
        Ok(Box::new(CpuQueue::new(self.backend, self.state.clone(), kind)))
    }

    fn synchronize(&self, observed: bool) -> Result<()> {
        let tasks = self.backend.streams.outstanding(Some(self.state.ordinal));
        tasks.iter().for_each(|task| _ = task.wait());
        if observed {
            self.backend.streams.observe(&tasks);
        }
        self.status()
    }

    fn drain(&self) {
        exit::drain(self.backend);
    }

    fn status(&self) -> Result<()> {
        self.state.status()
    }

    fn clear_fault(&self) {
        *lock(&self.state.fault) = None;
    }
}

struct Code {
    engine: &'static dyn Engine,
    library: Arc<Library>,
    resources: Vec<Resources>,
    limits: Properties,
}

impl Program for Code {
    fn variable(&self, index: usize) -> Option<Address> {
        self.library.variables[index]
    }

    fn resources(&self, kernel: usize) -> Result<Resources> {
        Ok(self.resources[kernel])
    }

    fn occupancy(&self, kernel: usize, group_items: u32, dynamic_shared_bytes: u32) -> Result<u32> {
        let shared = self.resources[kernel].static_shared_bytes + u64::from(dynamic_shared_bytes);
        if shared > self.limits.max_shared_bytes.into() {
            return Ok(0);
        }
        let by_shared = self.limits.shared_bytes_per_multiprocessor / (shared as u32).max(1);
        let by_items = self.limits.max_items_per_multiprocessor / group_items.next_multiple_of(32);
        Ok(by_shared.min(by_items).min(self.limits.max_groups_per_multiprocessor))
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        self.engine.unloaded(&self.library);
    }
}
