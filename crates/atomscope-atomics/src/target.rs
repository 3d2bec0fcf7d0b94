//! The chips whose behaviour a program can ask for, and the one table of how they differ.
//!
//! Code that behaves differently by chip reads a field of [`ChipSpec`] instead of matching on the target or
//! its vendor, so a new chip is a new row. Only which operations a chip has (`support.rs`) and which
//! instructions they become (`lowering/`) are kept apart, because those are tables of their own.

use crate::ascend::{self, DMA_TYPES};
use crate::{Arithmetic, Flavor, Op, Operation, Space, Type};

named_enum! {
    Target {
        /// No particular chip: 32 lanes, every atomic, IEEE values. OpenCL's default.
        Generic = 0 "generic",
        Sm70 = 1 "sm_70",
        Sm80 = 2 "sm_80",
        Sm90 = 3 "sm_90",
        Sm100 = 4 "sm_100",
        Gfx908 = 5 "gfx908",
        Gfx90a = 6 "gfx90a",
        Gfx942 = 7 "gfx942",
        Gfx1100 = 8 "gfx1100",
        Gfx1201 = 9 "gfx1201",
        Dav1001 = 10 "dav-1001",
        Dav2002 = 11 "dav-2002",
        Dav2201 = 12 "dav-2201",
        Dav3002 = 13 "dav-3002",
        Dav3102 = 14 "dav-3102",
        Dav3101 = 15 "dav-3101",
        /// The newer name of dav-3101.
        Dav3510 = 16 "dav-3510",
        Dav5102 = 17 "dav-5102",
        Dav3003 = 18 "dav-3003",
        Dav3113 = 19 "dav-3113",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Vendor {
    Nvidia,
    Amd,
    Huawei,
}

/// How a chip's tensor cores add the products of floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TensorCores {
    /// The bits that each term keeps below the largest exponent among them.
    pub fraction_bits: u32,
    /// So much of a row of A goes into one sum, which is then rounded.
    pub bytes_at_once: u32,
    /// They have Volta's shape `m8n8k4`. Elsewhere it is ordinary arithmetic.
    pub has_quads: bool,
}

/// One chip's row of the table. [`Target::spec`] gives it.
#[derive(Debug)]
#[non_exhaustive]
pub struct ChipSpec {
    pub vendor: Option<Vendor>,
    /// What it is sold as.
    pub products: &'static str,
    /// The major and minor version in the vendor's device properties. Ascend chips have none.
    pub version: (u32, u32),
    /// `gcnArch`, by which HIP named AMD's chips before its version 6. Other chips have 0.
    pub gcn_arch: u32,
    /// What only Ascend chips have.
    pub ascend: Option<ascend::Chip>,

    /// Lanes in a warp, wavefront or sub-group.
    pub wave_width: u32,
    /// A wave call with no mask may gather any of the lanes that reach it. Elsewhere, lanes that parted at
    /// a branch are together again after it.
    pub schedules_lanes_independently: bool,
    /// A wave has one program counter. Its lanes see each other's volatile and fenced accesses in the order of
    /// the code, and one that waits for another of its wave waits for ever.
    pub runs_lanes_in_lockstep: bool,
    /// Its compiler completes a wave's accesses before an `s_barrier` that it emits itself.
    pub completes_accesses_at_barrier: bool,
    /// A group's waves may use different first-level caches, so even within a group global memory needs an acquire.
    pub spreads_groups_over_caches: bool,
    /// `__ldg` and `ld.global.nc` use a cache that nothing refreshes during a launch.
    pub has_read_only_cache: bool,
    /// An atomic whose result is unused reads nothing that a later fence could acquire through, as PTX's `red`.
    pub has_blind_reductions: bool,
    /// A shuffle from a lane that takes no part gives a defined value.
    pub defines_shuffle_from_absent_lane: bool,
    /// A shift by the operand's width or more acts as one by the width. Elsewhere the amount wraps.
    pub clamps_shifts: bool,
    /// An integer quotient or remainder with a divisor of zero has every bit set.
    pub divides_by_zero_to_ones: bool,
    /// A NaN converts to the integer with only its top bit set, if either type has 64 bits. Elsewhere it gives zero.
    pub converts_nan_to_top_bit: bool,
    /// Every NaN that `float` or half arithmetic gives has all bits set but the sign.
    pub has_one_nan: bool,
    /// Negating a `float` or taking its size is arithmetic, and so flushes a denormal where that does.
    pub changes_signs_by_arithmetic: bool,
    /// Only NVIDIA's are modelled.
    pub tensor_cores: TensorCores,

    /// The flavours that have tables of their own.
    pub flavors: &'static [Flavor],
    pub has_cluster_scope: bool,
    /// The atomics that `sm_90` added: 128-bit exchanges, bfloat16 sums, and the vector forms.
    pub has_sm90_atomics: bool,
    /// Every atomic f32 sum in global memory flushes denormals to zero.
    pub flushes_global_f32_sums: bool,
    /// Its float atomic instructions are AMD's first: they flush f32 denormals, and silently do nothing on
    /// fine-grained memory. The compiler therefore uses some of them only when it is asked to.
    pub has_unsafe_float_atomics: bool,
    /// Coarse-grained memory is coherent within one device only: system scope acts as device scope there, and
    /// others see a kernel's writes only once it has ended.
    pub has_coarse_grain: bool,

    /// How many multiprocessors, compute units or vector cores its largest form has.
    pub multiprocessors: u32,
    /// The work-items, groups and shared memory that one of them holds at once.
    pub items_per_multiprocessor: u32,
    pub groups_per_multiprocessor: u32,
    pub shared_bytes_per_multiprocessor: u32,

    /// The most shared memory of a group, where the chip allows less than a back end may have.
    pub max_shared_bytes: Option<u32>,
    /// The most that a kernel may declare, which is also all that OpenCL gives a group.
    pub max_static_shared_bytes: Option<u32>,
    /// The size of a file's constant variables, and of a buffer for an OpenCL `constant` argument.
    pub max_constant_bytes: Option<u32>,
    pub max_parameter_bytes: Option<u32>,
    /// A work-item's private memory. A chip that has this limit also has a small stack for recursion.
    pub max_private_bytes: Option<u32>,
    /// The compiler applies that limit. Elsewhere the launch fails.
    pub limits_private_memory_at_build: bool,
    /// A kernel's `malloc` fails once the heap is full. AMD's heap grows.
    pub has_fixed_heap: bool,
    /// A kernel must ask before it uses more than the device's default amount of shared memory.
    pub needs_shared_memory_opt_in: bool,
    /// A group's largest size in z, where the chip allows less than a back end may.
    pub max_group_depth: Option<u32>,
    /// A grid is held to the reported limits in y and z too. AMD's chips take more than they report.
    pub limits_every_grid_axis: bool,

    /// What the vendor's compiler defines for device code, each as `NAME` or `NAME=VALUE`.
    pub device_macros: &'static [&'static str],
    /// What clang defines when it parses for NVPTX, and would mislead a program for this chip.
    pub hidden_macros: &'static [&'static str],
    /// A programmatic dependent launch may start early. Elsewhere it is an ordinary launch.
    pub has_dependent_launch: bool,
    /// Its programs may hold PTX that is meant for NVIDIA's own assembler.
    pub takes_inline_ptx: bool,
}

const GENERIC: ChipSpec = ChipSpec {
    vendor: None,
    products: "no particular chip",
    version: (9, 0),
    gcn_arch: 0,
    ascend: None,
    wave_width: 32,
    schedules_lanes_independently: false,
    runs_lanes_in_lockstep: false,
    completes_accesses_at_barrier: false,
    spreads_groups_over_caches: false,
    has_read_only_cache: false,
    has_blind_reductions: false,
    defines_shuffle_from_absent_lane: false,
    clamps_shifts: false,
    divides_by_zero_to_ones: false,
    converts_nan_to_top_bit: false,
    has_one_nan: false,
    changes_signs_by_arithmetic: false,
    tensor_cores: TensorCores { fraction_bits: 25, bytes_at_once: 32, has_quads: false },
    flavors: &[Flavor::Plain],
    has_cluster_scope: true,
    has_sm90_atomics: false,
    flushes_global_f32_sums: false,
    has_unsafe_float_atomics: false,
    has_coarse_grain: false,
    // As many as the largest chip here has.
    multiprocessors: 304,
    items_per_multiprocessor: 2048,
    groups_per_multiprocessor: 32,
    shared_bytes_per_multiprocessor: 228 << 10,
    max_shared_bytes: None,
    max_static_shared_bytes: None,
    max_constant_bytes: None,
    max_parameter_bytes: None,
    max_private_bytes: None,
    limits_private_memory_at_build: false,
    has_fixed_heap: false,
    needs_shared_memory_opt_in: true,
    max_group_depth: None,
    limits_every_grid_axis: true,
    device_macros: &["__CUDA_ARCH__=900"],
    hidden_macros: &[],
    has_dependent_launch: true,
    takes_inline_ptx: true,
};

const SM_70: ChipSpec = ChipSpec {
    vendor: Some(Vendor::Nvidia),
    products: "V100",
    version: (7, 0),
    schedules_lanes_independently: true,
    has_read_only_cache: true,
    has_blind_reductions: true,
    clamps_shifts: true,
    divides_by_zero_to_ones: true,
    converts_nan_to_top_bit: true,
    has_one_nan: true,
    changes_signs_by_arithmetic: true,
    tensor_cores: TensorCores { fraction_bits: 23, bytes_at_once: 8, has_quads: true },
    has_cluster_scope: false,
    flushes_global_f32_sums: true,
    multiprocessors: 84,
    shared_bytes_per_multiprocessor: 96 << 10,
    max_shared_bytes: Some(96 << 10),
    max_static_shared_bytes: Some(48 << 10),
    max_constant_bytes: Some(64 << 10),
    max_parameter_bytes: Some(32764),
    max_private_bytes: Some(512 << 10),
    has_fixed_heap: true,
    max_group_depth: Some(64),
    device_macros: &["__CUDA_ARCH__=700"],
    has_dependent_launch: false,
    ..GENERIC
};
const SM_80: ChipSpec = ChipSpec {
    products: "A100",
    version: (8, 0),
    tensor_cores: TensorCores { fraction_bits: 24, bytes_at_once: 16, has_quads: false },
    multiprocessors: 128,
    shared_bytes_per_multiprocessor: 164 << 10,
    max_shared_bytes: Some(163 << 10),
    device_macros: &["__CUDA_ARCH__=800"],
    ..SM_70
};
const SM_90: ChipSpec = ChipSpec {
    products: "H100, H200",
    version: (9, 0),
    tensor_cores: GENERIC.tensor_cores,
    has_cluster_scope: true,
    has_sm90_atomics: true,
    multiprocessors: 144,
    shared_bytes_per_multiprocessor: 228 << 10,
    max_shared_bytes: Some(227 << 10),
    device_macros: &["__CUDA_ARCH__=900"],
    has_dependent_launch: true,
    ..SM_80
};
const SM_100: ChipSpec = ChipSpec {
    products: "B200",
    version: (10, 0),
    multiprocessors: 160,
    device_macros: &["__CUDA_ARCH__=1000"],
    ..SM_90
};

/// The row of an AMD chip, whose macros repeat its name, its major version and its wave width.
macro_rules! amd {
    ($name:literal, version: ($major:literal, $minor:literal), wave_width: $width:literal, $($field:ident: $value:expr,)*) => {
        ChipSpec {
            vendor: Some(Vendor::Amd),
            version: ($major, $minor),
            wave_width: $width,
            runs_lanes_in_lockstep: true,
            defines_shuffle_from_absent_lane: true,
            flavors: &[Flavor::Plain, Flavor::Safe, Flavor::Unsafe],
            has_coarse_grain: true,
            max_shared_bytes: Some(64 << 10),
            max_static_shared_bytes: Some(64 << 10),
            limits_private_memory_at_build: true,
            needs_shared_memory_opt_in: false,
            limits_every_grid_axis: false,
            device_macros: &[
                concat!("__", $name, "__"),
                concat!("__GFX", $major, "__"),
                concat!("__amdgcn_processor__=\"", $name, "\""),
                "__AMDGCN__",
                "__AMDGPU__",
                concat!("__AMDGCN_WAVEFRONT_SIZE=", $width),
                concat!("__AMDGCN_WAVEFRONT_SIZE__=", $width),
            ],
            hidden_macros: &["__NVPTX__", "__PTX__"],
            has_dependent_launch: false,
            takes_inline_ptx: false,
            $($field: $value,)*
            ..GENERIC
        }
    };
}

const GFX908: ChipSpec = amd! {
    "gfx908", version: (9, 0), wave_width: 64, products: "MI100", gcn_arch: 908,
    completes_accesses_at_barrier: true,
    max_private_bytes: Some(131_056),
    multiprocessors: 120, items_per_multiprocessor: 2560, groups_per_multiprocessor: 40,
    shared_bytes_per_multiprocessor: 64 << 10,
    has_unsafe_float_atomics: true,
};
const GFX90A: ChipSpec = amd! {
    "gfx90a", version: (9, 0), wave_width: 64, products: "MI200 series", gcn_arch: 910,
    max_private_bytes: Some(131_056),
    multiprocessors: 110, shared_bytes_per_multiprocessor: 64 << 10,
    has_unsafe_float_atomics: true,
};
const GFX942: ChipSpec = amd! {
    "gfx942", version: (9, 4), wave_width: 64, products: "MI300 series", gcn_arch: 942,
    max_private_bytes: Some(131_056),
    multiprocessors: 304, shared_bytes_per_multiprocessor: 64 << 10,
};
// On these two a multiprocessor is a work-group processor, which is two compute units.
const GFX1100: ChipSpec = amd! {
    "gfx1100", version: (11, 0), wave_width: 32, products: "Radeon RX 7900", gcn_arch: 1100,
    spreads_groups_over_caches: true,
    max_private_bytes: Some(262_136),
    multiprocessors: 48, groups_per_multiprocessor: 64, shared_bytes_per_multiprocessor: 128 << 10,
};
const GFX1201: ChipSpec = amd! {
    "gfx1201", version: (12, 0), wave_width: 32, products: "Radeon RX 9070", gcn_arch: 1201,
    spreads_groups_over_caches: true,
    max_private_bytes: Some(2_097_144),
    multiprocessors: 32, groups_per_multiprocessor: 64, shared_bytes_per_multiprocessor: 128 << 10,
};

/// The row of an Ascend chip. These follow Huawei's public documents, and none was measured on a chip.
const fn huawei(chip: ascend::Chip) -> ChipSpec {
    ChipSpec {
        vendor: Some(Vendor::Huawei),
        products: chip.products,
        version: (0, 0),
        ascend: Some(chip),
        multiprocessors: chip.vector_cores,
        flavors: &[Flavor::Dma, Flavor::Scalar, Flavor::ScalarC, Flavor::Plain],
        device_macros: &[],
        has_dependent_launch: false,
        takes_inline_ptx: false,
        ..GENERIC
    }
}

/// One core and no atomics. Each row says what its chip has beyond that.
const SMALLEST_ASCEND: ascend::Chip = ascend::Chip {
    npu_arch: 0,
    products: "",
    model: "",
    ai_cores: 1,
    vector_cores: 1,
    split_core_family: None,
    unified_buffer_bytes: 0,
    has_dma_mode: false,
    dma_add: &[],
    has_set_atomic_type: false,
    has_dma_extremes: false,
    has_scalar_atomics: false,
    has_simt: false,
    has_host_link_atomics: false,
    has_peer_link_atomics: false,
    always_saturates: false,
};

const DAV_1001: ChipSpec = huawei(ascend::Chip {
    npu_arch: 1001,
    products: "Ascend 910",
    model: "Ascend910A",
    ai_cores: 32,
    vector_cores: 32,
    unified_buffer_bytes: 256 << 10,
    has_dma_mode: true,
    dma_add: &[Type::F32],
    always_saturates: true,
    ..SMALLEST_ASCEND
});
const DAV_2002: ChipSpec = huawei(ascend::Chip {
    npu_arch: 2002,
    products: "Ascend 310P",
    model: "Ascend310P3",
    ai_cores: 8,
    vector_cores: 8,
    unified_buffer_bytes: 256 << 10,
    has_dma_mode: true,
    dma_add: &[Type::F32, Type::F16, Type::I16],
    has_set_atomic_type: true,
    always_saturates: true,
    ..SMALLEST_ASCEND
});
const DAV_2201: ChipSpec = huawei(ascend::Chip {
    npu_arch: 2201,
    products: "Ascend 910B, Atlas A2 and A3",
    model: "Ascend910B1",
    ai_cores: 24,
    vector_cores: 48,
    split_core_family: Some(220),
    unified_buffer_bytes: 192 << 10,
    has_dma_mode: true,
    dma_add: DMA_TYPES,
    has_set_atomic_type: true,
    has_dma_extremes: true,
    has_peer_link_atomics: true,
    ..SMALLEST_ASCEND
});
const DAV_3002: ChipSpec = huawei(ascend::Chip {
    npu_arch: 3002,
    products: "Ascend 310B",
    model: "Ascend310B1",
    unified_buffer_bytes: 248 << 10,
    has_dma_mode: true,
    dma_add: &[Type::F32, Type::F16, Type::I16, Type::I32],
    has_set_atomic_type: true,
    always_saturates: true,
    ..SMALLEST_ASCEND
});
const DAV_3102: ChipSpec = huawei(ascend::Chip {
    npu_arch: 3102,
    products: "Ascend 610 Lite",
    model: "Ascend610Lite",
    unified_buffer_bytes: 256 << 10,
    ..SMALLEST_ASCEND
});
const ASCEND_950: ascend::Chip = ascend::Chip {
    npu_arch: 3510,
    products: "Ascend 950 and 350",
    model: "Ascend950PR",
    ai_cores: 32,
    vector_cores: 64,
    split_core_family: Some(310),
    unified_buffer_bytes: 248 << 10,
    has_dma_mode: true,
    dma_add: DMA_TYPES,
    has_set_atomic_type: true,
    has_dma_extremes: true,
    has_scalar_atomics: true,
    has_simt: true,
    has_host_link_atomics: true,
    has_peer_link_atomics: true,
    always_saturates: false,
};
const DAV_3510: ChipSpec = huawei(ASCEND_950);
const DAV_3101: ChipSpec = huawei(ascend::Chip { npu_arch: 3101, ..ASCEND_950 });
const DAV_5102: ChipSpec = huawei(ascend::Chip {
    npu_arch: 5102,
    products: "MC62, MC32DM11A",
    model: "MC62",
    unified_buffer_bytes: 248 << 10,
    has_dma_mode: true,
    dma_add: DMA_TYPES,
    has_set_atomic_type: true,
    has_dma_extremes: true,
    has_scalar_atomics: true,
    ..SMALLEST_ASCEND
});
const DAV_3003: ChipSpec = huawei(ascend::Chip {
    npu_arch: 3003,
    products: "Kirin X90",
    model: "KirinX90",
    unified_buffer_bytes: 118 << 10,
    ..SMALLEST_ASCEND
});
const DAV_3113: ChipSpec = huawei(ascend::Chip {
    npu_arch: 3113,
    products: "Kirin 9030",
    model: "Kirin9030",
    unified_buffer_bytes: 118 << 10,
    ..SMALLEST_ASCEND
});

impl Target {
    #[inline]
    pub const fn spec(self) -> &'static ChipSpec {
        match self {
            Self::Generic => &GENERIC,
            Self::Sm70 => &SM_70,
            Self::Sm80 => &SM_80,
            Self::Sm90 => &SM_90,
            Self::Sm100 => &SM_100,
            Self::Gfx908 => &GFX908,
            Self::Gfx90a => &GFX90A,
            Self::Gfx942 => &GFX942,
            Self::Gfx1100 => &GFX1100,
            Self::Gfx1201 => &GFX1201,
            Self::Dav1001 => &DAV_1001,
            Self::Dav2002 => &DAV_2002,
            Self::Dav2201 => &DAV_2201,
            Self::Dav3002 => &DAV_3002,
            Self::Dav3102 => &DAV_3102,
            Self::Dav3101 => &DAV_3101,
            Self::Dav3510 => &DAV_3510,
            Self::Dav5102 => &DAV_5102,
            Self::Dav3003 => &DAV_3003,
            Self::Dav3113 => &DAV_3113,
        }
    }

    pub const fn vendor(self) -> Option<Vendor> {
        self.spec().vendor
    }

    /// Lanes in a warp, wavefront or sub-group.
    pub const fn wave_width(self) -> u32 {
        self.spec().wave_width
    }

    /// The major and minor version in the vendor's device properties. Ascend chips have none.
    pub const fn version(self) -> (u32, u32) {
        self.spec().version
    }

    pub const fn ascend(self) -> Option<ascend::Chip> {
        self.spec().ascend
    }

    pub const fn is_ascend(self) -> bool {
        self.spec().ascend.is_some()
    }

    /// The values that this chip gives for an operation. Resolve a generic pointer's space first:
    /// `Generic` counts as global here.
    pub fn arithmetic(self, operation: Operation, space: Space) -> Arithmetic {
        let Operation { op, ty, flavor } = operation;
        let global_f32_sum = matches!(op, Op::Add | Op::Sub)
            && ty.element() == Type::F32
            && matches!(space, Space::Global | Space::Generic);
        let hardware_flushes = self.spec().flushes_global_f32_sums
            || self.spec().has_unsafe_float_atomics && flavor == Flavor::Unsafe;
        Arithmetic {
            op,
            ty,
            flushes_denormals: global_f32_sum && hardware_flushes && flavor != Flavor::Compared,
            nan_stays: flavor.keeps_nan(),
            saturates: (op, ty) == (Op::Add, Type::F16)
                && self.ascend().is_some_and(|chip| chip.always_saturates),
        }
    }

    /// Whether a program may use the value that the operation found in the cell.
    pub fn returns_old_value(self, Operation { op, ty, flavor }: Operation) -> bool {
        let is_ascend_half = self.is_ascend() && matches!(ty, Type::F16 | Type::Bf16);
        op.reads() && flavor != Flavor::Dma && (flavor == Flavor::Internal || !is_ascend_half)
    }

    /// Whether this is the float add of older AMD chips, which flushes f32 denormals.
    pub(crate) fn uses_unsafe_float_add(self, operation: Operation) -> bool {
        self.spec().has_unsafe_float_atomics && operation.op == Op::Add && operation.flavor == Flavor::Unsafe
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_is_its_targets() {
        for &target in Target::ALL {
            let (spec, (major, minor)) = (target.spec(), target.version());
            let defines = |definition: String| spec.device_macros.contains(&definition.as_str());
            match spec.vendor {
                Some(Vendor::Nvidia) => {
                    assert_eq!(target.name(), format!("sm_{major}{minor}"));
                    assert!(defines(format!("__CUDA_ARCH__={major}{minor}0")));
                }
                Some(Vendor::Amd) => assert!(defines(format!("__{target}__"))),
                Some(Vendor::Huawei) => {
                    let chip = spec.ascend.unwrap();
                    assert_eq!(target.name(), format!("dav-{}", chip.npu_arch));
                    assert_eq!(chip.has_dma_mode, !chip.dma_add.is_empty());
                }
                None => assert_eq!(target, Target::Generic),
            }
        }
    }
}
