//! Mapping buffers into the host's address space.

use std::sync::{Arc, Mutex};

use atomscope_runtime::{Address, Command, RangeEvent, RangeEventKind, Transfer};
use opencl_sys::*;

use super::buffer::Buffer;
use super::event::Events;
use super::pointers::{Input, Output};
use super::progress::KeepAlive;
use super::queue::{Queue, Work};
use super::{Result, lock, require};

#[derive(Clone, Copy)]
pub struct Mapping {
    host: Address,
    /// Where devices see the same bytes. If it differs from `host`, mapping and unmapping copy.
    device: Address,
    bytes: usize,
    flags: cl_map_flags,
}

impl Mapping {
    pub fn new(host: Address, device: Address, bytes: usize, flags: cl_map_flags) -> Result<Self> {
        let valid = flags == CL_MAP_WRITE_INVALIDATE_REGION || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0;
        require(valid, CL_INVALID_VALUE)?;
        Ok(Self { host, device, bytes, flags: if flags == 0 { CL_MAP_READ | CL_MAP_WRITE } else { flags } })
    }

    fn writes(self) -> bool {
        self.flags != CL_MAP_READ
    }

    pub fn begin(self) -> Command {
        self.in_place().unwrap_or(match self.flags {
            CL_MAP_WRITE_INVALIDATE_REGION => Command::Marker,
            _ => Command::Copy(Transfer::linear(self.host, self.device, self.bytes)),
        })
    }

    pub fn end(self) -> Command {
        self.in_place().unwrap_or(match self.flags {
            CL_MAP_READ => Command::Marker,
            _ => Command::Copy(Transfer::linear(self.device, self.host, self.bytes)),
        })
    }

    /// The host may access the bytes at any time between both ends, so the checker hears of it at both.
    fn in_place(self) -> Option<Command> {
        let kind = if self.writes() { RangeEventKind::HostWrite } else { RangeEventKind::HostRead };
        let access = Command::RangeEvent(RangeEvent { address: self.device, bytes: self.bytes, kind });
        (self.host == self.device).then_some(access)
    }
}

/// The mappings that have not been unmapped.
#[derive(Default)]
pub struct Mappings(Mutex<Vec<Mapping>>);

impl Mappings {
    pub fn count(&self) -> usize {
        lock(&self.0).len()
    }

    pub fn add(&self, mapping: Mapping) {
        lock(&self.0).push(mapping);
    }

    /// Removes the latest one that starts here.
    pub fn take(&self, host: Address) -> Option<Mapping> {
        let mut mappings = lock(&self.0);
        mappings.iter().rposition(|mapping| mapping.host == host).map(|index| mappings.remove(index))
    }
}

pub fn map(
    queue: Arc<Queue>,
    buffer: Arc<Buffer>,
    blocks: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    bytes: usize,
    count: u32,
    list: Input<cl_event>,
    event: Output<cl_event>,
) -> Result<usize> {
    let events = Events::new(count, list, event)?;
    buffer.context.require_same(&queue.context)?;
    let device = buffer.range(offset, bytes)?;
    let mapping = Mapping::new(buffer.host_address()? + offset, device, bytes, flags)?;
    buffer.allows_host(flags & CL_MAP_READ != 0, flags & !CL_MAP_READ != 0)?;
    let work = Work::new(CL_COMMAND_MAP_BUFFER, mapping.begin()).keeping([buffer.clone() as KeepAlive]);
    queue.enqueue(work.blocking(blocks), events)?;
    buffer.mappings.add(mapping);
    Ok(mapping.host)
}

pub fn unmap(queue: Arc<Queue>, buffer: Arc<Buffer>, pointer: usize, events: Events) -> Result<()> {
    buffer.context.require_same(&queue.context)?;
    let mapping = buffer.mappings.take(pointer).ok_or(CL_INVALID_VALUE)?;
    let work = Work::new(CL_COMMAND_UNMAP_MEM_OBJECT, mapping.end()).keeping([buffer.clone() as KeepAlive]);
    queue.enqueue(work, events).inspect_err(|_| buffer.mappings.add(mapping))
}
