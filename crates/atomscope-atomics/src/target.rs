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
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Vendor {
    Nvidia,
    Amd,
}

impl Target {
    pub const fn vendor(self) -> Option<Vendor> {
        match self {
            Self::Generic => None,
            Self::Sm70 | Self::Sm80 | Self::Sm90 | Self::Sm100 => Some(Vendor::Nvidia),
            Self::Gfx908 | Self::Gfx90a | Self::Gfx942 | Self::Gfx1100 | Self::Gfx1201 => Some(Vendor::Amd),
        }
    }

    /// Lanes in a warp, wavefront or sub-group.
    pub const fn wave_width(self) -> u32 {
        match self {
            Self::Gfx908 | Self::Gfx90a | Self::Gfx942 => 64,
            _ => 32,
        }
    }

    /// The major and minor version in the vendor's device properties.
    pub const fn version(self) -> (u32, u32) {
        match self {
            Self::Sm70 => (7, 0),
            Self::Sm80 => (8, 0),
            Self::Generic | Self::Sm90 | Self::Gfx908 | Self::Gfx90a => (9, 0),
            Self::Sm100 => (10, 0),
            Self::Gfx942 => (9, 4),
            Self::Gfx1100 => (11, 0),
            Self::Gfx1201 => (12, 0),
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
            nan_stays: flavor != Flavor::Plain,
        }
    }

    /// Whether this is the float add of older AMD chips, which flushes f32 denormals.
    pub(crate) fn uses_unsafe_float_add(self, operation: Operation) -> bool {
        matches!(self, Self::Gfx908 | Self::Gfx90a)
            && operation.op == Op::Add
            && operation.flavor == Flavor::Unsafe
    }
}
