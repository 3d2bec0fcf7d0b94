//! The one table of each language's nouns, and of how it spells a repair.

use atomscope_atomics::{Order, Scope, Space};
use atomscope_image::Language;
use atomscope_image::ascend::AscendKernel;
use atomscope_image::ptx::Origin;
use serde::{Deserialize, Serialize};

use super::python::{NUMBA, PYCUDA, TRITON};
use crate::WorkItem;

/// Whose words a report uses: a language's, and in Ascend C those of one of its ways to write a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dialect {
    Cuda,
    Hip,
    OpenCl,
    /// Each group is a block of SIMT threads.
    AscendThreads,
    /// Each group is a core, and its only work-item runs the scalar code.
    AscendCores,
    /// The same, but the cores also make SIMT calls.
    AscendCoresWithThreads,
    /// With PyTorch's words for the host's side.
    Triton,
    Numba,
    /// Its kernels are CUDA.
    PyCuda,
}

impl From<Origin> for Dialect {
    fn from(origin: Origin) -> Self {
        match origin {
            Origin::Triton | Origin::Gluon => Self::Triton,
            Origin::Numba => Self::Numba,
        }
    }
}

impl Dialect {
    pub fn of(language: Language, kernel: Option<AscendKernel>) -> Self {
        match (language, kernel) {
            (Language::Cuda, _) => Self::Cuda,
            (Language::Hip, _) => Self::Hip,
            (Language::OpenCl, _) => Self::OpenCl,
            (Language::Ascend, Some(AscendKernel { is_core: false, .. })) => Self::AscendThreads,
            (Language::Ascend, Some(AscendKernel { simt_threads: 1.., .. })) => Self::AscendCoresWithThreads,
            (Language::Ascend, _) => Self::AscendCores,
        }
    }

    pub fn is_ascend(self) -> bool {
        matches!(self, Self::AscendThreads | Self::AscendCores | Self::AscendCoresWithThreads)
    }

    pub fn is_python(self) -> bool {
        matches!(self, Self::Triton | Self::Numba | Self::PyCuda)
    }

    pub fn words(self) -> &'static Vocabulary {
        match self {
            Self::Cuda => &CUDA,
            Self::Hip => &HIP,
            Self::OpenCl => &OPENCL,
            Self::AscendThreads => &ASCEND_THREADS,
            Self::AscendCores => &ASCEND_CORES,
            Self::AscendCoresWithThreads => &ASCEND,
            Self::Triton => &TRITON,
            Self::Numba => &NUMBA,
            Self::PyCuda => &PYCUDA,
        }
    }
}

/// One dialect's row.
#[derive(Debug)]
pub struct Vocabulary {
    /// Each of these nouns takes an `s` in the plural.
    pub item: &'static str,
    pub wave: &'static str,
    pub group: &'static str,
    /// The adjective for the memory that a group shares.
    pub(super) shared: &'static str,
    /// The part of it whose size the launch gives.
    pub(super) dynamic_shared_memory: &'static str,
    pub(super) stream: &'static str,
    /// Its kernels run on whole cores, which have a barrier among them and atomic copies.
    pub(super) has_cores: bool,
    /// A group's first work-item runs the scalar code, and so is named as the group.
    pub(super) has_scalar_unit: bool,
    /// Its wave calls take a mask of lanes.
    pub(super) has_masks: bool,
    /// Every target schedules a wave's lanes independently.
    pub(super) has_independent_lanes: bool,
    /// An atomic takes a memory order, so a fence is not the only way to release or acquire.
    pub(super) has_ordered_atomics: bool,
    pub(super) has_seq_cst_atomics: bool,
    /// Without, `fence` names an atomic that orders as much.
    pub(super) has_fences: bool,
    /// Several work-items of a group load each element of a small block, and one of them stores it.
    pub(super) has_replicas: bool,
    /// How to keep an access inside its allocation.
    pub(super) stay_inside: &'static str,
    /// How to give an atomic wave, group, device and system scope.
    pub(super) atomic_scopes: [&'static str; 4],
    /// What to add when an atomic has thread scope, which nobody means to give it.
    pub(super) thread_scope_caution: &'static str,
    /// How to make a plain load or store atomic.
    pub(super) atomic_access: &'static str,
    /// An atomic that replaces `x += 1`.
    pub(super) atomic_add: &'static str,
    /// How to launch no more groups than a device holds at once.
    pub(super) resident_launch: &'static str,
    /// How to avoid a race between stores of one value, given the word for a work-item.
    pub(super) single_store: fn(&str) -> String,
    /// How to make one command wait for another.
    pub(super) command_order: &'static str,
    /// How to make the host wait for a command.
    pub(super) host_wait: &'static str,
    /// What the functions for graphs start with, where there are any.
    pub(super) graph_prefix: &'static str,
    /// How a programmatic dependent launch waits for the kernels before it, and what makes a launch one.
    pub(super) dependency_wait: &'static str,
    pub(super) dependent_launch: &'static str,
    /// How a group waits for its asynchronous copy.
    pub(super) copy_wait: &'static str,
    /// The function that lets one device's kernels use another's memory. OpenCL needs none.
    pub(super) enable_peer_access: &'static str,
    /// A call that gives coarse-grained memory, and the ways to get fine-grained memory.
    pub(super) coarse_allocation: &'static str,
    pub(super) fine_allocation: &'static str,
    /// It has the `safeAtomic` functions, and clang's flags for AMD's atomics.
    pub(super) has_safe_atomics: bool,
    pub(super) order: fn(Order) -> String,
    pub(super) fence: fn(Order, Scope, &[Space]) -> String,
    /// How to make a fence that names one space order both.
    pub(super) both_spaces: &'static str,
    pub(super) group_barrier: fn(Space) -> String,
    /// A barrier for one wave, where advice offers it beside the group's.
    pub(super) wave_barrier: Option<&'static str>,
}

pub(super) const CUDA: Vocabulary = Vocabulary {
    item: "thread",
    wave: "warp",
    group: "block",
    shared: "shared",
    dynamic_shared_memory: "dynamic shared memory",
    stream: "stream",
    has_cores: false,
    has_scalar_unit: false,
    has_masks: true,
    has_independent_lanes: true,
    has_ordered_atomics: true,
    has_seq_cst_atomics: true,
    has_fences: true,
    has_replicas: false,
    stay_inside: "guard the index, or make the allocation large enough for it",
    atomic_scopes: [
        "the `_block` form, or `cuda::thread_scope_block`",
        "the `_block` form, or `cuda::thread_scope_block`",
        "the form with no suffix, or `cuda::thread_scope_device`",
        "the `_system` form, or `cuda::thread_scope_system`",
    ],
    thread_scope_caution: "",
    atomic_access: "`cuda::atomic_ref`",
    atomic_add: "`atomicAdd`",
    resident_launch: "`cudaOccupancyMaxActiveBlocksPerMultiprocessor` times the multiprocessor count, which \
                      `cudaLaunchCooperativeKernel` also checks",
    single_store: |item| format!("let one {item} store it, or use an atomic store or exchange"),
    command_order: "`cudaStreamWaitEvent`, or `cudaStreamSynchronize` on the host",
    host_wait: "`cudaStreamSynchronize`, or `cudaEventSynchronize` on an event recorded after it",
    graph_prefix: "cuda",
    dependency_wait: "`cudaGridDependencySynchronize()`",
    dependent_launch: "`cudaLaunchAttributeProgrammaticStreamSerialization`",
    copy_wait: "`cooperative_groups::wait`",
    enable_peer_access: "cudaDeviceEnablePeerAccess",
    coarse_allocation: "`cudaMalloc`",
    fine_allocation: "`cudaMallocManaged` or `cudaMallocHost`",
    has_safe_atomics: false,
    order: |order| format!("`cuda::memory_order_{order}`"),
    fence: |_, scope, _| match scope {
        Scope::System => "`__threadfence_system()`".into(),
        Scope::Device => "`__threadfence()`".into(),
        Scope::Cluster => "`__threadfence_cluster()`".into(),
        _ => "`__threadfence_block()`".into(),
    },
    both_spaces: "name both `\"local\"` and `\"global\"`, or neither",
    group_barrier: |_| "`__syncthreads()`".into(),
    wave_barrier: Some("`__syncwarp()`"),
};

const HIP: Vocabulary = Vocabulary {
    wave: "wavefront",
    has_independent_lanes: false,
    resident_launch: "`hipOccupancyMaxActiveBlocksPerMultiprocessor` times the multiprocessor count, which \
                      `hipLaunchCooperativeKernel` also checks",
    atomic_scopes: [
        "`__HIP_MEMORY_SCOPE_WAVEFRONT`",
        "`__HIP_MEMORY_SCOPE_WORKGROUP`",
        "the form with no suffix, or `__HIP_MEMORY_SCOPE_AGENT`",
        "the `_system` form, or `__HIP_MEMORY_SCOPE_SYSTEM`",
    ],
    thread_scope_caution: ", taking care that `__hip_atomic_*` and `__scoped_atomic_*` number their scopes differently",
    atomic_access: "`__hip_atomic_load` and `__hip_atomic_store`",
    command_order: "`hipStreamWaitEvent`, or `hipStreamSynchronize` on the host",
    host_wait: "`hipStreamSynchronize`, or `hipEventSynchronize` on an event recorded after it",
    graph_prefix: "hip",
    enable_peer_access: "hipDeviceEnablePeerAccess",
    coarse_allocation: "`hipMalloc`",
    fine_allocation: "`hipMallocManaged` with no coarse-grain advice, `hipHostMalloc` with `hipHostMallocCoherent`, or \
                      `hipExtMallocWithFlags` with `hipDeviceMallocFinegrained`",
    has_safe_atomics: true,
    order: |order| format!("`__ATOMIC_{}`", order.name().to_uppercase()),
    ..CUDA
};

const OPENCL: Vocabulary = Vocabulary {
    item: "work-item",
    wave: "sub-group",
    group: "work-group",
    shared: "local",
    dynamic_shared_memory: "dynamic local memory",
    stream: "in-order queue",
    has_cores: false,
    has_scalar_unit: false,
    has_masks: false,
    has_independent_lanes: false,
    has_ordered_atomics: true,
    has_seq_cst_atomics: true,
    has_fences: true,
    has_replicas: false,
    stay_inside: CUDA.stay_inside,
    atomic_scopes: [
        "`memory_scope_sub_group`",
        "`memory_scope_work_group`",
        "`memory_scope_device`",
        "`memory_scope_all_svm_devices`",
    ],
    thread_scope_caution: "",
    atomic_access: "`atomic_load_explicit` and `atomic_store_explicit`",
    atomic_add: "`atomic_add`",
    resident_launch: "one for each of `CL_DEVICE_MAX_COMPUTE_UNITS` is safest",
    single_store: CUDA.single_store,
    command_order: "an event in its wait list, or `clFinish` on the host",
    host_wait: "`clFinish`, or `clWaitForEvents` on its event",
    graph_prefix: "",
    dependency_wait: "",
    dependent_launch: "",
    copy_wait: "`wait_group_events`",
    enable_peer_access: "",
    coarse_allocation: "`clCreateBuffer`",
    fine_allocation: "`clSVMAlloc` with `CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS`",
    has_safe_atomics: false,
    order: |order| format!("`memory_order_{order}`"),
    fence: |order, scope, spaces| {
        let scope = Dialect::OpenCl.words().atomic_scope(scope).trim_matches('`');
        let flags: Vec<_> = spaces.iter().map(|&space| fence_flag(space)).collect();
        format!("`atomic_work_item_fence({}, memory_order_{order}, {scope})`", flags.join(" | "))
    },
    both_spaces: "give it the flags `CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE`",
    group_barrier: |space| format!("`barrier({})`", fence_flag(space)),
    wave_barrier: None,
};

const ASCEND: Vocabulary = Vocabulary {
    item: "thread",
    wave: "warp",
    group: "core",
    shared: "local",
    dynamic_shared_memory: "local memory",
    stream: "stream",
    has_cores: true,
    has_scalar_unit: true,
    has_masks: true,
    has_independent_lanes: true,
    has_ordered_atomics: true,
    has_seq_cst_atomics: true,
    has_fences: true,
    has_replicas: false,
    stay_inside: CUDA.stay_inside,
    atomic_scopes: ["a target whose atomics reach another device"; 4],
    thread_scope_caution: "",
    atomic_access: "`asc_atomic_exch`, and `asc_atomic_add` of 0",
    atomic_add: "`asc_atomic_add`",
    coarse_allocation: "`aclrtMalloc`",
    fine_allocation: "`aclrtMallocHost`",
    has_safe_atomics: false,
    resident_launch: "one for each of the chip's cores",
    single_store: |_| "let one core or thread store it".into(),
    command_order: "`aclrtStreamWaitEvent`, or `aclrtSynchronizeStream` on the host",
    host_wait: "`aclrtSynchronizeStream`, or `aclrtSynchronizeEvent` on an event recorded after it",
    graph_prefix: "",
    dependency_wait: "",
    dependent_launch: "",
    copy_wait: "`SetFlag` and `WaitFlag`",
    enable_peer_access: "aclrtDeviceEnablePeerAccess",
    order: |order| format!("{order} order, as a scalar atomic has"),
    fence: |_, scope, _| {
        if scope >= Scope::Device { "`asc_threadfence()`" } else { "`asc_threadfence_block()`" }.into()
    },
    both_spaces: "",
    group_barrier: |_| "`asc_syncthreads()`".into(),
    wave_barrier: None,
};

const ASCEND_THREADS: Vocabulary =
    Vocabulary { has_cores: false, has_scalar_unit: false, has_ordered_atomics: false, ..ASCEND };
const ASCEND_CORES: Vocabulary = Vocabulary {
    item: "core",
    atomic_add: "`AtomicAdd`",
    resident_launch: "`SyncAll` needs one of the chip's cores for each",
    ..ASCEND
};

impl Vocabulary {
    /// What a scope holds one of.
    pub(super) fn unit(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::Thread => self.item,
            Scope::Wave => self.wave,
            Scope::Group => self.group,
            Scope::Cluster => "cluster",
            Scope::Device => "device",
            Scope::System => "system",
        }
    }

    /// Such as "shared memory".
    pub(super) fn memory(&self, space: Space) -> String {
        format!("{} memory", if space == Space::Shared { self.shared } else { "global" })
    }

    pub(super) fn atomic_scope(&self, scope: Scope) -> &'static str {
        let [wave, group, device, system] = self.atomic_scopes;
        match scope {
            Scope::Wave => wave,
            Scope::Thread | Scope::Group => group,
            // Only CUDA launches clusters.
            Scope::Cluster => {
                "`__NV_THREAD_SCOPE_CLUSTER` or PTX's `.cluster`; the form with no suffix is wide enough too"
            }
            Scope::Device => device,
            Scope::System => system,
        }
    }

    /// Such as "thread 3 of block (1, 2)". `others` are the work-items that the finding names beside it.
    pub(crate) fn who<'a>(
        &self,
        item: &'a WorkItem,
        others: impl IntoIterator<Item = &'a WorkItem>,
    ) -> String {
        let group = format!("{} {}", self.group, coordinates(item.group));
        let is_in_group = |other: &&WorkItem| (&other.kernel, other.group) == (&item.kernel, item.group);
        let mut named_in_group = others.into_iter().filter(is_in_group).chain([item]);
        if self.has_scalar_unit && named_in_group.all(|each| each.local == [0; 3]) {
            return group;
        }
        format!("{} {} of {group}", self.item, coordinates(item.local))
    }
}

/// A position without its trailing zero dimensions.
fn coordinates(position: [u32; 3]) -> String {
    match position {
        [x, 0, 0] => x.to_string(),
        [x, y, 0] => format!("({x}, {y})"),
        [x, y, z] => format!("({x}, {y}, {z})"),
    }
}

/// OpenCL's flag for a space.
pub(super) fn fence_flag(space: Space) -> &'static str {
    if space == Space::Shared { "CLK_LOCAL_MEM_FENCE" } else { "CLK_GLOBAL_MEM_FENCE" }
}
