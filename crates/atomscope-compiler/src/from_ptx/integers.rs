//! Integer arithmetic, logic, comparisons and bit fields.

use super::parse::Operand;
use super::registers::{Kind, PtxType};
use super::translate::{CARRY, Step};
use super::{Result, Unknown};
use crate::ir::{Builder, IntTest, Opcode, Type, Value};

const WORD: PtxType = PtxType::U32;

pub fn logic(name: &str) -> Option<Opcode> {
    match name {
        "and" => Some(Opcode::LLVMAnd),
        "or" => Some(Opcode::LLVMOr),
        "xor" => Some(Opcode::LLVMXor),
        _ => None,
    }
}

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    if let Some(pair) = step.take_any(&["s16x2", "u16x2"]) {
        return on_halves(step, &pair[..1], operands);
    }
    let (builder, ty) = (step.builder, step.take_type()?);
    let (to, sources) = operands.split_first().ok_or(Unknown)?;
    let (read, word) = (|operand| step.read(operand, ty), |operand| step.read(operand, WORD));
    let byte = |operand| Ok(builder.and(word(operand)?, Value::u32(0xff)));
    let intrinsic = |name: &str, arguments: &[Value]| {
        builder.intrinsic(&format!("llvm.{name}"), &[arguments[0].ty()], arguments)
    };
    let result = match (step.name, sources) {
        ("add" | "sub", [a, b]) if ty.is_signed() && step.take("sat") => {
            intrinsic(&format!("s{}.sat", step.name), &[read(a)?, read(b)?])
        }
        ("add" | "addc" | "sub" | "subc", [a, b]) => sum(step, read(a)?, read(b)?)?,
        ("mul", [a, b]) => product(step, ty, read(a)?, read(b)?)?,
        ("mad" | "madc", [a, b, c]) => {
            let product = product(step, ty, read(a)?, read(b)?)?;
            sum(step, product, step.read(c, PtxType::bits(bits_of(product)))?)?
        }
        ("neg", [a]) => builder.sub(read(a)?.ty().zero(), read(a)?),
        ("abs", [a]) => intrinsic("abs", &[read(a)?, Value::bool(false)]),
        ("min" | "max", [a, b]) => intrinsic(
            &format!("{}{}", if ty.is_signed() { "s" } else { "u" }, step.name),
            &[read(a)?, read(b)?],
        ),
        ("not", [a]) => builder.not(read(a)?),
        ("and" | "or" | "xor", [a, b]) => {
            builder.binary(logic(step.name).ok_or(Unknown)?, read(a)?, read(b)?)
        }
        ("lop3", [a, b, c, table]) => look_up(builder, [read(a)?, read(b)?, read(c)?], read(table)?),
        ("shl", [a, b]) => shift(builder, Opcode::LLVMShl, read(a)?, word(b)?),
        ("shr", [a, b]) => shift(builder, right_shift(ty), read(a)?, word(b)?),
        ("shf", [low, high, amount]) => funnel(step, join(builder, word(low)?, word(high)?), word(amount)?)?,
        ("popc", [a]) => intrinsic("ctpop", &[read(a)?]),
        ("clz", [a]) => intrinsic("ctlz", &[read(a)?, Value::bool(false)]),
        ("brev", [a]) => intrinsic("bitreverse", &[read(a)?]),
        ("bfind", [a]) => return step.write(to, WORD, find_highest_bit(step, ty, read(a)?)),
        ("bmsk", [start, length]) => {
            let [start, length] = limit_shift_amounts(step, [word(start)?, word(length)?])?;
            shift(builder, Opcode::LLVMShl, low_bits(builder, start, length), start)
        }
        ("bfe", [a, start, length]) => extract_field(builder, ty, read(a)?, byte(start)?, byte(length)?),
        ("bfi", [field, whole, start, length]) => {
            let (field, whole, start) = (read(field)?, read(whole)?, byte(start)?);
            let place = |value| shift(builder, Opcode::LLVMShl, value, start);
            let mask = place(low_bits(builder, field, byte(length)?));
            builder.or(builder.and(whole, builder.not(mask)), builder.and(place(field), mask))
        }
        ("prmt", [low, high, picks]) => {
            permute(builder, join(builder, word(low)?, word(high)?), word(picks)?)
        }
        ("vadd" | "vshl" | "vshr", [a, b, c]) => video(step, ty, [word(a)?, word(b)?, word(c)?])?,
        ("cvt", [a]) => {
            let from = step.take_type()?;
            let value = step.read(a, from)?;
            if step.take("sat") {
                saturate(builder, value, from, ty)
            } else {
                from.resize(builder, value, ty.bits)
            }
        }
        ("setp", [a, b, rest @ ..]) => {
            let test = step.take_with(|name| test(name, ty)).ok_or(Unknown)?;
            return step.write_comparison(to, builder.compare(test, read(a)?, read(b)?), rest);
        }
        _ => return Err(Unknown),
    };
    step.write(to, ty, result)
}

/// `add`, `min` or `max` on each half of a word. `sign` is `s` or `u`.
fn on_halves(step: &Step, sign: &str, operands: &[Operand]) -> Result {
    let (builder, [to, left, right]) = (step.builder, operands) else { return Err(Unknown) };
    let halves = |operand| Ok(builder.reinterpret(step.read(operand, WORD)?, Type::int(16).vector(2)));
    let (left, right) = (halves(left)?, halves(right)?);
    let result = match step.name {
        "add" => builder.add(left, right),
        "min" | "max" => {
            builder.intrinsic(&format!("llvm.{sign}{}", step.name), &[left.ty()], &[left, right])
        }
        _ => return Err(Unknown),
    };
    step.write(to, WORD, builder.reinterpret(result, Type::int(32)))
}

/// The nearest value that `to` has.
fn saturate(builder: &Builder, value: Value, from: PtxType, to: PtxType) -> Value {
    let wide = from.resize(builder, value, 128);
    let most = wide.ty().constant(u64::MAX >> (64 - to.bits + u32::from(to.is_signed())));
    let least = if to.is_signed() { builder.not(most) } else { wide.ty().zero() };
    let limit = |name, value, bound| builder.intrinsic(name, &[wide.ty()], &[value, bound]);
    builder.resize(limit("llvm.smax", limit("llvm.smin", wide, most), least), to.bits)
}

fn bits_of(value: Value) -> u32 {
    value.ty().int_bits().unwrap_or_default()
}

fn test(name: &str, ty: PtxType) -> Option<IntTest> {
    use IntTest::*;
    Some(match (name, ty.is_signed()) {
        ("eq", _) => LLVMIntEQ,
        ("ne", _) => LLVMIntNE,
        ("lt", true) => LLVMIntSLT,
        ("le", true) => LLVMIntSLE,
        ("gt", true) => LLVMIntSGT,
        ("ge", true) => LLVMIntSGE,
        ("lt" | "lo", false) => LLVMIntULT,
        ("le" | "ls", false) => LLVMIntULE,
        ("gt" | "hi", false) => LLVMIntUGT,
        ("ge" | "hs", false) => LLVMIntUGE,
        _ => return None,
    })
}

/// A sum or a difference, which may take in the carry and give it out. A carry is known only within
/// the statement that made it.
fn sum(step: &Step, left: Value, right: Value) -> Result<Value> {
    let (builder, bits) = (step.builder, bits_of(left));
    let opcode = if step.name.starts_with("sub") { Opcode::LLVMSub } else { Opcode::LLVMAdd };
    let (takes_carry, gives_carry) = (step.name.ends_with('c'), step.take("cc"));
    if !takes_carry && !gives_carry {
        return Ok(builder.binary(opcode, left, right));
    }
    let widen = |value| builder.resize(value, 2 * bits);
    let mut wide = builder.binary(opcode, widen(left), widen(right));
    if takes_carry {
        wide = builder.binary(opcode, wide, widen(step.content(CARRY)?));
    }
    if gives_carry {
        let carry = builder.resize(builder.lshr(wide, wide.ty().constant(bits.into())), 1);
        step.write(&Operand::Name(CARRY.into()), PtxType::PREDICATE, carry)?;
    }
    Ok(builder.resize(wide, bits))
}

fn product(step: &Step, ty: PtxType, left: Value, right: Value) -> Result<Value> {
    let builder = step.builder;
    let wide = builder.mul(ty.resize(builder, left, 2 * ty.bits), ty.resize(builder, right, 2 * ty.bits));
    Ok(match step.take_any(&["lo", "hi", "wide"]).ok_or(Unknown)? {
        "lo" => builder.resize(wide, ty.bits),
        "hi" => builder.resize(builder.lshr(wide, wide.ty().constant(ty.bits.into())), ty.bits),
        _ => wide,
    })
}

fn right_shift(ty: PtxType) -> Opcode {
    if ty.is_signed() { Opcode::LLVMAShr } else { Opcode::LLVMLShr }
}

/// Shifting by the width or more moves every bit out.
fn shift(builder: &Builder, opcode: Opcode, value: Value, amount: Value) -> Value {
    let last = Value::u32(bits_of(value) - 1);
    let is_too_far = builder.below(last, amount);
    let amount = builder.resize(builder.select(is_too_far, last, amount), bits_of(value));
    let shifted = builder.binary(opcode, value, amount);
    if opcode == Opcode::LLVMAShr { shifted } else { builder.select(is_too_far, value.ty().zero(), shifted) }
}

/// A mask of `length` bits, of the type of `like`.
fn low_bits(builder: &Builder, like: Value, length: Value) -> Value {
    builder.not(shift(builder, Opcode::LLVMShl, like.ty().all_ones(), length))
}

fn extract_field(builder: &Builder, ty: PtxType, whole: Value, start: Value, length: Value) -> Value {
    let (shifted, mask) = (shift(builder, right_shift(ty), whole, start), low_bits(builder, whole, length));
    let field = builder.and(shifted, mask);
    if !ty.is_signed() {
        return field;
    }
    let top = shift(builder, Opcode::LLVMAShr, field, builder.sub(length, Value::u32(1)));
    builder.select(builder.resize(top, 1), builder.or(field, builder.not(mask)), field)
}

fn join(builder: &Builder, low: Value, high: Value) -> Value {
    builder.or(builder.resize(low, 64), builder.shl(builder.resize(high, 64), Value::u64(32)))
}

/// The place of the highest bit that is no copy of the sign, or all ones if there is none.
fn find_highest_bit(step: &Step, ty: PtxType, value: Value) -> Value {
    let (builder, last) = (step.builder, Value::u32(ty.bits - 1));
    let sign = if ty.is_signed() { shift(builder, Opcode::LLVMAShr, value, last) } else { value.ty().zero() };
    let rest = builder.xor(value, sign);
    let zeros = builder.resize(builder.intrinsic("llvm.ctlz", &[rest.ty()], &[rest, Value::bool(false)]), 32);
    let found = if step.take("shiftamt") { zeros } else { builder.sub(last, zeros) };
    builder.select(builder.nonzero(rest), found, Value::u32(u32::MAX))
}

/// Shift amounts for a word, limited as the instruction says.
fn limit_shift_amounts<const N: usize>(step: &Step, amounts: [Value; N]) -> Result<[Value; N]> {
    let (builder, mode) = (step.builder, step.take_any(&["clamp", "wrap"]).ok_or(Unknown)?);
    Ok(amounts.map(|amount| match mode {
        "clamp" => builder.intrinsic("llvm.umin", &[amount.ty()], &[amount, Value::u32(32)]),
        _ => builder.and(amount, Value::u32(31)),
    }))
}

fn funnel(step: &Step, both: Value, amount: Value) -> Result<Value> {
    let (builder, [amount]) = (step.builder, limit_shift_amounts(step, [amount])?);
    let is_left = step.take_any(&["l", "r"]).ok_or(Unknown)? == "l";
    let down = if is_left { builder.sub(Value::u32(32), amount) } else { amount };
    Ok(builder.resize(builder.lshr(both, builder.resize(down, 64)), 32))
}

/// Each four bits of `picks` name a byte, and whether to take only its sign.
fn permute(builder: &Builder, bytes: Value, picks: Value) -> Value {
    (0..4).fold(Value::u32(0), |result, place| {
        let pick = builder.lshr(picks, Value::u32(4 * place));
        let start = builder.mul(builder.and(pick, Value::u32(7)), Value::u32(8));
        let byte = builder.resize(builder.lshr(bytes, builder.resize(start, 64)), 8);
        let sign = builder.binary(Opcode::LLVMAShr, byte, byte.ty().constant(7));
        let byte = builder.select(builder.nonzero(builder.and(pick, Value::u32(8))), sign, byte);
        builder.or(result, builder.shl(builder.resize(byte, 32), Value::u32(8 * place)))
    })
}

/// Each result bit is the bit of `table` that the three inputs' bits number.
fn look_up(builder: &Builder, inputs: [Value; 3], table: Value) -> Value {
    (0..8).fold(table.ty().zero(), |result, row: u32| {
        let entry = builder.resize(builder.lshr(table, table.ty().constant(row.into())), 1);
        let all_if_set = builder.cast(Opcode::LLVMSExt, entry, table.ty());
        let matching = [4, 2, 1].into_iter().zip(inputs).fold(all_if_set, |bits, (place, input)| {
            builder.and(bits, if row & place != 0 { input } else { builder.not(input) })
        });
        builder.or(result, matching)
    })
}

/// The video instructions on whole unsigned words, with an add after.
fn video(step: &Step, result: PtxType, [a, b, c]: [Value; 3]) -> Result<Value> {
    let types = [result, step.take_type()?, step.take_type()?];
    if types.iter().any(|ty| (ty.kind, ty.bits) != (Kind::Unsigned, 32)) || !step.take("add") {
        return Err(Unknown);
    }
    let first = match step.name {
        "vadd" => step.builder.add(a, b),
        "vshl" => shift(step.builder, Opcode::LLVMShl, a, limit_shift_amounts(step, [b])?[0]),
        _ => shift(step.builder, Opcode::LLVMLShr, a, limit_shift_amounts(step, [b])?[0]),
    };
    Ok(step.builder.add(first, c))
}
