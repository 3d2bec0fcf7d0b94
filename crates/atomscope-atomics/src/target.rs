//! The chips whose behaviour a program can ask for.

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

impl Target {
    pub const fn vendor(self) -> Option<Vendor> {
        match self {
            Self::Generic => None,
            Self::Sm70 | Self::Sm80 | Self::Sm90 | Self::Sm100 => Some(Vendor::Nvidia),
            Self::Gfx908 | Self::Gfx90a | Self::Gfx942 | Self::Gfx1100 | Self::Gfx1201 => Some(Vendor::Amd),
            Self::Dav1001
            | Self::Dav2002
            | Self::Dav2201
            | Self::Dav3002
            | Self::Dav3102
            | Self::Dav3101
            | Self::Dav3510
            | Self::Dav5102
            | Self::Dav3003
            | Self::Dav3113 => Some(Vendor::Huawei),
        }
    }

    /// Lanes in a warp, wavefront or sub-group.
    pub const fn wave_width(self) -> u32 {
        match self {
            Self::Gfx908 | Self::Gfx90a | Self::Gfx942 => 64,
            _ => 32,
        }
    }

    /// The major and minor version in the vendor's device properties. Ascend chips have none.
    pub const fn version(self) -> (u32, u32) {
        match self {
            Self::Sm70 => (7, 0),
            Self::Sm80 => (8, 0),
            Self::Generic | Self::Sm90 | Self::Gfx908 | Self::Gfx90a => (9, 0),
            Self::Sm100 => (10, 0),
            Self::Gfx942 => (9, 4),
            Self::Gfx1100 => (11, 0),
            Self::Gfx1201 => (12, 0),
            _ => (0, 0),
        }
    }

    /// The values that this chip gives for an operation. Resolve a generic pointer's space first:
    /// `Generic` counts as global here.
    pub fn arithmetic(self, operation: Operation, space: Space) -> Arithmetic {
        let Operation { op, ty, flavor } = operation;
        let global_f32_sum = matches!(op, Op::Add | Op::Sub)
            && ty.element() == Type::F32
            && matches!(space, Space::Global | Space::Generic);
        let hardware_flushes = self.vendor() == Some(Vendor::Nvidia) || self.uses_unsafe_float_add(operation);
        Arithmetic {
            op,
            ty,
            flushes_denormals: global_f32_sum && hardware_flushes,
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
        matches!(self, Self::Gfx908 | Self::Gfx90a)
            && operation.op == Op::Add
            && operation.flavor == Flavor::Unsafe
    }
}
