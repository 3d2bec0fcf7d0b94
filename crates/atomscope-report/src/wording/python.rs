//! The rows of [`Vocabulary`] for Python's kernel languages.

use atomscope_atomics::{Order, Scope};

use super::Vocabulary;
use super::vocabulary::CUDA;

pub(super) const TRITON: Vocabulary = Vocabulary {
    group: "program",
    dynamic_shared_memory: "the program's shared memory",
    has_masks: false,
    has_independent_lanes: false,
    has_seq_cst_atomics: false,
    has_fences: false,
    has_replicas: true,
    stay_inside: "give the access a `mask=` that leaves out the offsets past the tensor, or check its shape and strides. \
                  Offsets of 2**31 and more need `tl.int64`",
    atomic_scopes: [
        "`scope=\"cta\"`",
        "`scope=\"cta\"`",
        "`scope=\"gpu\"`, which is the default",
        "`scope=\"sys\"`",
    ],
    atomic_access: "`tl.atomic_xchg`, and `tl.atomic_add` of 0",
    atomic_add: "`tl.atomic_add`",
    resident_launch: "`multi_processor_count` of `torch.cuda.get_device_properties` is safest, and \
                      `launch_cooperative_grid=True` checks the grid",
    single_store: |_| "store each element once, under an `if` or a `mask=`, or use `tl.atomic_xchg`".into(),
    command_order: "`Stream.wait_stream`, or `torch.cuda.synchronize()`",
    host_wait: "`torch.cuda.synchronize()`",
    dependency_wait: "`tl.extra.cuda.gdc_wait()`",
    dependent_launch: "`launch_pdl=True`",
    order: |order| format!("`sem=\"{}\"`", if order == Order::SeqCst { Order::AcqRel } else { order }),
    fence: |order, scope, _| match (order, scope) {
        (Order::SeqCst, Scope::System) => "`fence.sc.sys`, by way of `tl.inline_asm_elementwise`".into(),
        (Order::SeqCst, _) => "`fence.sc.gpu`, by way of `tl.inline_asm_elementwise`".into(),
        _ => format!("an atomic with `sem=\"{order}\"`"),
    },
    group_barrier: |_| "`tl.debug_barrier()`".into(),
    wave_barrier: None,
    ..CUDA
};

pub(super) const NUMBA: Vocabulary = Vocabulary {
    has_ordered_atomics: false,
    has_seq_cst_atomics: false,
    stay_inside: "guard the index with the array's size or shape: Numba checks no bounds by itself",
    atomic_scopes: ["Numba's atomics all have device scope, so only a linked CUDA function can do that"; 4],
    atomic_access: "`cuda.atomic.exch`, and `cuda.atomic.add` of 0",
    atomic_add: "`cuda.atomic.add`",
    resident_launch: "the kernel's `max_cooperative_grid_blocks`",
    single_store: |item| format!("let one {item} store it, or use `cuda.atomic.exch`"),
    command_order: "`Event.wait`, or `Stream.synchronize()` on the host",
    host_wait: "`Stream.synchronize()`, or `cuda.synchronize()`",
    coarse_allocation: "`cuda.device_array`",
    fine_allocation: "`cuda.managed_array` or `cuda.mapped_array`",
    order: |_| "`cuda.threadfence()`".into(),
    fence: |_, scope, _| match scope {
        Scope::System => "`cuda.threadfence_system()`".into(),
        Scope::Device | Scope::Cluster => "`cuda.threadfence()`".into(),
        _ => "`cuda.threadfence_block()`".into(),
    },
    group_barrier: |_| "`cuda.syncthreads()`".into(),
    wave_barrier: Some("`cuda.syncwarp()`"),
    ..CUDA
};

pub(super) const PYCUDA: Vocabulary = Vocabulary {
    command_order: "`Stream.wait_for_event`, or `Stream.synchronize()` on the host",
    host_wait: "`Stream.synchronize()`, or `Event.synchronize()` on an event recorded after it",
    coarse_allocation: "`mem_alloc`",
    fine_allocation: "`managed_empty` or `pagelocked_empty`",
    ..CUDA
};
