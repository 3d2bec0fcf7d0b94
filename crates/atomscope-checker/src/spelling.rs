//! Each language's words for its scopes, and its way of writing a repair.

use atomscope_atomics::{Order, Scope, Space};

use crate::event::Language;

impl Language {
    pub(crate) fn item(self) -> &'static str {
        if self == Self::OpenCl { "work-item" } else { "thread" }
    }

    /// What a scope holds one of.
    pub(crate) fn unit(self, scope: Scope) -> &'static str {
        match (scope, self) {
            (Scope::Thread, _) => self.item(),
            (Scope::Wave, Self::Cuda | Self::Ascend) => "warp",
            (Scope::Wave, Self::Hip) => "wavefront",
            (Scope::Wave, Self::OpenCl) => "sub-group",
            (Scope::Group | Scope::Cluster, Self::OpenCl) => "work-group",
            (Scope::Group | Scope::Cluster, Self::Ascend) => "core",
            (Scope::Group | Scope::Cluster, _) => "block",
            (Scope::Device, _) => "device",
            (Scope::System, _) => "system",
        }
    }

    pub(crate) fn memory(self, space: Space) -> &'static str {
        match (space, self) {
            (Space::Shared, Self::OpenCl | Self::Ascend) => "local memory",
            (Space::Shared, _) => "shared memory",
            _ => "global memory",
        }
    }

    /// How to give an atomic this scope.
    pub(crate) fn atomic_scope(self, scope: Scope) -> &'static str {
        match (self, scope) {
            (Self::Ascend, _) => "a target whose atomics reach another device",
            (Self::Cuda, Scope::System) => "the `_system` form, or `cuda::thread_scope_system`",
            (Self::Cuda, Scope::Device) => "the form with no suffix, or `cuda::thread_scope_device`",
            (Self::Cuda, _) => "the `_block` form, or `cuda::thread_scope_block`",
            (Self::Hip, Scope::System) => "the `_system` form, or `__HIP_MEMORY_SCOPE_SYSTEM`",
            (Self::Hip, Scope::Device) => "the form with no suffix, or `__HIP_MEMORY_SCOPE_AGENT`",
            (Self::Hip, Scope::Wave) => "`__HIP_MEMORY_SCOPE_WAVEFRONT`",
            (Self::Hip, _) => "`__HIP_MEMORY_SCOPE_WORKGROUP`",
            (Self::OpenCl, Scope::System) => "`memory_scope_all_svm_devices`",
            (Self::OpenCl, Scope::Device) => "`memory_scope_device`",
            (Self::OpenCl, Scope::Wave) => "`memory_scope_sub_group`",
            (Self::OpenCl, _) => "`memory_scope_work_group`",
        }
    }

    pub(crate) fn order(self, order: Order) -> String {
        match self {
            Self::Cuda => format!("`cuda::memory_order_{order}`"),
            Self::Hip => format!("`__ATOMIC_{}`", order.name().to_uppercase()),
            Self::Ascend => format!("{order} order, as a scalar atomic has"),
            Self::OpenCl => format!("`memory_order_{order}`"),
        }
    }

    pub(crate) fn fence(self, order: Order, scope: Scope, space: Space) -> String {
        match (self, scope) {
            (Self::OpenCl, _) => {
                let scope = self.atomic_scope(scope).trim_matches('`');
                format!("`atomic_work_item_fence({}, memory_order_{order}, {scope})`", fence_flag(space))
            }
            (Self::Ascend, Scope::Device | Scope::System) => "`asc_threadfence()`".into(),
            (Self::Ascend, _) => "`asc_threadfence_block()`".into(),
            (_, Scope::System) => "`__threadfence_system()`".into(),
            (_, Scope::Device) => "`__threadfence()`".into(),
            _ => "`__threadfence_block()`".into(),
        }
    }

    /// A barrier for a wave or a group.
    pub(crate) fn barrier(self, scope: Scope, space: Space) -> String {
        match (self, scope) {
            (Self::OpenCl, _) => format!("`barrier({})`", fence_flag(space)),
            (Self::Ascend, _) => "`asc_syncthreads()`".into(),
            (_, Scope::Wave) => {
                format!("`__syncthreads()` (or `__syncwarp()`, if only one {} is involved)", self.unit(scope))
            }
            _ => "`__syncthreads()`".into(),
        }
    }

    pub(crate) fn atomic_type(self) -> &'static str {
        match self {
            Self::Cuda => "`cuda::atomic_ref`",
            Self::Hip => "`__hip_atomic_load` and `__hip_atomic_store`",
            Self::Ascend => "`asc_atomic_exch`, and `asc_atomic_add` of 0",
            Self::OpenCl => "`atomic_load_explicit` and `atomic_store_explicit`",
        }
    }

    pub(crate) fn queue(self) -> &'static str {
        if self == Self::OpenCl { "in-order queue" } else { "stream" }
    }

    /// How one command comes to wait for another.
    pub(crate) fn command_order(self) -> &'static str {
        match self {
            Self::Cuda => "`cudaStreamWaitEvent`, or `cudaStreamSynchronize` on the host",
            Self::Hip => "`hipStreamWaitEvent`, or `hipStreamSynchronize` on the host",
            Self::Ascend => "`aclrtStreamWaitEvent`, or `aclrtSynchronizeStream` on the host",
            Self::OpenCl => "an event in its wait list, or `clFinish` on the host",
        }
    }
}

pub fn fence_flag(space: Space) -> &'static str {
    if space == Space::Shared { "CLK_LOCAL_MEM_FENCE" } else { "CLK_GLOBAL_MEM_FENCE" }
}
