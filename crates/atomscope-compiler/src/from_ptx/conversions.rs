//! `cvt`, between integers and floats of every width.

use super::directed::Operation;
use super::formats::{BF16, Direction, E4M3, E5M2, F16, F32, F64, Floats, Format, Rounding, TF32, as_double};
use super::parse::Operand;
use super::registers::PtxType;
use super::translate::Step;
use super::{Result, Unknown, directed, packed};
use crate::ir::{Builder, Opcode, Type, Value};
use crate::matrix;

#[derive(Clone, Copy)]
enum Number {
    Integer(PtxType),
    Float(Floats),
}

impl Number {
    fn take(step: &Step) -> Result<Self> {
        let integer = |name| PtxType::from_name(name).filter(|ty| ty.bits <= 64).map(Self::Integer);
        let number =
            step.take_with(|name| Floats::from_name(name).map(Self::Float).or_else(|| integer(name)));
        match number.ok_or(Unknown)? {
            Self::Float(Floats { format: E4M3 | E5M2, .. }) => step.emulated_since((8, 9))?,
            Self::Float(Floats { format: BF16, .. } | Floats { format: F16, count: 2 }) => {
                step.emulated_since((8, 0))?
            }
            Self::Float(Floats { format: F32, count: 2 }) => return Err(Unknown),
            _ => {}
        }
        number.ok_or(Unknown)
    }
}

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    if step.take("pack") {
        return packed::pack(step, operands);
    }
    let (builder, (destination, sources)) = (step.builder, operands.split_first().ok_or(Unknown)?);
    match (Number::take(step)?, Number::take(step)?, sources) {
        (Number::Integer(to), Number::Integer(from), [source]) => {
            let value = step.read(source, from)?;
            let result = if step.take("sat") {
                saturate(builder, value, from, to)
            } else {
                from.resize(builder, value, to.bits)
            };
            step.write(destination, to, result)
        }
        (Number::Integer(to), Number::Float(from @ Floats { count: 1, .. }), [source]) => {
            let number = read(step, from, source, step.take("ftz"))?[0];
            step.write(destination, to, to_integer(step, number, to)?)
        }
        (Number::Float(to @ Floats { count: 1, .. }), Number::Integer(from), [source])
            if to.format != TF32 =>
        {
            // No integer is near a denormal.
            step.take("ftz");
            let bits = from_integer(
                builder,
                step.read(source, from)?,
                from,
                to.format,
                take_direction(step)?.ok_or(Unknown)?,
            );
            to.write(
                step,
                destination,
                &[if step.take("sat") { to.format.saturate(builder, bits) } else { bits }],
            )
        }
        (Number::Float(to), Number::Float(from), _) => {
            between_floats(step, (to, destination), (from, sources))
        }
        _ => Err(Unknown),
    }
}

fn take_direction(step: &Step) -> Result<Option<Direction>> {
    let direction = step.take_with(Direction::from_name);
    if direction.is_some_and(|each| each != Direction::Nearest) {
        step.emulated_since((7, 0))?;
    }
    Ok(direction)
}

/// `.rni` and its like.
fn take_whole_direction(step: &Step) -> Option<Direction> {
    step.take_with(|name| Direction::from_name(name.strip_suffix('i')?))
}

/// In a conversion, `.ftz` concerns only `float`s, and none that becomes a half.
fn read(step: &Step, from: Floats, source: &Operand, flushes: bool) -> Result<Vec<Value>> {
    let (builder, format) = (step.builder, from.format);
    let widen =
        |bits| format.widen(builder, if flushes && format == F32 { F32.flush(builder, bits) } else { bits });
    (format != TF32).then_some(()).ok_or(Unknown)?;
    Ok(from.read(step, source)?.into_iter().map(widen).collect())
}

/// The nearest value that `to` has.
pub fn saturate(builder: &Builder, value: Value, from: PtxType, to: PtxType) -> Value {
    let wide = from.resize(builder, value, 2 * from.bits.max(to.bits));
    let most = wide.ty().constant(u64::MAX >> (64 - to.bits + u32::from(to.is_signed())));
    let least = if to.is_signed() { builder.not(most) } else { wide.ty().zero() };
    let limit = |name, value, bound| builder.intrinsic(name, &[wide.ty()], &[value, bound]);
    builder.resize(limit("llvm.smax", limit("llvm.smin", wide, most), least), to.bits)
}

/// It saturates with or without `.sat`. A NaN gives 0, or only the top bit if either type has 64 bits.
fn to_integer(step: &Step, number: Value, to: PtxType) -> Result<Value> {
    let (builder, int) = (step.builder, Type::int(to.bits));
    step.take("sat");
    let whole = match take_whole_direction(step).ok_or(Unknown)? {
        Direction::Zero => number,
        direction => direction.to_whole(builder, number),
    };
    let name = if to.is_signed() { "llvm.fptosi.sat" } else { "llvm.fptoui.sat" };
    let result = builder.intrinsic(name, &[int, whole.ty()], &[whole]);
    Ok(match to.bits == 64 || number.ty() == Type::float(64) {
        true => builder.select(builder.is_nan(number), int.constant(1 << (to.bits - 1)), result),
        false => result,
    })
}

fn from_integer(builder: &Builder, value: Value, from: PtxType, to: Format, direction: Direction) -> Value {
    let opcode = if from.is_signed() { Opcode::LLVMSIToFP } else { Opcode::LLVMUIToFP };
    let (rounding, double) = (Rounding { direction, ..Rounding::NEAREST }, Type::float(64));
    // An integer that a `float` cannot hold is too large for a half either way.
    if direction == Direction::Nearest && to != BF16 {
        return to.narrow(builder, builder.cast(opcode, value, Type::float(to.bits().max(32))), rounding);
    } else if from.bits < 64 {
        return to.narrow(builder, builder.cast(opcode, value, double), rounding);
    }
    // A double holds each of the two words exactly.
    let [low, high] = [u32::MAX.into(), !0 << 32]
        .map(|mask| builder.cast(opcode, builder.and(value, Value::u64(mask)), double));
    match to {
        F64 => Operation::Sum(high, low).round(builder, F64, rounding),
        _ => to.narrow(builder, directed::odd_sum(builder, high, low, direction), rounding),
    }
}

/// Of two sources, the first gives the higher half of a pair.
fn between_floats(
    step: &Step,
    (to, destination): (Floats, &Operand),
    (from, sources): (Floats, &[Operand]),
) -> Result {
    let (builder, format, flushes) = (step.builder, to.format, step.take("ftz"));
    let numbers = sources
        .iter()
        .rev()
        .map(|source| read(step, from, source, flushes && format != F16))
        .collect::<Result<Vec<_>>>()?
        .concat();
    if format == TF32 && from.format == F32 && step.take("rna") {
        return round_away_to_tf32(step, destination, &numbers);
    }
    let (to_whole, direction) = (take_whole_direction(step), take_direction(step)?);
    let (stays_finite, saturates, rectifies) = (step.take("satfinite"), step.take("sat"), step.take("relu"));
    if stays_finite || rectifies {
        step.emulated_since((8, 0))?;
    }
    if format == TF32 {
        step.emulated_since((9, 0))?;
    }
    let is_sound = numbers.len() == to.count as usize
        && (to_whole.is_none() || to == from)
        && (direction.is_some() || format.bits() >= from.format.bits())
        && (stays_finite || format.bits() > 8)
        && (format.bits() < 32 || !stays_finite && !rectifies);
    is_sound.then_some(()).ok_or(Unknown)?;

    let direction = direction.unwrap_or(Direction::Nearest);
    let rounding = Rounding { direction, flushes: flushes && format == F32, stays_finite };
    let convert = |number: Value| {
        let number = to_whole.map_or(number, |direction| direction.to_whole(builder, number));
        let number = if format == F64 { as_double(builder, number) } else { number };
        let mut bits = format.narrow(builder, number, rounding);
        if from.format == F64 && format.bits() == 16 {
            bits = builder.select(builder.is_nan(number), shorten_nan(builder, number, format), bits);
        }
        let bits = if saturates { format.saturate(builder, bits) } else { bits };
        if rectifies { format.rectify(builder, bits) } else { bits }
    };
    let results: Vec<Value> = numbers.into_iter().map(convert).collect();
    if format != TF32 {
        return to.write(step, destination, &results);
    }
    let word = builder.shl(builder.resize(results[0], 32), Value::u32(F32.fraction - TF32.fraction));
    step.write(destination, PtxType::U32, word)
}

/// A `double` that is NaN keeps its sign and the start of its fraction.
fn shorten_nan(builder: &Builder, double: Value, format: Format) -> Value {
    let bits = builder.reinterpret(double, Type::int(64));
    let from = |bit: u32| builder.resize(builder.lshr(bits, Value::u64(bit.into())), format.bits());
    let sign = builder.and(from(64 - format.bits()), format.sign());
    let quiet = builder.lshr(format.least_normal(), sign.ty().constant(1));
    builder.or(builder.or(sign, quiet), builder.and(from(F64.fraction - format.fraction), format.nan()))
}

/// A tie rounds away from zero. The chip does this with integers, so a NaN only loses its last bits.
fn round_away_to_tf32(step: &Step, destination: &Operand, numbers: &[Value]) -> Result {
    let (builder, &[number]) = (step.builder, numbers) else { return Err(Unknown) };
    matrix::require(builder, step.target, "cvt.rna.tf32.f32", (8, 0));
    let bits = builder.reinterpret(number, Type::int(32));
    let is_finite = |bits| builder.below(builder.and(bits, F32.infinity()), F32.infinity());
    let rounded = builder.select(is_finite(bits), builder.add(bits, Value::u32(0x1000)), bits);
    let mut result = builder.and(rounded, Value::u32(!0x1fff));
    if step.take("satfinite") {
        result = builder.select(is_finite(result), result, builder.sub(result, Value::u32(0x2000)));
    }
    step.write(destination, PtxType::U32, result)
}
