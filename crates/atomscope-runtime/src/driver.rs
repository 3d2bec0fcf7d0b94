//! What a back end provides. The public types validate a call, then pass it on to these.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use atomscope_image::{Code, CodeKind, Manifest};

use crate::{
    Address, Allocation, Budget, Command, Declaration, EncodedTensorMap, Event, Grain, Kernel, MemoryKind,
    NodeOrigin, Properties, Resources, Result, StreamKind, TensorMap, groups_in_cluster,
};

/// One device.
pub(crate) trait Driver: Send + Sync {
    fn properties(&self) -> &Properties;
    /// See [`crate::Device::tell_multiprocessors`].
    fn note_multiprocessors_told(&self) {}
    fn code_kind(&self) -> CodeKind;
    fn allocate(&self, bytes: usize, kind: MemoryKind, grain: Grain) -> Result<Address>;
    /// Returns the address that kernels use.
    fn register(&self, address: Address, bytes: usize, grain: Grain) -> Result<Address>;
    fn declare(&self, _range: Range<Address>, _declaration: Declaration) {}
    /// Frees or unregisters.
    fn release(&self, allocation: &Allocation) -> Result<()>;
    /// Frees without waiting, though unchecked commands may still be running.
    fn release_without_waiting(&self, allocation: &Allocation) -> Result<()>;
    /// Whether an address outside every allocation is known not to be the host's either.
    fn reserves(&self, _address: Address) -> bool {
        false
    }
    fn free_bytes(&self) -> Result<u64>;
    /// A device whose stacks and buffers grow as needed has nothing to do.
    fn reserve(&self, _budget: Budget, _bytes: usize) -> Result<()> {
        Ok(())
    }
    fn encode_tensor_map(&self, map: &TensorMap) -> Result<EncodedTensorMap> {
        map.encode()
    }
    fn load(&self, manifest: &Arc<Manifest>, code: &Code) -> Result<Box<dyn Program>>;
    /// With no kind, the default stream.
    fn queue(&self, kind: Option<StreamKind>) -> Result<Box<dyn Queue>>;
    fn synchronize(&self, observed: bool) -> Result<()>;
    fn drain(&self);
    fn status(&self) -> Result<()>;
    fn clear_fault(&self);
}

/// Loaded code.
pub(crate) trait Program: Any + Send + Sync {
    fn variable(&self, index: usize) -> Option<Address>;
    fn resources(&self, kernel: usize) -> Result<Resources>;
    fn occupancy(&self, kernel: usize, group_items: u32, dynamic_shared_bytes: u32) -> Result<u32>;
    /// For the whole device. By default, a cluster's groups may be on any of its multiprocessors.
    fn cluster_occupancy(
        &self,
        kernel: &Kernel,
        size: [u32; 3],
        group_items: u32,
        dynamic_shared_bytes: u32,
    ) -> Result<u32> {
        let each = self.occupancy(kernel.code_index(), group_items, dynamic_shared_bytes)?;
        // On a chip, any cluster that can be launched fits, however few multiprocessors a CPU reports.
        Ok((each * kernel.module().device().tell_multiprocessors() / groups_in_cluster(size)).max(1))
    }
}

/// How a graph's node is tied to others.
pub(crate) struct NodeLinks {
    pub after: Vec<Event>,
    /// The kernels that it follows as a dependent launch.
    pub primaries: Vec<Event>,
    pub origin: Option<NodeOrigin>,
}

pub(crate) trait Queue: Send + Sync {
    fn submit(&self, command: Command) -> Result<()>;
    fn submit_after(&self, command: Command, after: &[Event]) -> Result<Event>;
    /// The same, where only other commands will use the event.
    fn submit_untimed_after(&self, command: Command, after: &[Event]) -> Result<Event> {
        self.submit_after(command, after)
    }
    /// A queue that runs the node apart from its own order gives its event.
    fn submit_node(&self, command: Command, links: NodeLinks) -> Result<Option<Event>> {
        links.after.iter().try_for_each(|event| self.wait_event(event))?;
        self.submit(command).and(Ok(None))
    }
    /// Device memory from a pool that is kept in the order of streams, if the device has one.
    fn allocate(&self, _bytes: usize) -> Result<Option<Address>> {
        Ok(None)
    }
    /// Frees device memory once the earlier commands are complete.
    fn release(&self, allocation: &Allocation) -> Result<()>;
    fn record(&self) -> Result<Event>;
    fn record_untimed(&self) -> Result<Event> {
        self.record()
    }
    fn wait_event(&self, event: &Event) -> Result<()>;
    fn query(&self) -> Result<()>;
    fn synchronize(&self) -> Result<()>;
}

pub(crate) trait Completion: Any + Send + Sync {
    /// [`crate::Error::NotReady`] until it is complete.
    fn status(&self) -> Result<()>;
    fn wait(&self) -> Result<()>;
    /// Tells the checker that the program waits or polls for it, and so may submit nothing more until it is complete.
    fn note_awaited(&self) {}
    /// Tells the checker that the host knows it to be complete.
    fn observe(&self) {}
    fn times(&self) -> Result<Range<u64>>;
    fn seconds_since(&self, earlier: &dyn Completion) -> Result<f64> {
        Ok((self.times()?.end as i64 - earlier.times()?.end as i64) as f64 * 1e-9)
    }
}
