//! The one table of how CUDA's runtime API and HIP's differ, beyond their names.

use atomscope_image::Language;

use super::error::Code;

/// Whose name a function was called by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Cuda,
    Hip,
}

/// One API's row of the table.
pub struct ApiRules {
    /// Whose default target a program with no kernels sees, and whose words a finding about its copies uses.
    pub language: Language,
    /// What the runtime and the driver claim to be.
    pub version: i32,
    /// The code for a kernel's misaligned access.
    pub misaligned_address: Code,
    /// The code for a call that a host function or a callback may not make.
    pub call_in_callback: Code,
    /// The flags of an event that only this API has. They are hints on how far a record releases.
    pub extra_event_flags: u32,
    /// The flags of pinned memory that only this API has, for its NUMA node and its coherence.
    pub extra_pinned_flags: u32,
    /// Advice can make managed memory coarse-grained, and flags pinned memory. That decides which atomics work on it.
    pub lets_program_choose_grain: bool,
    /// The call that frees device memory takes pinned memory too.
    pub device_free_takes_pinned: bool,
    /// A copy fails if its kind says that pageable memory is on a device. Otherwise only addresses count.
    pub checks_copy_direction: bool,
    /// A blocking upload of pageable memory returns once its source is staged.
    pub returns_when_upload_is_staged: bool,
    /// An `Async` upload of pageable memory is complete when it returns.
    pub async_pageable_upload_waits: bool,
    /// An `Async` copy between two places on the host is complete when it returns, even if both are pinned.
    pub async_host_copy_waits: bool,
    /// A blocking fill of device memory waits, unless it begins where a coarse-grained allocation does.
    pub inner_fill_waits: bool,
    /// A copy that touches the memory of one device alone is ordered with that device's default stream.
    pub copies_in_owners_stream: bool,
    /// A blocking copy between two devices is ordered with the default streams of both, and the host goes on.
    /// Otherwise the host waits for it, or the destination's default stream does if the call names peers.
    pub copy_between_devices_joins_both: bool,
    /// The plain free waits for the device even if the memory was allocated in a stream.
    pub free_of_pooled_memory_waits: bool,
    /// The `Async` free is the plain one, unless the memory was allocated in a stream.
    pub async_free_needs_pooled_memory: bool,
    /// Giving up pinned, managed or registered memory waits for every device, and not just for the memory's own.
    pub host_free_waits_for_all_devices: bool,
}

const CUDA: ApiRules = ApiRules {
    language: Language::Cuda,
    version: 12090,
    misaligned_address: Code::MisalignedAddress,
    call_in_callback: Code::NotPermitted,
    extra_event_flags: 0,
    extra_pinned_flags: 0,
    lets_program_choose_grain: false,
    device_free_takes_pinned: false,
    checks_copy_direction: true,
    returns_when_upload_is_staged: true,
    async_pageable_upload_waits: false,
    async_host_copy_waits: true,
    inner_fill_waits: false,
    copies_in_owners_stream: false,
    copy_between_devices_joins_both: true,
    free_of_pooled_memory_waits: false,
    async_free_needs_pooled_memory: false,
    host_free_waits_for_all_devices: true,
};

const HIP: ApiRules = ApiRules {
    language: Language::Hip,
    version: 60400000,
    misaligned_address: Code::IllegalAddress,
    call_in_callback: Code::NotSupported,
    extra_event_flags: 0xe000_0000,
    extra_pinned_flags: 0xe000_0000,
    lets_program_choose_grain: true,
    device_free_takes_pinned: true,
    checks_copy_direction: false,
    returns_when_upload_is_staged: false,
    async_pageable_upload_waits: true,
    async_host_copy_waits: false,
    inner_fill_waits: true,
    copies_in_owners_stream: true,
    copy_between_devices_joins_both: false,
    free_of_pooled_memory_waits: true,
    async_free_needs_pooled_memory: true,
    host_free_waits_for_all_devices: false,
};

impl Api {
    /// What the runtime and the driver claim to be. A stand-in has a version of its own.
    pub fn version(self) -> u32 {
        crate::stand_in::version().unwrap_or(self.rules().version as u32)
    }

    pub const fn rules(self) -> &'static ApiRules {
        match self {
            Self::Cuda => &CUDA,
            Self::Hip => &HIP,
        }
    }
}
