//! The Rust types that a cell can hold, and the operations that each has.

use std::sync::atomic::{
    AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize, AtomicU8, AtomicU16, AtomicU32, AtomicU64,
    AtomicUsize, Ordering,
};

use half::{bf16, f16};
use portable_atomic::AtomicU128;

use super::sealed::Sealed;
use crate::arithmetic::{greater, lesser};
use crate::{Op, Type};

/// What can be loaded, stored, swapped and compared: every [`Number`], and `u128`.
#[diagnostic::on_unimplemented(message = "`{Self}` has no atomics")]
pub trait Value: Copy + Send + Sync + Sealed {
    /// The model's name for it.
    const TYPE: Type;

    #[doc(hidden)]
    type Raw: Raw;
    #[doc(hidden)]
    fn into_raw(self) -> Bits<Self>;
    #[doc(hidden)]
    fn from_raw(bits: Bits<Self>) -> Self;
}

/// What also has add, sub, min and max: integers, floats, and the packed `[f16; 2]`, `[bf16; 2]`,
/// `[f32; 2]` and `[f32; 4]`.
#[diagnostic::on_unimplemented(message = "`{Self}` has no atomic arithmetic")]
pub trait Number: Value {
    /// The new value of a cell that held `self`.
    #[doc(hidden)]
    fn combine(self, op: Op, operand: Self) -> Self;

    /// Performs the operation if `std` has it.
    #[doc(hidden)]
    #[inline(always)]
    fn with_std(_: &Self::Raw, _: Op, _operand: Self, _: Ordering) -> Option<Self> {
        None
    }
}

/// A [`Number`] that is not packed, and so is aligned as its cell is.
#[diagnostic::on_unimplemented(message = "`{Self}` is not aligned for atomics in place")]
pub trait Scalar: Number {}

/// What also has bitwise operations, and the wrapping increment and decrement.
#[diagnostic::on_unimplemented(message = "`{Self}` has no bitwise or wrapping atomics")]
pub trait Integer: Scalar {}

pub type Bits<T> = <<T as Value>::Raw as Raw>::Bits;

/// An atomic integer.
pub trait Raw: Send + Sync {
    type Bits: Copy + PartialEq;

    fn load(&self, order: Ordering) -> Self::Bits;
    fn store(&self, bits: Self::Bits, order: Ordering);
    fn swap(&self, bits: Self::Bits, order: Ordering) -> Self::Bits;
    fn exchange<const WEAK: bool>(
        &self,
        expected: Self::Bits,
        new: Self::Bits,
        orders: [Ordering; 2],
    ) -> Result<Self::Bits, Self::Bits>;
}

macro_rules! raw {
    ($($atomic:ident $bits:ty,)*) => {$(
        impl Raw for $atomic {
            type Bits = $bits;

            #[inline(always)]
            fn load(&self, order: Ordering) -> $bits {
                $atomic::load(self, order)
            }

            #[inline(always)]
            fn store(&self, bits: $bits, order: Ordering) {
                $atomic::store(self, bits, order)
            }

            #[inline(always)]
            fn swap(&self, bits: $bits, order: Ordering) -> $bits {
                $atomic::swap(self, bits, order)
            }

            #[inline(always)]
            fn exchange<const WEAK: bool>(
                &self,
                expected: $bits,
                new: $bits,
                [success, failure]: [Ordering; 2],
            ) -> Result<$bits, $bits> {
                match WEAK {
                    true => self.compare_exchange_weak(expected, new, success, failure),
                    false => self.compare_exchange(expected, new, success, failure),
                }
            }
        }
    )*};
}

macro_rules! value {
    ($ty:ty, $model:expr, $atomic:ty) => {
        impl Sealed for $ty {}

        #[allow(clippy::useless_transmute, reason = "an integer is its own bits")]
        impl Value for $ty {
            const TYPE: Type = $model;
            type Raw = $atomic;

            #[inline(always)]
            fn into_raw(self) -> Bits<Self> {
                zerocopy::transmute!(self)
            }

            #[inline(always)]
            fn from_raw(bits: Bits<Self>) -> Self {
                zerocopy::transmute!(bits)
            }
        }
    };
}

macro_rules! integers {
    ($($ty:ty, $model:expr, $atomic:ident;)*) => {$(
        raw!($atomic $ty,);
        value!($ty, $model, $atomic);

        impl Number for $ty {
            #[inline(always)]
            fn combine(self, op: Op, operand: Self) -> Self {
                crate::Arithmetic::plain(op, Self::TYPE).apply(self as u128, operand as u128, 0) as Self
            }

            #[inline(always)]
            fn with_std(cell: &$atomic, op: Op, operand: Self, order: Ordering) -> Option<Self> {
                Some(match op {
                    Op::Add => cell.fetch_add(operand, order),
                    Op::Sub => cell.fetch_sub(operand, order),
                    Op::And => cell.fetch_and(operand, order),
                    Op::Or => cell.fetch_or(operand, order),
                    Op::Xor => cell.fetch_xor(operand, order),
                    Op::Nand => cell.fetch_nand(operand, order),
                    Op::Min => cell.fetch_min(operand, order),
                    Op::Max => cell.fetch_max(operand, order),
                    _ => return None,
                })
            }
        }

        impl Scalar for $ty {}
        impl Integer for $ty {}
    )*};
}

macro_rules! floats {
    ($($ty:ty, $model:expr, $atomic:ty;)*) => {$(
        value!($ty, $model, $atomic);

        impl Number for $ty {
            #[inline(always)]
            fn combine(self, op: Op, operand: Self) -> Self {
                match op {
                    Op::Add => self + operand,
                    Op::Sub => self - operand,
                    Op::Min => lesser(self, operand),
                    _ => greater(self, operand),
                }
            }
        }

        impl Scalar for $ty {}
    )*};
}

macro_rules! packed {
    ($($ty:ty, $model:expr, $atomic:ty;)*) => {$(
        value!($ty, $model, $atomic);

        impl Number for $ty {
            #[inline(always)]
            fn combine(self, op: Op, operand: Self) -> Self {
                std::array::from_fn(|index| self[index].combine(op, operand[index]))
            }
        }
    )*};
}

const fn pointer_sized(narrow: Type, wide: Type) -> Type {
    if usize::BITS == 32 { narrow } else { wide }
}

integers! {
    i8, Type::I8, AtomicI8;
    u8, Type::U8, AtomicU8;
    i16, Type::I16, AtomicI16;
    u16, Type::U16, AtomicU16;
    i32, Type::I32, AtomicI32;
    u32, Type::U32, AtomicU32;
    i64, Type::I64, AtomicI64;
    u64, Type::U64, AtomicU64;
    isize, pointer_sized(Type::I32, Type::I64), AtomicIsize;
    usize, pointer_sized(Type::U32, Type::U64), AtomicUsize;
}

raw!(AtomicU128 u128,);
value!(u128, Type::B128, AtomicU128);

floats! {
    f16, Type::F16, AtomicU16;
    bf16, Type::Bf16, AtomicU16;
    f32, Type::F32, AtomicU32;
    f64, Type::F64, AtomicU64;
}

packed! {
    [f16; 2], Type::F16x2, AtomicU32;
    [bf16; 2], Type::Bf16x2, AtomicU32;
    [f32; 2], Type::F32x2, AtomicU64;
    [f32; 4], Type::F32x4, AtomicU128;
}
