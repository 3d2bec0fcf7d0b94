//! Integer instructions that take a word as several numbers: pairs of halves, dot products and picks of bytes.

use super::parse::Operand;
use super::registers::{Kind, PtxType};
use super::translate::Step;
use super::{Result, Unknown, conversions};
use crate::ir::{Builder, Opcode, Type, Value};

const WORD: PtxType = PtxType::U32;
const SIGNED_WORD: PtxType = PtxType { kind: Kind::Signed, bits: 32 };

/// An integer's equal parts, the lowest first.
pub fn split(builder: &Builder, whole: Value, count: u32) -> Vec<Value> {
    if count == 1 {
        return vec![whole];
    }
    let part = Type::int(whole.ty().int_bits().unwrap_or_default() / count);
    let vector = builder.reinterpret(whole, part.vector(count));
    (0..count).map(|index| builder.extract_element(vector, index)).collect()
}

/// The reverse of [`split`].
pub fn join(builder: &Builder, parts: &[Value]) -> Value {
    if let &[whole] = parts {
        return whole;
    }
    let (part, count) = (parts[0].ty(), parts.len() as u32);
    let insert = |vector, (index, &each): (u32, &Value)| builder.insert_element(vector, index, each);
    let vector = (0..).zip(parts).fold(part.vector(count).zero(), insert);
    builder.reinterpret(vector, Type::int(part.int_bits().unwrap_or_default() * count))
}

/// `add`, `min` or `max` on each half of a word. `sign` is `s` or `u`.
pub fn on_halves(step: &Step, sign: &str, operands: &[Operand]) -> Result {
    let (builder, [to, left, right]) = (step.builder, operands) else { return Err(Unknown) };
    let halves = |operand| Ok(builder.reinterpret(step.read(operand, WORD)?, Type::int(16).vector(2)));
    let (left, right) = (halves(left)?, halves(right)?);
    let result = match step.name {
        "add" => builder.add(left, right),
        "min" | "max" => super::integers::extreme(step, sign == "s", left, right),
        _ => return Err(Unknown),
    };
    step.write(to, WORD, builder.reinterpret(result, Type::int(32)))
}

/// `dp4a` multiplies bytes by bytes, and `dp2a` halves by two of the bytes. `left` is the type of `a`.
pub fn dot_product(step: &Step, left: PtxType, [a, b, c]: [Value; 3]) -> Result<Value> {
    let (builder, right) = (step.builder, step.take_type()?);
    step.emulated_since((7, 0))?;
    let (count, skipped) = match step.name {
        "dp4a" => (4, 0),
        _ => (2, if step.take_any(&["lo", "hi"]).ok_or(Unknown)? == "hi" { 2 } else { 0 }),
    };
    let factors = split(builder, a, count).into_iter().zip(split(builder, b, 4).into_iter().skip(skipped));
    let product = |(a, b)| builder.mul(left.resize(builder, a, 32), right.resize(builder, b, 32));
    Ok(factors.map(product).fold(c, |sum, product| builder.add(sum, product)))
}

/// `cvt.pack`, which saturates two words to narrow fields, and fills the rest of the result from a third.
pub fn pack(step: &Step, operands: &[Operand]) -> Result {
    let builder = step.builder;
    step.emulated_since((7, 2))?;
    let name = step.take_any(&["u16", "s16", "u8", "s8", "u4", "s4", "u2", "s2"]).ok_or(Unknown)?;
    let kind = if name.starts_with('s') { Kind::Signed } else { Kind::Unsigned };
    let field = PtxType { kind, bits: name[1..].parse().or(Err(Unknown))? };
    let (to, fields, rest) = match operands {
        _ if !(step.take("sat") && step.take("s32")) => return Err(Unknown),
        [to, a, b] if field.bits == 16 => (to, [a, b], Value::u32(0)),
        [to, a, b, c] if field.bits < 16 && step.take("b32") => (to, [a, b], step.read(c, WORD)?),
        _ => return Err(Unknown),
    };
    let append = |packed, operand| {
        let saturated = conversions::saturate(builder, step.read(operand, WORD)?, SIGNED_WORD, field);
        Ok(builder.or(builder.shl(packed, Value::u32(field.bits)), builder.resize(saturated, 32)))
    };
    step.write(to, WORD, fields.into_iter().try_fold(rest, append)?)
}

/// `prmt`'s modes, each with the picks that the last two bits of its selector stand for, the first lowest.
const MODES: [(&str, u64); 6] = [
    ("f4e", 0x6543_5432_4321_3210),
    ("b4e", 0x0123_7012_6701_5670),
    ("rc8", 0x3333_2222_1111_0000),
    ("ecl", 0x3333_3222_3211_3210),
    ("ecr", 0x3210_2210_1110_0000),
    ("rc16", 0x3232_1010_3232_1010),
];

/// Each four bits of the picks name one of eight bytes, and whether to take only its sign.
pub fn permute(step: &Step, [low, high, mut picks]: [Value; 3]) -> Value {
    let builder = step.builder;
    if let Some((_, table)) = step.take_with(|name| MODES.into_iter().find(|mode| mode.0 == name)) {
        let start = builder.mul(builder.and(picks, Value::u32(3)), Value::u32(16));
        picks = builder.resize(builder.lshr(Value::u64(table), builder.resize(start, 64)), 32);
    }
    let (both, known) = (join(builder, &[low, high]), picks.as_int());
    let byte = |place: u32| {
        let pick = builder.lshr(picks, Value::u32(4 * place));
        let start = builder.mul(builder.and(pick, Value::u32(7)), Value::u32(8));
        let byte = builder.resize(builder.lshr(both, builder.resize(start, 64)), 8);
        if known.is_some_and(|picks| picks >> (4 * place) & 8 == 0) {
            return byte;
        }
        let sign = builder.binary(Opcode::LLVMAShr, byte, byte.ty().constant(7));
        builder.select(builder.nonzero(builder.and(pick, Value::u32(8))), sign, byte)
    };
    join(builder, &[0, 1, 2, 3].map(byte))
}
