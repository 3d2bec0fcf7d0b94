//! Allocations, and the table that finds one by any address inside it.

use std::collections::BTreeMap;
use std::sync::RwLock;

use crate::sync::{read, write};
use crate::{Error, Result};

/// Devices and the host share one address space.
pub type Address = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryKind {
    /// Starts uninitialised. The host may touch it only if [`crate::Properties::shares_host_memory`].
    Device,
    /// Host memory that devices can reach.
    Pinned,
    Managed,
    /// The caller's own memory, from [`crate::Device::register`].
    Registered,
    /// A module's variable.
    Variable,
}

/// Memory that a GPU sets aside for its kernels' own use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Budget {
    /// For each work-item.
    Stack,
    /// For `printf`.
    Output,
    /// For `malloc`.
    Heap,
}

impl Budget {
    /// The size of [`Self::Heap`] until a program sets it.
    pub const DEFAULT_HEAP_BYTES: usize = 8 << 20;
}

/// Whether others see a kernel's writes while it runs. Some chips' atomics fail on fine-grained memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grain {
    Coarse,
    Fine,
}

/// What the host says of memory after allocating it. Only the checker acts on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Declaration {
    Grain(Grain),
    /// Kernels will not write the allocation.
    ReadOnly,
    /// Kernels will not read the allocation.
    WriteOnly,
    /// Some buffer is only a part of the allocation, or has rules of its own: see [`crate::BufferArgument`].
    Divided,
    /// It lies on the device with this ordinal, and other devices' kernels need peer access to it.
    OwnedBy(usize),
    /// It comes from a pool or a graph that lets the device with this ordinal read it, and write it.
    SharedWith {
        device: usize,
        reads: bool,
        writes: bool,
    },
    /// See [`crate::Device::allocate_for_graph`].
    OfGraph,
    /// Registered memory that stands in for a tensor on the device. The host uses it only between commands.
    Tensor,
    /// The program itself has asked for a tensor's address, and so may work out its distance from another's.
    AddressKnown,
    /// This part of a tensor holds [`Self::UNWRITTEN_WORD`] throughout, since nothing has written it.
    Unwritten,
}

impl Declaration {
    /// The host's writes to a tensor show only by replacing this. It is a NaN as a `float`, and as two 16-bit floats.
    pub const UNWRITTEN_WORD: u32 = 0xffd5_ffa7;

    /// Whether a command that was submitted earlier could be judged wrongly by it.
    pub(crate) fn affects_earlier_commands(self) -> bool {
        !matches!(
            self,
            Self::Divided
                | Self::OwnedBy(_)
                | Self::OfGraph
                | Self::Tensor
                | Self::AddressKnown
                | Self::Unwritten
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocation {
    pub address: Address,
    /// What kernels use. It differs from `address` only for registered memory on some GPUs.
    pub device_address: Address,
    pub bytes: usize,
    pub kind: MemoryKind,
    pub grain: Grain,
    /// The owner's [`crate::Device::id`].
    pub device: DeviceId,
}

impl Allocation {
    /// Every allocation that the runtime makes is aligned to this.
    pub const ALIGNMENT: usize = 256;

    /// Whether the range lies wholly inside.
    pub fn contains(&self, address: Address, bytes: usize) -> bool {
        address
            .checked_sub(self.address)
            .is_some_and(|offset| offset <= self.bytes && bytes <= self.bytes - offset)
    }
}

/// A back end's device, by its ordinal there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceId {
    Cpu(usize),
    Nvidia(usize),
}

impl DeviceId {
    pub fn ordinal(self) -> usize {
        let (Self::Cpu(ordinal) | Self::Nvidia(ordinal)) = self;
        ordinal
    }
}

/// The live allocations of one back end's devices. They never overlap, and none is empty.
#[derive(Default)]
pub(crate) struct Allocations(RwLock<BTreeMap<Address, Allocation>>);

impl Allocations {
    pub fn find(&self, address: Address) -> Option<Allocation> {
        let table = read(&self.0);
        table.range(..=address).next_back().map(|entry| *entry.1).filter(|found| found.contains(address, 1))
    }

    pub fn overlaps(&self, address: Address, bytes: usize) -> bool {
        let table = read(&self.0);
        let last = table.range(..address.saturating_add(bytes)).next_back();
        last.is_some_and(|(start, found)| start + found.bytes > address)
    }

    pub fn insert(&self, allocation: Allocation) {
        write(&self.0).insert(allocation.address, allocation);
    }

    /// Takes out the allocation that starts at `address`, if it is of one of these kinds.
    pub fn remove(&self, address: Address, kinds: &[MemoryKind]) -> Result<Allocation> {
        let mut table = write(&self.0);
        let found = table.get(&address).copied().filter(|found| kinds.contains(&found.kind));
        found.inspect(|_| _ = table.remove(&address)).ok_or(Error::InvalidPointer)
    }

    pub fn of_device(&self, device: DeviceId) -> Vec<Allocation> {
        read(&self.0).values().filter(|allocation| allocation.device == device).copied().collect()
    }
}
