//! What a device is, and its limits.

/// Fields are public for reading; a C layer words them as its vendor does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Properties {
    pub name: String,
    pub uuid: [u8; 16],
    /// The hardware's compute capability. A CPU device has none: it acts as the program's target.
    pub compute_capability: Option<(u32, u32)>,
    /// The only wave width that it runs. A CPU device runs any.
    pub wave_width: Option<u32>,
    pub multiprocessors: u32,
    pub clock_khz: u32,
    pub memory_clock_khz: u32,
    pub memory_bus_bits: u32,
    pub memory_bytes: u64,
    pub cache_bytes: u64,
    pub constant_bytes: u64,
    /// Work-items in a group.
    pub max_group_items: u32,
    pub max_group_size: [u32; 3],
    /// The limits of NVIDIA's hardware, for C layers to report and apply. A CPU device itself runs any count.
    pub max_group_count: [u32; 3],
    pub max_items_per_multiprocessor: u32,
    pub max_groups_per_multiprocessor: u32,
    /// What CUDA gives a group unless its kernel opts in to more. The runtime does not apply it.
    pub default_shared_bytes: u32,
    /// Static and dynamic together. The runtime opts a kernel in by itself.
    pub max_shared_bytes: u32,
    pub shared_bytes_per_multiprocessor: u32,
    pub registers_per_group: u32,
    pub registers_per_multiprocessor: u32,
    pub copy_engines: u32,
    /// Domain, bus and device.
    pub pci: [u32; 3],
    /// The host can load from and store to [`crate::MemoryKind::Device`] memory.
    pub shares_host_memory: bool,
    /// Atomics on host memory are atomic against the host's too.
    pub host_native_atomics: bool,
    /// Kernels can use host memory that was never registered.
    pub pageable_access: bool,
    /// The host may touch managed memory while kernels run.
    pub concurrent_managed_access: bool,
    pub cooperative_launch: bool,
}
