//! What a device says of itself: the target's behaviour, with the back end's sizes.

use atomscope_atomics::Target;
use atomscope_runtime::{Allocation, Device};

use self::Attribute::*;
use super::Api;
use super::entry::{Out, Text, require};
use super::error::{Code, Result};
use crate::common::context::Context;

macro_rules! attributes {
    (|$chip:ident, $device:ident| $($name:ident = $number:literal => $value:expr,)*) => {
        /// Numbered as `cudaDeviceAttr`, in both APIs.
        #[derive(Clone, Copy)]
        pub enum Attribute {
            $($name,)*
        }

        impl Attribute {
            fn from_number(number: u32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$name),)*
                    _ => None,
                }
            }

            pub fn of(self, $chip: &Chip) -> i32 {
                let $device = $chip.device.properties();
                let value = match self {
                    $(Self::$name => $value as u64,)*
                };
                i32::try_from(value).unwrap_or(i32::MAX)
            }
        }
    };
}

attributes! { |chip, device|
    MaxThreadsPerBlock = 1 => device.max_group_items,
    MaxBlockDimX = 2 => device.max_group_size[0],
    MaxBlockDimY = 3 => device.max_group_size[1],
    MaxBlockDimZ = 4 => chip.max_group_depth(),
    MaxGridDimX = 5 => device.max_group_count[0],
    MaxGridDimY = 6 => device.max_group_count[1],
    MaxGridDimZ = 7 => device.max_group_count[2],
    MaxSharedMemoryPerBlock = 8 => chip.default_shared_bytes(),
    TotalConstantMemory = 9 => device.constant_bytes,
    WarpSize = 10 => chip.target.wave_width(),
    MaxPitch = 11 => i32::MAX,
    MaxRegistersPerBlock = 12 => device.registers_per_group,
    ClockRate = 13 => device.clock_khz,
    TextureAlignment = 14 => Allocation::ALIGNMENT,
    GpuOverlap = 15 => device.copy_engines > 0,
    MultiProcessorCount = 16 => chip.device.tell_multiprocessors(),
    KernelExecTimeout = 17 => false,
    Integrated = 18 => false,
    CanMapHostMemory = 19 => true,
    ComputeMode = 20 => 0,
    ConcurrentKernels = 31 => true,
    EccEnabled = 32 => false,
    PciBusId = 33 => device.pci[1],
    PciDeviceId = 34 => device.pci[2],
    TccDriver = 35 => false,
    MemoryClockRate = 36 => device.memory_clock_khz,
    GlobalMemoryBusWidth = 37 => device.memory_bus_bits,
    L2CacheSize = 38 => device.cache_bytes,
    MaxThreadsPerMultiProcessor = 39 => device.max_items_per_multiprocessor,
    AsyncEngineCount = 40 => device.copy_engines,
    UnifiedAddressing = 41 => true,
    PciDomainId = 50 => device.pci[0],
    TexturePitchAlignment = 51 => Allocation::ALIGNMENT,
    GlobalL1CacheSupported = 79 => true,
    LocalL1CacheSupported = 80 => true,
    SingleToDoublePrecisionPerfRatio = 87 => 2,
    ReservedSharedMemoryPerBlock = 111 => chip.reserved_shared_bytes(),
    HostRegisterReadOnlySupported = 113 => true,
    ComputeCapabilityMajor = 75 => chip.target.version().0,
    ComputeCapabilityMinor = 76 => chip.target.version().1,
    StreamPrioritiesSupported = 78 => false,
    MaxSharedMemoryPerMultiprocessor = 81 =>
        device.shared_bytes_per_multiprocessor.min(chip.target.spec().shared_bytes_per_multiprocessor),
    MaxRegistersPerMultiprocessor = 82 => device.registers_per_multiprocessor,
    ManagedMemory = 83 => true,
    IsMultiGpuBoard = 84 => false,
    HostNativeAtomicSupported = 86 => device.host_native_atomics,
    PageableMemoryAccess = 88 => device.pageable_access,
    ConcurrentManagedAccess = 89 => device.concurrent_managed_access,
    ComputePreemptionSupported = 90 => false,
    CanUseHostPointerForRegisteredMem = 91 => device.shares_host_memory,
    CooperativeLaunch = 95 => device.cooperative_launch,
    CooperativeMultiDeviceLaunch = 96 => false,
    MaxSharedMemoryPerBlockOptin = 97 => chip.max_shared_bytes(),
    HostRegisterSupported = 99 => true,
    PageableMemoryAccessUsesHostPageTables = 100 => device.pageable_access && device.shares_host_memory,
    DirectManagedMemAccessFromHost = 101 => device.shares_host_memory,
    MaxBlocksPerMultiprocessor = 106 => device.max_groups_per_multiprocessor,
    MemoryPoolsSupported = 115 => true,
    ClusterLaunch = 120 => chip.target.spec().has_cluster_scope,
    MemSyncDomainCount = 126 => 1,
    TensorMapAccessSupported = 127 => chip.target.spec().has_cluster_scope,
    ImageSupport = 1000 => false,
}

/// The value of an attribute of what no device of ours has, such as textures, sharing between processes or a NUMA node.
fn absent_attribute(number: u32) -> Option<i32> {
    match number {
        131 | 134 => Some(-1),
        21..=30 | 42..=49 | 52..=74 | 77 | 85 | 98 | 102..=105 | 107..=110 | 112 | 114 | 116..=119 => Some(0),
        92..=94 | 121..=125 | 128..=130 | 132 | 133 | 135..=148 => Some(0),
        _ => None,
    }
}

/// The `size_t` fields of the C struct after the first, and then its `int` fields, in order.
#[rustfmt::skip]
const SIZES: [Attribute; 6] = [
    MaxSharedMemoryPerBlock, MaxSharedMemoryPerBlockOptin, TotalConstantMemory, MaxPitch,
    TextureAlignment, MaxSharedMemoryPerMultiprocessor,
];
#[rustfmt::skip]
const FIELDS: [Attribute; 47] = [
    MaxThreadsPerBlock, MaxBlockDimX, MaxBlockDimY, MaxBlockDimZ, MaxGridDimX, MaxGridDimY, MaxGridDimZ,
    WarpSize, ComputeCapabilityMajor, ComputeCapabilityMinor, MultiProcessorCount,
    MaxThreadsPerMultiProcessor, MaxBlocksPerMultiprocessor, MaxRegistersPerBlock,
    MaxRegistersPerMultiprocessor, ClockRate, MemoryClockRate, GlobalMemoryBusWidth, L2CacheSize,
    PciBusId, PciDeviceId, PciDomainId, GpuOverlap, AsyncEngineCount, ConcurrentKernels,
    KernelExecTimeout, Integrated, ComputeMode, EccEnabled, TccDriver, IsMultiGpuBoard,
    StreamPrioritiesSupported, ComputePreemptionSupported, CanMapHostMemory, UnifiedAddressing,
    ManagedMemory, ConcurrentManagedAccess, DirectManagedMemAccessFromHost, PageableMemoryAccess,
    PageableMemoryAccessUsesHostPageTables, HostNativeAtomicSupported, HostRegisterSupported,
    CanUseHostPointerForRegisteredMem, MemoryPoolsSupported, CooperativeLaunch,
    CooperativeMultiDeviceLaunch, ClusterLaunch,
];

/// `cudaDeviceProp` and `hipDeviceProp_t`.
#[repr(C)]
struct Properties {
    name: [u8; 256],
    architecture: [u8; 256],
    uuid: [u8; 16],
    memory_bytes: usize,
    sizes: [usize; SIZES.len()],
    fields: [i32; FIELDS.len()],
    gcn_arch: u32,
    reserved: [i32; 63],
}

/// A device acting as a target.
pub struct Chip {
    pub device: Device,
    pub target: Target,
}

impl Chip {
    pub fn new(device: &Device, target: Target) -> Self {
        Self { device: device.clone(), target }
    }

    pub fn at(api: Api, ordinal: i32) -> Result<Self> {
        let context = Context::get()?;
        Ok(Self::new(&context.slot(ordinal)?.device, context.target(api.rules().language)))
    }

    /// What a group may use unless its kernel opts in to more.
    pub fn default_shared_bytes(&self) -> u32 {
        if self.target.spec().needs_shared_memory_opt_in {
            self.device.properties().default_shared_bytes
        } else {
            self.max_shared_bytes()
        }
    }

    pub fn max_shared_bytes(&self) -> u32 {
        self.device.properties().max_shared_bytes.min(self.target.spec().max_shared_bytes.unwrap_or(u32::MAX))
    }

    /// What a multiprocessor has beyond the most that one group can use.
    fn reserved_shared_bytes(&self) -> u32 {
        let spec = self.target.spec();
        spec.max_shared_bytes.map_or(0, |most| spec.shared_bytes_per_multiprocessor.saturating_sub(most))
    }

    /// A group's largest size in z.
    pub fn max_group_depth(&self) -> u32 {
        self.device.properties().max_group_size[2].min(self.target.spec().max_group_depth.unwrap_or(u32::MAX))
    }

    fn bus_id(&self) -> String {
        let [domain, bus, device] = self.device.properties().pci;
        format!("{domain:04X}:{bus:02X}:{device:02X}.0")
    }

    fn properties(&self) -> Properties {
        let device = self.device.properties();
        Properties {
            name: c_text(&device.name),
            architecture: c_text(self.target.name()),
            uuid: device.uuid,
            memory_bytes: device.memory_bytes as usize,
            sizes: SIZES.map(|attribute| attribute.of(self) as usize),
            fields: FIELDS.map(|attribute| attribute.of(self)),
            gcn_arch: self.target.spec().gcn_arch,
            reserved: [0; 63],
        }
    }
}

pub fn c_text(text: &str) -> [u8; 256] {
    let mut bytes = [0; 256];
    bytes[..255].iter_mut().zip(text.bytes()).for_each(|(to, from)| *to = from);
    bytes
}

/// As much as fits, and then a zero.
fn write_text(buffer: Out<u8>, capacity: i32, text: &str) -> Result {
    require(capacity > 0, Code::InvalidValue)?;
    buffer.set_all(&Vec::from_iter(text.bytes().take(capacity as usize - 1).chain([0])))
}

entry_points! {
    cudaGetDeviceProperties | hipGetDeviceProperties(properties: Out<Properties>, ordinal: i32) =>
        |api| properties.set(Chip::at(api, ordinal)?.properties());
    cudaDeviceGetAttribute | hipDeviceGetAttribute(value: Out<i32>, number: u32, ordinal: i32) => |api| {
        let chip = Chip::at(api, ordinal)?;
        let known = Attribute::from_number(number).map(|attribute| attribute.of(&chip));
        value.set(known.or(absent_attribute(number)).ok_or(Code::InvalidValue)?)
    };
    hipDeviceTotalMem(bytes: Out<usize>, ordinal: i32) =>
        |api| bytes.set(Chip::at(api, ordinal)?.properties().memory_bytes);
    hipDeviceGetName(buffer: Out<u8>, capacity: i32, ordinal: i32) =>
        |api| write_text(buffer, capacity, &Chip::at(api, ordinal)?.device.properties().name);
    cuDeviceGetUuid(out: Out<[u8; 16]>, ordinal: i32) => |api| out.set(Chip::at(api, ordinal)?.device.properties().uuid);
    cuDeviceComputeCapability(major: Out<u32>, minor: Out<u32>, ordinal: i32) => |api| {
        let version = Chip::at(api, ordinal)?.target.version();
        major.set(version.0).and(minor.set(version.1))
    };
    cudaDeviceGetPCIBusId(buffer: Out<u8>, capacity: i32, ordinal: i32) =>
        |api| write_text(buffer, capacity, &Chip::at(api, ordinal)?.bus_id());
    cudaDeviceGetByPCIBusId(out: Out<i32>, id: Text) => |api| {
        let id = id.read().ok_or(Code::InvalidValue)?.to_uppercase();
        // The domain and the function may be left out.
        let is_it = |own: String| [&own[..], &own[5..], &own[..own.len() - 2]].contains(&&*id);
        let found = (0..).map_while(|ordinal| Chip::at(api, ordinal).ok()).position(|chip| is_it(chip.bus_id()));
        out.set(found.ok_or(Code::InvalidDevice)? as i32)
    };
}
