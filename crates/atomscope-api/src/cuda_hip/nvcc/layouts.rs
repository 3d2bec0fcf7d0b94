//! The structures whose layout in NVIDIA's headers is not that in ours.

use atomscope_runtime::Address;

use crate::cuda_hip::Api;
use crate::cuda_hip::cluster::ClusterAttributes;
use crate::cuda_hip::entry::Out;
use crate::cuda_hip::error::Result;
use crate::cuda_hip::launch::Function;
use crate::cuda_hip::memory;
use crate::cuda_hip::properties::Attribute::{self, *};
use crate::cuda_hip::properties::{Chip, c_text};

/// `cudaDeviceProp` in one major version. The fields that are not named here are 0 for every device of ours.
struct PropertiesLayout {
    bytes: usize,
    /// Each one's offset. Some are a `size_t`, whose upper half stays 0.
    attributes: &'static [(usize, Attribute)],
    /// The offsets of NUMA nodes' numbers, which are -1.
    numa_nodes: &'static [usize],
}

const UUID_OFFSET: usize = 256;
const MEMORY_OFFSET: usize = 288;

#[rustfmt::skip]
const CUDA_12: PropertiesLayout = PropertiesLayout {
    bytes: 1032,
    attributes: &[
        (296, MaxSharedMemoryPerBlock), (304, MaxRegistersPerBlock), (308, WarpSize), (312, MaxPitch),
        (320, MaxThreadsPerBlock), (324, MaxBlockDimX), (328, MaxBlockDimY), (332, MaxBlockDimZ), (336, MaxGridDimX),
        (340, MaxGridDimY), (344, MaxGridDimZ), (348, ClockRate), (352, TotalConstantMemory),
        (360, ComputeCapabilityMajor), (364, ComputeCapabilityMinor), (368, TextureAlignment),
        (376, TexturePitchAlignment), (384, GpuOverlap), (388, MultiProcessorCount), (400, CanMapHostMemory),
        (576, ConcurrentKernels), (584, PciBusId), (588, PciDeviceId), (592, PciDomainId), (600, AsyncEngineCount),
        (604, UnifiedAddressing), (608, MemoryClockRate), (612, GlobalMemoryBusWidth), (616, L2CacheSize),
        (624, MaxThreadsPerMultiProcessor), (632, GlobalL1CacheSupported), (636, LocalL1CacheSupported),
        (640, MaxSharedMemoryPerMultiprocessor), (648, MaxRegistersPerMultiprocessor), (652, ManagedMemory),
        (664, HostNativeAtomicSupported), (668, SingleToDoublePrecisionPerfRatio), (672, PageableMemoryAccess),
        (676, ConcurrentManagedAccess), (684, CanUseHostPointerForRegisteredMem), (688, CooperativeLaunch),
        (696, MaxSharedMemoryPerBlockOptin), (704, PageableMemoryAccessUsesHostPageTables),
        (708, DirectManagedMemAccessFromHost), (712, MaxBlocksPerMultiprocessor), (720, ReservedSharedMemoryPerBlock),
        (728, HostRegisterSupported), (736, HostRegisterReadOnlySupported), (744, MemoryPoolsSupported),
        (772, ClusterLaunch),
    ],
    numa_nodes: &[],
};

#[rustfmt::skip]
const CUDA_13: PropertiesLayout = PropertiesLayout {
    bytes: 1008,
    attributes: &[
        (296, MaxSharedMemoryPerBlock), (304, MaxRegistersPerBlock), (308, WarpSize), (312, MaxPitch),
        (320, MaxThreadsPerBlock), (324, MaxBlockDimX), (328, MaxBlockDimY), (332, MaxBlockDimZ), (336, MaxGridDimX),
        (340, MaxGridDimY), (344, MaxGridDimZ), (352, TotalConstantMemory), (360, ComputeCapabilityMajor),
        (364, ComputeCapabilityMinor), (368, TextureAlignment), (376, TexturePitchAlignment),
        (384, MultiProcessorCount), (392, CanMapHostMemory), (560, ConcurrentKernels), (568, PciBusId),
        (572, PciDeviceId), (576, PciDomainId), (584, AsyncEngineCount), (588, UnifiedAddressing),
        (592, GlobalMemoryBusWidth), (596, L2CacheSize), (604, MaxThreadsPerMultiProcessor),
        (612, GlobalL1CacheSupported), (616, LocalL1CacheSupported), (624, MaxSharedMemoryPerMultiprocessor),
        (632, MaxRegistersPerMultiprocessor), (636, ManagedMemory), (648, HostNativeAtomicSupported),
        (652, PageableMemoryAccess), (656, ConcurrentManagedAccess), (664, CanUseHostPointerForRegisteredMem),
        (668, CooperativeLaunch), (672, MaxSharedMemoryPerBlockOptin), (680, PageableMemoryAccessUsesHostPageTables),
        (684, DirectManagedMemAccessFromHost), (688, MaxBlocksPerMultiprocessor), (696, ReservedSharedMemoryPerBlock),
        (704, HostRegisterSupported), (712, HostRegisterReadOnlySupported), (720, MemoryPoolsSupported),
        (748, ClusterLaunch),
    ],
    numa_nodes: &[760, 768],
};

impl PropertiesLayout {
    fn write(&self, out: Out<u8>, api: Api, ordinal: i32) -> Result {
        let (chip, mut bytes) = (Chip::at(api, ordinal)?, vec![0; self.bytes]);
        let mut put = |offset: usize, value: &[u8]| bytes[offset..][..value.len()].copy_from_slice(value);
        let device = chip.device.properties();
        put(0, &c_text(&device.name));
        put(UUID_OFFSET, &device.uuid);
        put(MEMORY_OFFSET, &device.memory_bytes.to_le_bytes());
        self.attributes
            .iter()
            .for_each(|&(offset, attribute)| put(offset, &attribute.of(&chip).to_le_bytes()));
        self.numa_nodes.iter().for_each(|&offset| put(offset, &(-1i32).to_le_bytes()));
        out.set_all(&bytes)
    }
}

/// `cudaFuncAttributes`
#[repr(C)]
struct FunctionAttributes {
    sizes: [usize; SIZES.len()],
    fields: [i32; FIELDS.len()],
    of_clusters: ClusterAttributes,
    reserved: [i32; 17],
}

/// The fields in order, by their numbers in `CUfunction_attribute`.
const SIZES: [u32; 3] = [1, 2, 3];
const FIELDS: [u32; 7] = [0, 4, 5, 6, 7, 8, 9];

fn attributes_of(function: &Function) -> FunctionAttributes {
    let value = |number| function.attribute(number).unwrap_or_default();
    FunctionAttributes {
        sizes: SIZES.map(|number| value(number) as usize),
        fields: FIELDS.map(value),
        of_clusters: function.cluster_attributes(),
        reserved: [0; 17],
    }
}

entry_points! {
    __atomscope_cuda_12_properties(out: Out<u8>, ordinal: i32) => |api| CUDA_12.write(out, api, ordinal);
    __atomscope_cuda_13_properties(out: Out<u8>, ordinal: i32) => |api| CUDA_13.write(out, api, ordinal);
    __atomscope_cuda_function_attributes(out: Out<FunctionAttributes>, kernel: Address) =>
        |_| out.set(attributes_of(&Function::find(kernel)?));
    // NVIDIA's ends where ours has `isManaged`. In CUDA 13, reserved words follow.
    __atomscope_cuda_pointer_attributes(out: Out<memory::Whereabouts>, address: Address) =>
        |_| out.set(memory::describe(address)?.place);
}
