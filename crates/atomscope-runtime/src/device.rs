//! One device of a back end.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};

use atomscope_image::{Bundle, CodeKind};

use crate::driver::{Driver, Queue};
use crate::heap::Heap;
use crate::memory::Allocations;
use crate::sync::lock;
use crate::{
    Address, Allocation, Budget, Combining, Declaration, DeviceId, EncodedTensorMap, Error, Grain,
    MemoryKind, Module, Properties, Result, Settings, Stream, StreamKind, TensorMap,
};

const ALLOCATED: &[MemoryKind] = &[MemoryKind::Device, MemoryKind::Pinned, MemoryKind::Managed];

#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    id: DeviceId,
    driver: Box<dyn Driver>,
    /// Those of the whole back end.
    allocations: Arc<Allocations>,
    /// Also the whole back end's, unless it has only one device.
    peer_access: Option<Arc<PeerAccess>>,
    default_queue: OnceLock<Arc<dyn Queue>>,
    combining: Combining,
    /// How many of the host's threads may work for it.
    threads: usize,
    /// A reset makes a new one. A GPU has its own instead.
    heap: Mutex<Arc<Heap>>,
}

/// Pairs of ordinals: a device, and one whose memory its kernels may use.
type PeerAccess = Mutex<BTreeSet<(usize, usize)>>;

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Device {
    pub(crate) fn all(
        id: fn(usize) -> DeviceId,
        drivers: Vec<Box<dyn Driver>>,
        settings: &Settings,
    ) -> Vec<Self> {
        let allocations = Arc::<Allocations>::default();
        let peer_access = (drivers.len() > 1).then(Arc::default);
        let device = |(ordinal, driver)| {
            let peer_access = peer_access.clone();
            let (allocations, default_queue) = (allocations.clone(), OnceLock::new());
            Self(Arc::new(Shared {
                id: id(ordinal),
                driver,
                allocations,
                peer_access,
                default_queue,
                combining: settings.combining,
                threads: settings.thread_count(),
                heap: Mutex::default(),
            }))
        };
        drivers.into_iter().enumerate().map(device).collect()
    }

    pub fn id(&self) -> DeviceId {
        self.0.id
    }

    pub(crate) fn combining(&self) -> Combining {
        self.0.combining
    }

    pub(crate) fn threads(&self) -> usize {
        self.0.threads
    }

    /// Only this back end's kernels can use the result.
    pub fn encode_tensor_map(&self, map: &TensorMap) -> Result<EncodedTensorMap> {
        self.0.driver.encode_tensor_map(map)
    }

    pub fn is_gpu(&self) -> bool {
        matches!(self.0.id, DeviceId::Nvidia(_))
    }

    pub fn is_checked(&self) -> bool {
        matches!(self.code_kind(), CodeKind::Checked(_))
    }

    pub fn properties(&self) -> &Properties {
        self.0.driver.properties()
    }

    /// [`Properties::multiprocessors`], for passing on to a program, which may then size its launches by it.
    pub fn tell_multiprocessors(&self) -> u32 {
        self.0.driver.note_multiprocessors_told();
        self.properties().multiprocessors
    }

    /// The code that it executes.
    pub fn code_kind(&self) -> CodeKind {
        self.0.driver.code_kind()
    }

    /// Allocates at least one byte of device, pinned or managed memory.
    pub fn allocate(&self, bytes: usize, kind: MemoryKind, grain: Grain) -> Result<Allocation> {
        if bytes == 0 || !ALLOCATED.contains(&kind) {
            return Err(Error::InvalidValue(format!("cannot allocate {bytes} bytes of {kind:?} memory")));
        }
        let address = self.0.driver.allocate(bytes, kind, grain)?;
        let allocation =
            Allocation { address, device_address: address, bytes, kind, grain, device: self.id() };
        self.adopt(allocation);
        Ok(allocation)
    }

    /// Takes on memory that has been allocated on this device.
    pub(crate) fn adopt(&self, allocation: Allocation) {
        self.0.allocations.insert(allocation);
        if self.0.peer_access.is_some()
            && matches!(allocation.kind, MemoryKind::Device | MemoryKind::Variable)
        {
            self.declare(allocation.address, allocation.bytes, Declaration::OwnedBy(self.id().ordinal()));
        }
    }

    /// Lets the kernels that this device is given from now on use the memory of another device of its back end, or
    /// withdraws that. Only the checker acts on it. Returns whether anything has changed.
    pub fn set_peer_access(&self, peer: &Self, enabled: bool) -> bool {
        let Some(pairs) = &self.0.peer_access else { return false };
        let pair = (self.id().ordinal(), peer.id().ordinal());
        if enabled { lock(pairs).insert(pair) } else { lock(pairs).remove(&pair) }
    }

    /// Whether its back end has other devices.
    pub(crate) fn has_siblings(&self) -> bool {
        self.0.peer_access.is_some()
    }

    /// The ordinals of the devices that it has peer access to.
    pub(crate) fn peers(&self) -> Vec<usize> {
        let Some(pairs) = &self.0.peer_access else { return Vec::new() };
        let own = self.id().ordinal();
        lock(pairs).range((own, 0)..=(own, usize::MAX)).map(|&(_, peer)| peer).collect()
    }

    /// Frees an allocation of any device of this back end. It does not wait: CUDA's rule needs
    /// [`Self::synchronize`] first.
    ///
    /// # Safety
    /// Neither the host nor an unchecked command uses the memory from now on.
    pub unsafe fn free(&self, address: Address) -> Result<()> {
        self.0.driver.release(&self.0.allocations.remove(address, ALLOCATED)?)
    }

    /// Lets kernels use the caller's memory in place.
    ///
    /// # Safety
    /// The memory stays valid until [`Self::unregister`].
    pub unsafe fn register(&self, address: Address, bytes: usize, grain: Grain) -> Result<Allocation> {
        if address == 0 || bytes == 0 || address.checked_add(bytes).is_none() {
            return Err(Error::InvalidValue(format!("cannot register {bytes} bytes at {address:#x}")));
        }
        if self.0.allocations.overlaps(address, bytes) {
            return Err(Error::AlreadyRegistered);
        }
        let device_address = self.0.driver.register(address, bytes, grain)?;
        let kind = MemoryKind::Registered;
        let allocation = Allocation { address, device_address, bytes, kind, grain, device: self.id() };
        self.0.allocations.insert(allocation);
        Ok(allocation)
    }

    /// Holds for the commands submitted from now on.
    pub fn declare(&self, address: Address, bytes: usize, declaration: Declaration) {
        self.0.driver.declare(address..address.saturating_add(bytes), declaration);
    }

    pub fn unregister(&self, address: Address) -> Result<()> {
        self.0.driver.release(&self.0.allocations.remove(address, &[MemoryKind::Registered])?)
    }

    /// The allocation or variable, of any device of this back end, that holds an address.
    pub fn allocation_at(&self, address: Address) -> Option<Allocation> {
        self.0.allocations.find(address)
    }

    /// Out of [`Properties::memory_bytes`].
    pub fn free_bytes(&self) -> Result<u64> {
        self.0.driver.free_bytes()
    }

    /// Sets aside this much for later launches.
    pub fn reserve(&self, budget: Budget, bytes: usize) -> Result<()> {
        if budget == Budget::Heap && !self.is_gpu() {
            self.heap().resize(bytes)?;
        }
        self.0.driver.reserve(budget, bytes)
    }

    pub(crate) fn heap(&self) -> Arc<Heap> {
        lock(&self.0.heap).clone()
    }

    /// Takes the bundle's own code for this device, or else derives it with the toolchain in the
    /// environment. Each call makes a new instance.
    pub fn load(&self, bundle: &Bundle) -> Result<Module> {
        Module::load(self, bundle)
    }

    /// CUDA's legacy default stream: see [`StreamKind::Blocking`].
    pub fn default_stream(&self) -> Result<Stream> {
        let queue = match self.0.default_queue.get() {
            Some(queue) => queue,
            None => {
                let queue = self.0.driver.queue(None)?;
                self.0.default_queue.get_or_init(|| queue.into())
            }
        };
        Ok(Stream { device: self.clone(), queue: queue.clone() })
    }

    pub fn create_stream(&self, kind: StreamKind) -> Result<Stream> {
        Ok(Stream { device: self.clone(), queue: self.0.driver.queue(Some(kind))?.into() })
    }

    /// Waits for every command submitted so far. This is host synchronisation.
    pub fn synchronize(&self) -> Result<()> {
        self.0.driver.synchronize(true)
    }

    /// [`Self::synchronize`], but not host synchronisation.
    pub fn wait_unobserved(&self) -> Result<()> {
        self.0.driver.synchronize(false)
    }

    /// For exit handlers: waits for submitted work, but not for ever for a kernel that only polls.
    /// The CPU back end has such a handler of its own, from when it starts.
    pub fn drain(&self) {
        self.0.driver.drain();
    }

    /// The device's fault, without waiting. A CUDA or HIP kernel that fails sets it; from then on
    /// commands are skipped and submissions fail. On a CPU device an OpenCL kernel fails only its event.
    pub fn status(&self) -> Result<()> {
        self.0.driver.status()
    }

    /// Synchronises, frees and unregisters the device's memory, ends peer access to and from it, and clears a CPU
    /// device's fault. The caller drops its modules, so that their variables start afresh.
    ///
    /// # Safety
    /// As for [`Self::free`], for every allocation.
    pub unsafe fn reset(&self) {
        // A fault makes these fail, and is what a reset is for.
        _ = self.synchronize();
        for allocation in self.0.allocations.of_device(self.id()) {
            // SAFETY: the caller vouches for every allocation.
            _ = unsafe { self.free(allocation.address) }.or_else(|_| self.unregister(allocation.address));
        }
        if let Some(pairs) = &self.0.peer_access {
            lock(pairs).retain(|&(device, peer)| ![device, peer].contains(&self.id().ordinal()));
        }
        *lock(&self.0.heap) = Arc::default();
        self.0.driver.clear_fault();
    }

    pub(crate) fn driver(&self) -> &dyn Driver {
        &*self.0.driver
    }

    pub(crate) fn allocations(&self) -> &Allocations {
        &self.0.allocations
    }
}
