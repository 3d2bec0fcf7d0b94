//! PTX's float formats, and the ways between their bits and the types in which LLVM computes.

use super::packed::{join, split};
use super::parse::Operand;
use super::registers::{Kind, PtxType};
use super::translate::Step;
use super::{Result, Unknown};
use crate::ir::{Builder, IntTest, Opcode, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub exponent: u32,
    pub fraction: u32,
}

pub const F16: Format = Format { exponent: 5, fraction: 10 };
pub const BF16: Format = Format { exponent: 8, fraction: 7 };
/// In a register, its bits are the highest of a word.
pub const TF32: Format = Format { exponent: 8, fraction: 10 };
pub const F32: Format = Format { exponent: 8, fraction: 23 };
pub const F64: Format = Format { exponent: 11, fraction: 52 };
/// It has no infinity, and one NaN of each sign.
pub const E4M3: Format = Format { exponent: 4, fraction: 3 };
pub const E5M2: Format = Format { exponent: 5, fraction: 2 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// A tie goes to the even neighbour.
    Nearest,
    Zero,
    Down,
    Up,
}

impl Direction {
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "rn" => Self::Nearest,
            "rz" => Self::Zero,
            "rm" => Self::Down,
            "rp" => Self::Up,
            _ => return None,
        })
    }

    /// Rounds a float to a whole number.
    pub fn to_whole(self, builder: &Builder, value: Value) -> Value {
        let name = ["llvm.rint", "llvm.trunc", "llvm.floor", "llvm.ceil"][self as usize];
        builder.intrinsic(name, &[value.ty()], &[value])
    }

    /// Whether a directed rounding makes a number of this sign larger.
    pub fn leaves_zero(self, builder: &Builder, is_negative: Value) -> Value {
        match self {
            Self::Down => is_negative,
            Self::Up => builder.not(is_negative),
            _ => Value::bool(false),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Rounding {
    pub direction: Direction,
    /// `.ftz`
    pub flushes: bool,
    /// `.satfinite`
    pub stays_finite: bool,
}

impl Rounding {
    pub const NEAREST: Self = Self { direction: Direction::Nearest, flushes: false, stays_finite: false };
}

impl Format {
    pub fn bits(self) -> u32 {
        1 + self.exponent + self.fraction
    }

    fn constant(self, bits: u64) -> Value {
        Type::int(self.bits()).constant(bits)
    }

    fn bias(self) -> u64 {
        (1 << (self.exponent - 1)) - 1
    }

    pub fn sign(self) -> Value {
        self.constant(1 << (self.bits() - 1))
    }

    /// The chip's: all ones but the sign.
    pub fn nan(self) -> Value {
        self.constant((1 << (self.bits() - 1)) - 1)
    }

    pub fn one(self) -> Value {
        self.constant(self.bias() << self.fraction)
    }

    /// The bits after those of the greatest number.
    pub fn infinity(self) -> Value {
        if self == E4M3 { self.nan() } else { self.constant(((1 << self.exponent) - 1) << self.fraction) }
    }

    pub fn least_normal(self) -> Value {
        self.constant(1 << self.fraction)
    }

    /// A denormal becomes the zero of its sign.
    pub fn flush(self, builder: &Builder, bits: Value) -> Value {
        let is_normal = builder.nonzero(builder.and(bits, self.infinity()));
        builder.select(is_normal, bits, builder.and(bits, self.sign()))
    }

    /// `.sat`, which keeps a result between 0 and 1. The bits of NaNs and of negative numbers lie above infinity's.
    pub fn saturate(self, builder: &Builder, bits: Value) -> Value {
        let limited = builder.intrinsic("llvm.umin", &[bits.ty()], &[bits, self.one()]);
        builder.select(builder.below(self.infinity(), bits), bits.ty().zero(), limited)
    }

    /// `.relu`, for bits in which a NaN has no sign.
    pub fn rectify(self, builder: &Builder, bits: Value) -> Value {
        builder.intrinsic("llvm.smax", &[bits.ty()], &[bits, bits.ty().zero()])
    }

    /// The same number as a `float`, or as a `double` if it is one.
    pub fn widen(self, builder: &Builder, bits: Value) -> Value {
        let float = Type::float(32);
        let raised =
            |bits, width, by| builder.shl(builder.resize(bits, width), Type::int(width).constant(by));
        match self {
            F16 => builder.cast(Opcode::LLVMFPExt, builder.reinterpret(bits, Type::float(16)), float),
            BF16 => builder.reinterpret(raised(bits, 32, 16), float),
            E5M2 => F16.widen(builder, raised(bits, 16, 8)),
            E4M3 => {
                // In a half's fields, whose bias is greater by 8.
                let size = builder.and(bits, self.nan());
                let half = builder.or(raised(size, 16, 7), raised(builder.xor(bits, size), 16, 8));
                let number = builder.binary(Opcode::LLVMFMul, F16.widen(builder, half), float.real(256.0));
                builder.select(builder.equal(size, self.nan()), float.real(f64::NAN), number)
            }
            _ => builder.reinterpret(bits, Type::float(self.bits())),
        }
    }

    /// The bits of a `float` or `double`, which is at least as wide as this format.
    pub fn narrow(self, builder: &Builder, value: Value, rounding: Rounding) -> Value {
        let (int, from) = (Type::int(self.bits()), value.ty().float_bits().unwrap_or_default());
        let by_machine =
            || builder.reinterpret(builder.cast(Opcode::LLVMFPTrunc, value, Type::float(self.bits())), int);
        let number = match (self, from) {
            _ if from == self.bits() => {
                let bits = builder.reinterpret(value, int);
                return if rounding.flushes { self.flush(builder, bits) } else { bits };
            }
            _ if rounding != Rounding::NEAREST => self.round(builder, as_double(builder, value), rounding),
            (F32, _) => return by_machine(),
            (F16, 32) => by_machine(),
            (BF16, 32) => {
                let (bits, half) = (builder.reinterpret(value, Type::int(32)), Value::u32(16));
                let is_odd = builder.and(builder.lshr(bits, half), Value::u32(1));
                builder.resize(
                    builder.lshr(builder.add(bits, builder.add(is_odd, Value::u32(0x7fff))), half),
                    16,
                )
            }
            _ => self.round(builder, as_double(builder, value), rounding),
        };
        builder.select(builder.is_nan(value), self.nan(), number)
    }

    /// Rounds a `double` that is no NaN, by scaling it until this format's last place is 1.
    fn round(self, builder: &Builder, value: Value, rounding: Rounding) -> Value {
        let (double, long, number) = (Type::float(64), Type::int(64), Value::u64);
        let call = |name, left, right| builder.intrinsic(name, &[long], &[left, right]);
        let bits = builder.reinterpret(value, long);
        let (size, is_negative) = (builder.and(bits, F64.nan()), is_negative(builder, bits));

        // Exponents have a double's bias. The chip flushes what is denormal after rounding to all the digits.
        let least = F64.bias() + 1 - self.bias() - u64::from(rounding.flushes);
        let limited = call("llvm.umin", size, number((F64.bias() + self.bias() + 2) << F64.fraction));
        let exponent = call("llvm.umax", builder.lshr(limited, number(F64.fraction.into())), number(least));
        let scale = builder.sub(number(2 * F64.bias() + u64::from(self.fraction)), exponent);
        let scale = builder.reinterpret(builder.shl(scale, number(F64.fraction.into())), double);
        let scaled = builder.binary(Opcode::LLVMFMul, builder.reinterpret(limited, double), scale);

        let leaves_zero = rounding.direction.leaves_zero(builder, is_negative);
        let whole = |direction: Direction| direction.to_whole(builder, scaled);
        let (units, may_overflow) = match rounding.direction {
            Direction::Nearest => (whole(rounding.direction), Value::bool(true)),
            Direction::Zero => (whole(Direction::Zero), leaves_zero),
            _ => (builder.select(leaves_zero, whole(Direction::Up), whole(Direction::Zero)), leaves_zero),
        };
        // The units include the leading one, which adds one to the exponent's field.
        let field = builder.shl(builder.sub(exponent, number(least)), number(self.fraction.into()));
        let mut result =
            builder.add(field, builder.resize(builder.cast(Opcode::LLVMFPToSI, units, Type::int(32)), 64));
        if rounding.flushes {
            let normal = number(1 << self.fraction);
            let lowered = call("llvm.usub.sat", result, normal);
            result = builder.select(builder.below(lowered, normal), number(0), lowered);
        }

        let infinity = builder.resize(self.infinity(), 64);
        let may_be_infinite = match rounding.stays_finite {
            true => Value::bool(false),
            false => builder.or(may_overflow, builder.equal(size, F64.infinity())),
        };
        let most = builder.select(may_be_infinite, infinity, builder.sub(infinity, number(1)));
        let size = builder.resize(call("llvm.umin", result, most), self.bits());
        builder.select(is_negative, builder.or(size, self.sign()), size)
    }
}

pub fn as_double(builder: &Builder, value: Value) -> Value {
    if value.ty() == Type::float(64) {
        value
    } else {
        builder.cast(Opcode::LLVMFPExt, value, Type::float(64))
    }
}

/// Whether the highest bit of an integer is set.
pub fn is_negative(builder: &Builder, bits: Value) -> Value {
    builder.compare(IntTest::LLVMIntSLT, bits, bits.ty().zero())
}

/// A float type of PTX's: one number, or a pair in one register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Floats {
    pub format: Format,
    pub count: u32,
}

impl Floats {
    pub fn from_name(name: &str) -> Option<Self> {
        let (name, count) = name.strip_suffix("x2").map_or((name, 1), |single| (single, 2));
        let format = match (name, count) {
            ("f16", _) => F16,
            ("bf16", _) => BF16,
            ("f32", _) => F32,
            ("tf32", 1) => TF32,
            ("f64", 1) => F64,
            ("e4m3", 2) => E4M3,
            ("e5m2", 2) => E5M2,
            _ => return None,
        };
        Some(Self { format, count })
    }

    /// Takes the type of an instruction that computes, which none does in `tf32` or in 8 bits.
    pub fn take(step: &Step) -> Result<Self> {
        let ty = step.take_with(Self::from_name).ok_or(Unknown)?;
        match (ty.format, ty.count) {
            (F32 | F64, 1) => {}
            (F32, _) => step.emulated_since((10, 0))?,
            (F16, _) => step.emulated_since((7, 0))?,
            (BF16, _) => step.emulated_since((8, 0))?,
            _ => return Err(Unknown),
        }
        Ok(ty)
    }

    fn register(self) -> PtxType {
        match (self.format, self.count) {
            (F32 | F64, 1) => PtxType { kind: Kind::Float, bits: self.format.bits() },
            _ => PtxType::bits(self.format.bits() * self.count),
        }
    }

    /// The bits of each number, the lowest first.
    pub fn read(self, step: &Step, operand: &Operand) -> Result<Vec<Value>> {
        Ok(split(step.builder, step.read(operand, self.register())?, self.count))
    }

    pub fn write(self, step: &Step, operand: &Operand, numbers: &[Value]) -> Result {
        step.write(operand, self.register(), join(step.builder, numbers))
    }
}
