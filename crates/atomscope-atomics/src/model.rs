//! The parts of an atomic: operation, type, space, order and scope.

named_enum! {
    /// What an atomic does to its cell. Every operation but `Store` returns the old value.
    Op {
        Load = 0 "load",
        Store = 1 "store",
        Exchange = 2 "exchange",
        /// Compares bits, for floats too.
        Cas = 3 "compare-exchange",
        /// May fail although the cell holds the expected value.
        WeakCas = 4 "compare-exchange-weak",
        Add = 5 "add",
        Sub = 6 "sub",
        And = 7 "and",
        Or = 8 "or",
        Xor = 9 "xor",
        Nand = 10 "nand",
        Min = 11 "min",
        Max = 12 "max",
        /// `old >= bound ? 0 : old + 1`. OpenCL's `atomic_inc` is an `Add`.
        Inc = 13 "inc",
        /// `old == 0 || old > bound ? bound : old - 1`.
        Dec = 14 "dec",
    }
}

impl Op {
    #[inline]
    pub const fn reads(self) -> bool {
        !matches!(self, Self::Store)
    }

    /// Whether it can write: a failed compare-exchange does not.
    #[inline]
    pub const fn writes(self) -> bool {
        !matches!(self, Self::Load)
    }

    #[inline]
    pub const fn is_cas(self) -> bool {
        matches!(self, Self::Cas | Self::WeakCas)
    }

    /// Whether it treats the value as bits alone, so that only the type's width matters.
    pub const fn moves_bits(self) -> bool {
        matches!(self, Self::Load | Self::Store | Self::Exchange | Self::Cas | Self::WeakCas)
    }

    /// Whether the operation has a meaning for the type, on any chip.
    pub const fn applies_to(self, ty: Type) -> bool {
        match self {
            Self::Load | Self::Store | Self::Exchange | Self::Cas | Self::WeakCas => true,
            Self::Add | Self::Sub | Self::Min | Self::Max => !matches!(ty, Type::B128),
            Self::And | Self::Or | Self::Xor | Self::Nand | Self::Inc | Self::Dec => ty.is_integer(),
        }
    }
}

named_enum! {
    /// The type of an atomic's cell. Packed types are atomic element by element.
    Type {
        I8 = 0 "i8",
        U8 = 1 "u8",
        I16 = 2 "i16",
        U16 = 3 "u16",
        I32 = 4 "i32",
        U32 = 5 "u32",
        I64 = 6 "i64",
        U64 = 7 "u64",
        /// Sixteen bytes with no arithmetic.
        B128 = 8 "b128",
        F16 = 9 "f16",
        Bf16 = 10 "bf16",
        F32 = 11 "f32",
        F64 = 12 "f64",
        F16x2 = 13 "f16x2",
        Bf16x2 = 14 "bf16x2",
        F32x2 = 15 "f32x2",
        F32x4 = 16 "f32x4",
    }
}

impl Type {
    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 | Self::F16x2 | Self::Bf16x2 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::F32x2 => 8,
            Self::B128 | Self::F32x4 => 16,
        }
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        self.bytes() * 8
    }

    /// One element of a packed type; any other type is its own element.
    #[inline]
    pub const fn element(self) -> Self {
        match self {
            Self::F16x2 => Self::F16,
            Self::Bf16x2 => Self::Bf16,
            Self::F32x2 | Self::F32x4 => Self::F32,
            other => other,
        }
    }

    pub const fn elements(self) -> u32 {
        self.bytes() / self.element().bytes()
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.element(), Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    #[inline]
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::B128)
    }

    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The integer type of a width, or `B128` for 128 bits.
    pub fn integer(bits: u32, signed: bool) -> Option<Self> {
        let fits =
            |ty: &Self| ty.bits() == bits && !ty.is_float() && (ty.is_signed() == signed || bits == 128);
        Self::ALL.iter().copied().find(fits)
    }
}

named_enum! {
    /// A spelling's own variation on an operation. On Ascend chips the first four are SIMT atomics.
    Flavor {
        Plain = 0 "plain",
        /// Min or max by `<` in a compare-exchange loop, as `cuda::atomic` has it. A sum in such a loop keeps
        /// denormals.
        Compared = 1 "compared",
        /// HIP's `safeAtomic*`: never the hardware's float instruction where that can misbehave.
        Safe = 2 "safe",
        /// HIP's `unsafeAtomic*`: the hardware's float instruction wherever there is one.
        Unsafe = 3 "unsafe",
        /// One element of an Ascend copy in an atomic mode.
        Dma = 4 "dma",
        /// Ascend's `AscendC::AtomicAdd` and its kin.
        Scalar = 5 "scalar",
        /// Ascend's `asc_atomic_*` outside SIMT code, which takes more operations and types.
        ScalarC = 6 "scalar-c",
        /// Part of how atomscope provides something else, such as a barrier between cores. Every chip has it.
        Internal = 7 "internal",
    }
}

impl Flavor {
    /// Whether its float min and max leave a NaN in the cell.
    pub(crate) const fn keeps_nan(self) -> bool {
        matches!(self, Self::Compared | Self::Safe | Self::Unsafe)
    }
}

named_enum! {
    /// Where a cell lives. `Shared` is OpenCL's local memory.
    Space {
        /// Known only from the address, at run time.
        Generic = 0 "generic",
        Global = 1 "global",
        Shared = 2 "shared",
        Private = 3 "private",
    }
}

/// The address spaces that a fence or barrier orders. The bits are OpenCL's fence flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Spaces(u8);

impl Spaces {
    pub const NONE: Self = Self(0);
    pub const SHARED: Self = Self(1);
    pub const GLOBAL: Self = Self(2);
    pub const ALL: Self = Self(3);

    /// Ignores flags for other spaces, such as images.
    #[inline]
    pub const fn from_flags(flags: u32) -> Self {
        Self(flags as u8 & Self::ALL.0)
    }

    #[inline]
    pub const fn flags(self) -> u32 {
        self.0 as u32
    }

    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Those that are in both.
    #[inline]
    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

named_enum! {
    /// A memory order, numbered as every vendor numbers it.
    Order {
        Relaxed = 0 "relaxed",
        Acquire = 2 "acquire",
        Release = 3 "release",
        AcqRel = 4 "acq_rel",
        SeqCst = 5 "seq_cst",
    }
}

impl Order {
    #[inline]
    pub const fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel | Self::SeqCst)
    }

    #[inline]
    pub const fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel | Self::SeqCst)
    }

    /// The weakest order that is as strong as both.
    pub fn join(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Acquire, Self::Release) => Self::AcqRel,
            (_, stronger) => stronger,
        }
    }

    /// What is left of this order for a read alone: a load, or a compare-exchange that fails.
    pub const fn for_read(self) -> Self {
        match self {
            Self::Release => Self::Relaxed,
            Self::AcqRel => Self::Acquire,
            other => other,
        }
    }

    /// What is left of this order for a store.
    pub const fn for_write(self) -> Self {
        match self {
            Self::Acquire => Self::Relaxed,
            Self::AcqRel => Self::Release,
            other => other,
        }
    }
}

named_enum! {
    /// The work-items for which an operation is atomic and ordered, from narrow to wide.
    Scope {
        Thread = 0 "thread",
        Wave = 1 "wave",
        Group = 2 "group",
        /// A cluster of groups. In a launch with no clusters it reaches one group.
        Cluster = 3 "cluster",
        Device = 4 "device",
        System = 5 "system",
    }
}

/// What an atomic computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Operation {
    pub op: Op,
    pub ty: Type,
    pub flavor: Flavor,
}

/// An atomic as the source states it. An order or scope is `None` when it is a run-time value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Atomic {
    pub operation: Operation,
    pub space: Space,
    pub order: Option<Order>,
    /// The order of a compare-exchange that fails; relaxed for other operations.
    pub failure_order: Option<Order>,
    pub scope: Option<Scope>,
}

impl Atomic {
    /// One order that is strong enough for every outcome and every run-time value.
    pub fn sufficient_order(&self) -> Order {
        let order = self.order.unwrap_or(Order::SeqCst).join(self.failure_order.unwrap_or(Order::SeqCst));
        match self.operation.op {
            Op::Load => order.for_read(),
            Op::Store => order.for_write(),
            _ => order,
        }
    }
}
