//! Arithmetic that rounds up, down or to zero, made of arithmetic that rounds to nearest.
//!
//! A narrow format's result is computed as a `double` that is good enough to be rounded again. A `double`'s own
//! takes one step from the nearest, if exact arithmetic on integers shows that the nearest lies on the wrong side.

use super::formats::{Direction, F64, Format, Rounding, as_double, is_negative};
use crate::ir::{Builder, FloatTest, IntTest, Opcode, Type, Value};

/// An operation that has every rounding. Its operands are floats of one type.
#[derive(Clone, Copy)]
pub enum Operation {
    Sum(Value, Value),
    Product(Value, Value),
    Fused(Value, Value, Value),
    Quotient(Value, Value),
    Root(Value),
}

impl Operation {
    pub fn nearest(self, builder: &Builder) -> Value {
        match self {
            Self::Sum(a, b) => builder.binary(Opcode::LLVMFAdd, a, b),
            Self::Product(a, b) => builder.binary(Opcode::LLVMFMul, a, b),
            Self::Fused(a, b, c) => builder.intrinsic("llvm.fma", &[a.ty()], &[a, b, c]),
            Self::Quotient(a, b) => builder.binary(Opcode::LLVMFDiv, a, b),
            Self::Root(a) => builder.intrinsic("llvm.sqrt", &[a.ty()], &[a]),
        }
    }

    /// The bits of the result.
    pub fn round(self, builder: &Builder, format: Format, rounding: Rounding) -> Value {
        let (wide, direction) = (|value| as_double(builder, value), rounding.direction);
        // A double holds the product of two floats exactly, and no inexact quotient or root of floats is a float.
        let product = |a, b| Self::Product(wide(a), wide(b)).nearest(builder);
        let close = match self {
            _ if format == F64 => return self.round_double(builder, direction),
            Self::Sum(a, b) => odd_sum(builder, wide(a), wide(b), direction),
            Self::Product(a, b) => product(a, b),
            Self::Fused(a, b, c) => odd_sum(builder, product(a, b), wide(c), direction),
            Self::Quotient(a, b) => Self::Quotient(wide(a), wide(b)).nearest(builder),
            Self::Root(a) => Self::Root(wide(a)).nearest(builder),
        };
        format.narrow(builder, close, rounding)
    }

    /// The nearest result, except that terms which cancel give a negative zero when rounding down.
    fn nearest_with_zero_of(self, builder: &Builder, direction: Direction) -> Value {
        let minus = |value| builder.negate(value);
        match (self, direction) {
            (Self::Sum(a, b), Direction::Down) => minus(Self::Sum(minus(a), minus(b)).nearest(builder)),
            (Self::Fused(a, b, c), Direction::Down) => {
                minus(Self::Fused(minus(a), b, minus(c)).nearest(builder))
            }
            _ => self.nearest(builder),
        }
    }

    fn round_double(self, builder: &Builder, direction: Direction) -> Value {
        let (near, long) = (self.nearest_with_zero_of(builder, direction), Type::int(64));
        let (zero, one) = (near.ty().zero(), near.ty().real(1.0));
        let size = |value| builder.intrinsic("llvm.fabs", &[near.ty()], &[value]);
        let with_sign = |value, of| builder.intrinsic("llvm.copysign", &[near.ty()], &[value, of]);
        let is = |test, value, bound| builder.compare_floats(test, value, near.ty().real(bound));
        // The first has the sign of what the nearest result lacks. Operands outside the second give exact results.
        let (lack, operands) = match self {
            Self::Sum(a, b) => (excess(builder, [a, one, b], near), vec![a, b]),
            Self::Product(a, b) => (excess(builder, [a, b, zero], near), vec![a, b]),
            Self::Fused(a, b, c) => (excess(builder, [a, b, c], near), vec![a, b, c]),
            Self::Quotient(a, b) => {
                let dividend = Self::Product(a, with_sign(one, b)).nearest(builder);
                let divisor = builder.select(is(FloatTest::LLVMRealOEQ, b, 0.0), near.ty().real(f64::NAN), b);
                (excess(builder, [builder.negate(near), size(b), dividend], zero), vec![a, divisor])
            }
            Self::Root(a) => (excess(builder, [builder.negate(near), near, a], zero), vec![near]),
        };
        let is_finite = |value| is(FloatTest::LLVMRealOLT, size(value), f64::INFINITY);
        let may_be_inexact =
            operands.into_iter().fold(Value::bool(true), |all, each| builder.and(all, is_finite(each)));

        let bits = builder.reinterpret(near, long);
        let (has_overflowed, is_below_zero) = (builder.not(is_finite(near)), is_negative(builder, bits));
        let is_inexact = builder.and(may_be_inexact, builder.or(has_overflowed, builder.nonzero(lack)));
        let is_too_large = builder.or(has_overflowed, builder.xor(is_negative(builder, lack), is_below_zero));
        let truncated = builder.sub(bits, builder.resize(is_too_large, 64));
        let rounded =
            builder.add(truncated, builder.resize(direction.leaves_zero(builder, is_below_zero), 64));
        builder.select(is_inexact, rounded, bits)
    }
}

/// The sum of two doubles, with an odd last bit if it is inexact, so that rounding it again is right.
pub fn odd_sum(builder: &Builder, a: Value, b: Value, direction: Direction) -> Value {
    let (sum, long) = (Operation::Sum(a, b).nearest_with_zero_of(builder, direction), Type::int(64));
    let subtract = |left, right| builder.binary(Opcode::LLVMFSub, left, right);
    // Knuth's two-sum gives the rounding error, or NaN if the sum is not finite.
    let from_b = subtract(sum, a);
    let error = builder.binary(Opcode::LLVMFAdd, subtract(a, subtract(sum, from_b)), subtract(b, from_b));
    let bits = builder.reinterpret(sum, long);
    let overshot = builder.lshr(builder.xor(bits, builder.reinterpret(error, long)), Value::u64(63));
    let odd = builder.or(builder.sub(bits, overshot), Value::u64(1));
    let is_inexact = builder.compare_floats(FloatTest::LLVMRealONE, error, sum.ty().zero());
    builder.reinterpret(builder.select(is_inexact, odd, bits), sum.ty())
}

/// Wide enough for a product of two significands that is moved up by [`HEADROOM`].
const WIDE_BITS: u32 = 256;
/// What is shifted further down than this lies far below the last place of any sum that it is part of.
const HEADROOM: u32 = 110;

/// A finite number as a whole one times a power of two.
struct Term {
    is_negative: Value,
    significand: Value,
    exponent: Value,
}

impl Term {
    fn of(builder: &Builder, double: Value) -> Self {
        let bits = builder.reinterpret(double, Type::int(64));
        let (size, fraction) = (builder.and(bits, F64.nan()), Value::u64(F64.fraction.into()));
        let above_least =
            builder.intrinsic("llvm.usub.sat", &[bits.ty()], &[builder.lshr(size, fraction), Value::u64(1)]);
        let exponent = builder.sub(builder.resize(above_least, 32), Value::u32(1074));
        Self {
            is_negative: is_negative(builder, bits),
            significand: builder.resize(builder.sub(size, builder.shl(above_least, fraction)), WIDE_BITS),
            // So that a zero never decides where the units lie.
            exponent: builder.select(builder.nonzero(size), exponent, Value::u32(-10_000i32 as u32)),
        }
    }

    /// In units of two to the power of `unit`. Bits that are shifted out leave the last bit set.
    fn in_units(&self, builder: &Builder, unit: Value) -> Value {
        let amount = |from, to| {
            let limit =
                |name, value, bound| builder.intrinsic(name, &[unit.ty()], &[value, Value::u32(bound)]);
            builder.resize(
                limit("llvm.smin", limit("llvm.smax", builder.sub(from, to), 0), WIDE_BITS - 1),
                WIDE_BITS,
            )
        };
        let (raised, down) =
            (builder.shl(self.significand, amount(self.exponent, unit)), amount(unit, self.exponent));
        let kept = builder.lshr(raised, down);
        let has_lost = builder.compare(IntTest::LLVMIntNE, builder.shl(kept, down), raised);
        let size = builder.or(kept, builder.resize(has_lost, WIDE_BITS));
        builder.select(self.is_negative, builder.sub(size.ty().zero(), size), size)
    }
}

/// An integer with the sign of `a * b + c - near`, where `near` is zero or the double nearest to the rest.
fn excess(builder: &Builder, [a, b, c]: [Value; 3], near: Value) -> Value {
    let [a, b, c, near] = [a, b, c, near].map(|each| Term::of(builder, each));
    let product = Term {
        is_negative: builder.xor(a.is_negative, b.is_negative),
        significand: builder.mul(a.significand, b.significand),
        exponent: builder.add(a.exponent, b.exponent),
    };
    let greatest = builder.intrinsic("llvm.smax", &[Type::int(32)], &[product.exponent, c.exponent]);
    let unit = builder.sub(greatest, Value::u32(HEADROOM));
    let [product, c, near] = [product, c, near].map(|term| term.in_units(builder, unit));
    builder.sub(builder.add(product, c), near)
}
