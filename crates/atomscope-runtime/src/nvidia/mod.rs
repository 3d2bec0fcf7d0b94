//! The NVIDIA back end: PTX, streams and events through the driver, which is loaded at run time.

mod attributes;
mod context;
mod event;
mod pool;
mod program;
mod queue;
mod spill;
mod sums;
mod tensor_map;
mod variant;

use std::ffi::CStr;
use std::sync::{Arc, OnceLock};

use atomscope_image::{Code, CodeKind, Manifest};
use cudarc::driver::sys::{self, CUdevice_attribute::*};

use crate::driver::{Driver, Program, Queue};
use crate::{Address, Allocation, Budget, Error, Grain, MemoryKind, Properties, Result, StreamKind};
use context::{Context, output, translate};

/// CUDA 12.0, the first to take PTX 8.0. It has every function that we call, and the bindings
/// panic on a missing one.
const OLDEST_DRIVER: i32 = 12000;
/// A GPU does not say whether its kernels only poll, so at exit they all get this long.
const DRAIN_LIMIT: std::time::Duration = std::time::Duration::from_secs(10);

pub fn start() -> Result<Vec<Box<dyn Driver>>> {
    let absent = |error: Error| Error::NoDevice(format!("the NVIDIA driver did not start: {error}"));
    // SAFETY: the library is present before any of its functions is called, and outputs are valid.
    let count = unsafe {
        if !sys::is_culib_present() {
            return Err(Error::NoDevice(
                "no NVIDIA driver is installed (libcuda.so.1 was not found): install version 525 or later"
                    .into(),
            ));
        }
        // Its every call would come back to this runtime.
        if sys::culib().get::<*const u8>(b"__atomscope_stand_in\0").is_ok() {
            return Err(Error::NoDevice(
                "this process was started by an `atomscope` that runs kernels on the CPU, and hides any driver".into(),
            ));
        }
        translate(sys::cuInit(0)).map_err(absent)?;
        if output(|version| translate(sys::cuDriverGetVersion(version)))? < OLDEST_DRIVER {
            return Err(Error::NoDevice(
                "the NVIDIA driver is older than CUDA 12.0: install version 525 or later".into(),
            ));
        }
        output(|count| translate(sys::cuDeviceGetCount(count)))?
    };
    if count == 0 {
        return Err(Error::NoDevice("the NVIDIA driver has no GPU".into()));
    }
    let open = |ordinal| -> Result<Box<dyn Driver>> {
        // SAFETY: the output is valid.
        let device = output(|device| translate(unsafe { sys::cuDeviceGet(device, ordinal) }))?;
        let (context, properties) = (Arc::new(Context::new(device)), describe(device)?);
        Ok(Box::new(Gpu { context, properties, stream_for_frees: OnceLock::new() }))
    };
    (0..count).map(open).collect()
}

fn describe(device: sys::CUdevice) -> Result<Properties> {
    // An attribute that this driver no longer has reads as zero.
    let number = |attribute| {
        // SAFETY: the output is valid.
        output(|value| translate(unsafe { sys::cuDeviceGetAttribute(value, attribute, device) })).unwrap_or(0)
            as u32
    };
    let flag = |attribute| number(attribute) != 0;
    // SAFETY: the outputs are valid, and the name's has the length given.
    let (name, uuid, memory_bytes) = unsafe {
        (
            output(|name: *mut [u8; 256]| translate(sys::cuDeviceGetName(name.cast(), 255, device)))?,
            output(|uuid| translate(sys::cuDeviceGetUuid_v2(uuid, device)))?,
            output(|bytes| translate(sys::cuDeviceTotalMem_v2(bytes, device)))?,
        )
    };
    Ok(Properties {
        name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
        uuid: uuid.bytes.map(|byte| byte as u8),
        compute_capability: Some((
            number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
            number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        )),
        wave_width: Some(number(CU_DEVICE_ATTRIBUTE_WARP_SIZE)),
        multiprocessors: number(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        clock_khz: number(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
        memory_clock_khz: number(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE),
        memory_bus_bits: number(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
        memory_bytes: memory_bytes as u64,
        cache_bytes: number(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE).into(),
        constant_bytes: number(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY).into(),
        max_group_items: number(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        max_group_size: [
            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
        ]
        .map(number),
        max_group_count: [
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z,
        ]
        .map(number),
        max_items_per_multiprocessor: number(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
        max_groups_per_multiprocessor: number(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
        default_shared_bytes: number(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
        max_shared_bytes: number(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        shared_bytes_per_multiprocessor: number(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        registers_per_group: number(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
        registers_per_multiprocessor: number(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
        copy_engines: number(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT),
        pci: [
            CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
            CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
            CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
        ]
        .map(number),
        shares_host_memory: false,
        host_native_atomics: flag(CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED),
        pageable_access: flag(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS),
        concurrent_managed_access: flag(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS),
        cooperative_launch: flag(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH),
    })
}

struct Gpu {
    context: Arc<Context>,
    properties: Properties,
    /// It holds nothing but frees.
    stream_for_frees: OnceLock<Result<queue::GpuQueue>>,
}

impl Driver for Gpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn code_kind(&self) -> CodeKind {
        CodeKind::Ptx
    }

    fn encode_tensor_map(&self, map: &crate::TensorMap) -> Result<crate::EncodedTensorMap> {
        tensor_map::encode(&self.context, map)
    }

    fn allocate(&self, bytes: usize, kind: MemoryKind, _: Grain) -> Result<Address> {
        let pinned = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
        let attached = sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
        pool::with_spare_byte(bytes, |bytes| {
            // SAFETY: the output is valid, and holds a host or a device address alike.
            self.context.get(|address: *mut u64| unsafe {
                match kind {
                    MemoryKind::Pinned => sys::cuMemHostAlloc(address.cast(), bytes, pinned),
                    MemoryKind::Managed => sys::cuMemAllocManaged(address, bytes, attached),
                    _ => sys::cuMemAlloc_v2(address, bytes),
                }
            })
        })
    }

    fn register(&self, address: Address, bytes: usize, _: Grain) -> Result<Address> {
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
        // SAFETY: the caller of `Device::register` vouches for the memory.
        unsafe {
            self.context.call(|| sys::cuMemHostRegister_v2(address as *mut _, bytes, flags))?;
            Ok(self.context.get(|mapped| sys::cuMemHostGetDevicePointer_v2(mapped, address as *mut _, 0))?
                as Address)
        }
    }

    fn release(&self, allocation: &Allocation) -> Result<()> {
        // SAFETY: the allocation is live, and was made in the way that its kind says.
        self.context.call(|| unsafe {
            match allocation.kind {
                MemoryKind::Pinned => sys::cuMemFreeHost(allocation.address as *mut _),
                MemoryKind::Registered => sys::cuMemHostUnregister(allocation.address as *mut _),
                _ => sys::cuMemFree_v2(allocation.address as u64),
            }
        })
    }

    /// The driver's plain free waits for the whole GPU. One in an empty stream waits for nothing.
    fn release_without_waiting(&self, allocation: &Allocation) -> Result<()> {
        if allocation.kind != MemoryKind::Device {
            return self.release(allocation);
        }
        let create = || queue::GpuQueue::new(&self.context, Some(StreamKind::NonBlocking));
        let stream = self.stream_for_frees.get_or_init(create).as_ref().map_err(Error::clone)?;
        stream.release(allocation).and_then(|()| stream.synchronize())
    }

    fn free_bytes(&self) -> Result<u64> {
        // SAFETY: both outputs are valid.
        Ok(self.context.get(|free| unsafe { sys::cuMemGetInfo_v2(free, &mut 0) })? as u64)
    }

    fn reserve(&self, budget: Budget, bytes: usize) -> Result<()> {
        let limit = match budget {
            Budget::Stack => sys::CUlimit::CU_LIMIT_STACK_SIZE,
            Budget::Output => sys::CUlimit::CU_LIMIT_PRINTF_FIFO_SIZE,
            Budget::Heap => sys::CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE,
        };
        // SAFETY: the call takes no pointer.
        self.context.call(|| unsafe { sys::cuCtxSetLimit(limit, bytes) })
    }

    fn load(&self, manifest: &Arc<Manifest>, code: &Code) -> Result<Box<dyn Program>> {
        Ok(Box::new(program::Ptx::load(&self.context, &self.properties, manifest, code)?))
    }

    fn queue(&self, kind: Option<StreamKind>) -> Result<Box<dyn Queue>> {
        Ok(Box::new(queue::GpuQueue::new(&self.context, kind)?))
    }

    fn synchronize(&self, _observed: bool) -> Result<()> {
        self.context.synchronize()
    }

    fn drain(&self) {
        if !self.context.is_active() {
            return;
        }
        // The driver has no wait with a time limit.
        let (context, (done, wait)) = (self.context.clone(), std::sync::mpsc::channel());
        if std::thread::Builder::new().spawn(move || done.send(context.synchronize())).is_ok() {
            _ = wait.recv_timeout(DRAIN_LIMIT);
        }
    }

    fn status(&self) -> Result<()> {
        self.context.status()
    }

    /// The driver cannot recover from a kernel's fault within the process.
    fn clear_fault(&self) {}
}
