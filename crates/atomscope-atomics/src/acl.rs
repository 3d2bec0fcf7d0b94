//! ACL's names for Ascend's atomics, and the answers to its capability queries.
//!
//! ```
//! use atomscope_atomics::Target;
//! use atomscope_atomics::acl::{Capabilities, Link, Operation};
//!
//! let operation = Operation::from_number(30).unwrap();
//! assert_eq!(operation.name(), "DMA_ADD");
//! assert!(Target::Dav2201.acl_capabilities(operation, Link::Peer).contains(Capabilities::SCALAR16));
//! assert_eq!(Target::Dav2201.acl_capabilities(operation, Link::Host), Capabilities::NONE);
//! ```

use crate::{Flavor, Op, Space, Support, Target, Type};

named_enum! {
    /// `aclrtAtomicOperation`, named without its prefix `ACL_RT_ATOMIC_OPERATION_`.
    Operation {
        IntegerAdd = 0 "INTEGER_ADD",
        IntegerMin = 1 "INTEGER_MIN",
        IntegerMax = 2 "INTEGER_MAX",
        IntegerIncrement = 3 "INTEGER_INCREMENT",
        IntegerDecrement = 4 "INTEGER_DECREMENT",
        And = 5 "AND",
        Or = 6 "OR",
        Xor = 7 "XOR",
        Exchange = 8 "EXCHANGE",
        Cas = 9 "CAS",
        FloatAdd = 10 "FLOAT_ADD",
        FloatMin = 11 "FLOAT_MIN",
        FloatMax = 12 "FLOAT_MAX",
        DmaAdd = 30 "DMA_ADD",
        DmaMin = 31 "DMA_MIN",
        DmaMax = 32 "DMA_MAX",
        ScalarAdd = 40 "SIMD_SCALAR_ADD",
        ScalarMin = 41 "SIMD_SCALAR_MIN",
        ScalarMax = 42 "SIMD_SCALAR_MAX",
        ScalarCas = 43 "SIMD_SCALAR_CAS",
        ScalarExchange = 44 "SIMD_SCALAR_EXCH",
    }
}

impl Operation {
    pub const fn op(self) -> Op {
        match self {
            Self::IntegerAdd | Self::FloatAdd | Self::DmaAdd | Self::ScalarAdd => Op::Add,
            Self::IntegerMin | Self::FloatMin | Self::DmaMin | Self::ScalarMin => Op::Min,
            Self::IntegerMax | Self::FloatMax | Self::DmaMax | Self::ScalarMax => Op::Max,
            Self::IntegerIncrement => Op::Inc,
            Self::IntegerDecrement => Op::Dec,
            Self::And => Op::And,
            Self::Or => Op::Or,
            Self::Xor => Op::Xor,
            Self::Exchange | Self::ScalarExchange => Op::Exchange,
            Self::Cas | Self::ScalarCas => Op::Cas,
        }
    }

    /// `Plain` stands for SIMT.
    pub const fn flavor(self) -> Flavor {
        match self.number() {
            ..30 => Flavor::Plain,
            30..40 => Flavor::Dma,
            40.. => Flavor::Scalar,
        }
    }

    /// ACL's name for one of the model's operations, if it has one.
    pub fn of(crate::Operation { op, ty, flavor }: crate::Operation) -> Option<Self> {
        let op = if op == Op::WeakCas { Op::Cas } else { op };
        let flavor = match flavor {
            Flavor::Dma => Flavor::Dma,
            Flavor::Scalar | Flavor::ScalarC => Flavor::Scalar,
            _ => Flavor::Plain,
        };
        Self::ALL.iter().copied().find(|each| (each.op(), each.flavor()) == (op, flavor) && each.covers(ty))
    }

    /// The types on which a kernel can do this in the chip's own global memory.
    pub fn types(self, target: Target) -> impl Iterator<Item = Type> {
        Type::ALL.iter().copied().filter(move |&ty| {
            let operation = crate::Operation { op: self.op(), ty, flavor: self.flavor() };
            self.covers(ty) && target.support(operation, Space::Global) != Support::Unsupported
        })
    }

    fn covers(self, ty: Type) -> bool {
        match self {
            Self::FloatAdd | Self::FloatMin | Self::FloatMax => ty.is_float(),
            _ => ty.is_integer() || self.flavor() != Flavor::Plain,
        }
    }
}

/// What lies between a kernel and the memory that it updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    Host,
    Peer,
}

/// A mask of `aclrtAtomicOperationCapability`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Capabilities(u32);

impl Capabilities {
    pub const NONE: Self = Self(0);
    pub const SIGNED: Self = Self(0x1);
    pub const UNSIGNED: Self = Self(0x2);
    pub const REDUCTION: Self = Self(0x4);
    pub const SCALAR8: Self = Self(0x8);
    pub const SCALAR16: Self = Self(0x10);
    pub const SCALAR32: Self = Self(0x20);
    pub const SCALAR64: Self = Self(0x40);
    pub const SCALAR128: Self = Self(0x80);
    pub const VECTOR32X4: Self = Self(0x100);

    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    pub const fn bits(self) -> u32 {
        self.0
    }

    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    fn with(self, ty: Type) -> Self {
        let sign = match ty {
            _ if ty.is_float() => Self::NONE,
            _ if ty.is_signed() => Self::SIGNED,
            _ => Self::UNSIGNED,
        };
        Self(self.0 | sign.0 | (Self::SCALAR8.0 * ty.element().bytes()))
    }
}

impl Target {
    /// What works across a link of the kind that carries atomics. It says nothing of the chip's own memory.
    pub fn acl_capabilities(self, operation: Operation, link: Link) -> Capabilities {
        let crosses = self.ascend().is_some_and(|chip| match link {
            Link::Host => chip.has_host_link_atomics,
            Link::Peer => chip.has_peer_link_atomics,
        });
        operation.types(self).filter(|_| crosses).fold(Capabilities::NONE, Capabilities::with)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_masks_are_the_documented_ones() {
        assert_eq!(Operation::ALL.len(), 21);
        for &operation in Operation::ALL {
            let newest = match operation.number() {
                0..=2 | 5..=9 | 40..=42 => 0x63,
                3 | 4 | 43 | 44 => 0x62,
                10..=12 => 0x30,
                _ => 0x39,
            };
            for &target in Target::ALL {
                let expected = match target {
                    Target::Dav3101 | Target::Dav3510 => [newest; 2],
                    Target::Dav2201 if operation.flavor() == Flavor::Dma => [0, 0x39],
                    _ => [0; 2],
                };
                let masks =
                    [Link::Host, Link::Peer].map(|link| target.acl_capabilities(operation, link).bits());
                assert_eq!(masks, expected, "{target} {operation}");
            }
        }
    }

    #[test]
    fn every_operation_is_found_again_from_each_of_its_types() {
        for &named in Operation::ALL {
            assert_ne!(named.types(Target::Dav3510).count(), 0);
            for ty in named.types(Target::Dav3510) {
                let operation = crate::Operation { op: named.op(), ty, flavor: named.flavor() };
                assert_eq!(Operation::of(operation), Some(named));
            }
        }
    }
}
