//! What a CPU device says of itself. Its limits are those of a recent GPU.

use atomscope_image::abi::MAX_GROUP_ITEMS;

use crate::Properties;
use crate::cpu::host::{page_bytes, system_value};

/// Programs size their grids by this. It is the same on every machine, under `run` and `check`, so that what is
/// checked is what runs. It is a prime, so that a grid which is sized by it can be told from a fixed one.
pub const DEFAULT_MULTIPROCESSORS: u32 = 13;

pub fn describe(ordinal: usize, multiprocessors: Option<u32>) -> Properties {
    let mut uuid = *b"atomscope cpu \0\0";
    uuid[15] = ordinal as u8;
    Properties {
        // The same when checked: programs key their tuning and their saved binaries by it.
        name: "atomscope CPU".into(),
        uuid,
        compute_capability: None,
        wave_width: None,
        multiprocessors: multiprocessors.unwrap_or(DEFAULT_MULTIPROCESSORS),
        clock_khz: 1_000_000,
        memory_clock_khz: 1_000_000,
        memory_bus_bits: 128,
        memory_bytes: system_value(libc::_SC_PHYS_PAGES) * page_bytes() as u64,
        cache_bytes: system_value(libc::_SC_LEVEL2_CACHE_SIZE).max(256 << 10),
        constant_bytes: 64 << 10,
        max_group_items: MAX_GROUP_ITEMS,
        max_group_size: [MAX_GROUP_ITEMS; 3],
        max_group_count: [i32::MAX as u32, 65535, 65535],
        max_items_per_multiprocessor: 2048,
        max_groups_per_multiprocessor: 32,
        default_shared_bytes: 48 << 10,
        max_shared_bytes: 227 << 10,
        shared_bytes_per_multiprocessor: 228 << 10,
        registers_per_group: 64 << 10,
        registers_per_multiprocessor: 64 << 10,
        copy_engines: 2,
        pci: [0, ordinal as u32, 0],
        shares_host_memory: true,
        host_native_atomics: true,
        // Unchecked kernels can, but `check` reports it, as most GPUs would.
        pageable_access: false,
        concurrent_managed_access: true,
        cooperative_launch: true,
    }
}
