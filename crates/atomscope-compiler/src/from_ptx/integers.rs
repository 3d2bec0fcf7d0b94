//! Integer arithmetic, logic and bit fields.

use super::parse::Operand;
use super::registers::{Kind, PtxType};
use super::translate::{CARRY, Step};
use super::{Result, Unknown, packed};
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
        return packed::on_halves(step, &pair[..1], operands);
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
        ("mul" | "mul24", [a, b]) => product(step, ty, read(a)?, read(b)?)?,
        ("mad" | "mad24", [a, b, c]) if ty.is_signed() && step.take("sat") => {
            let product = product(step, ty, read(a)?, read(b)?)?;
            intrinsic("sadd.sat", &[product, step.read(c, PtxType::bits(bits_of(product)))?])
        }
        ("mad" | "madc" | "mad24", [a, b, c]) => {
            let product = product(step, ty, read(a)?, read(b)?)?;
            sum(step, product, step.read(c, PtxType::bits(bits_of(product)))?)?
        }
        ("div" | "rem", [a, b]) => divide(step, ty, read(a)?, read(b)?),
        ("sad", [a, b, c]) => {
            let (sign, both) = (if ty.is_signed() { "s" } else { "u" }, [read(a)?, read(b)?]);
            let [most, least] = ["max", "min"].map(|name| intrinsic(&format!("{sign}{name}"), &both));
            builder.add(builder.sub(most, least), read(c)?)
        }
        ("neg", [a]) => builder.sub(read(a)?.ty().zero(), read(a)?),
        ("abs", [a]) => intrinsic("abs", &[read(a)?, Value::bool(false)]),
        ("min" | "max", [a, b]) => extreme(step, ty.is_signed(), read(a)?, read(b)?),
        ("cnot", [a]) => builder.resize(builder.equal(read(a)?, Type::int(ty.bits).zero()), ty.bits),
        ("not", [a]) => builder.not(read(a)?),
        ("and" | "or" | "xor", [a, b]) => {
            builder.binary(logic(step.name).ok_or(Unknown)?, read(a)?, read(b)?)
        }
        ("lop3", [a, b, c, table]) => look_up(builder, [read(a)?, read(b)?, read(c)?], read(table)?),
        ("shl", [a, b]) => shift(builder, Opcode::LLVMShl, read(a)?, word(b)?),
        ("shr", [a, b]) => shift(builder, right_shift(ty), read(a)?, word(b)?),
        ("shf", [low, high, amount]) => {
            funnel(step, packed::join(builder, &[word(low)?, word(high)?]), word(amount)?)?
        }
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
        ("szext", [a, length]) => {
            let [length] = limit_shift_amounts(step, [word(length)?])?;
            extract_field(builder, ty, word(a)?, Value::u32(0), length)
        }
        ("fns", [mask, start, count]) => find_set_bit(step, word(mask)?, word(start)?, word(count)?)?,
        ("prmt", [low, high, picks]) => packed::permute(step, [word(low)?, word(high)?, word(picks)?]),
        ("dp4a" | "dp2a", [a, b, c]) => packed::dot_product(step, ty, [word(a)?, word(b)?, word(c)?])?,
        ("vadd" | "vshl" | "vshr", [a, b, c]) => video(step, ty, [word(a)?, word(b)?, word(c)?])?,
        _ => return Err(Unknown),
    };
    step.write(to, ty, result)
}

fn bits_of(value: Value) -> u32 {
    value.ty().int_bits().unwrap_or_default()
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

/// The 24-bit forms have a 48-bit product, and give its lowest or highest word.
fn product(step: &Step, ty: PtxType, left: Value, right: Value) -> Result<Value> {
    let (builder, bits) = (step.builder, if step.name.ends_with("24") { 24 } else { ty.bits });
    let part = step.take_any(&["lo", "hi", "wide"]).ok_or(Unknown)?;
    let width = if part == "lo" { ty.bits } else { 2 * ty.bits };
    let [left, right] = [left, right].map(|factor| ty.resize(builder, builder.resize(factor, bits), width));
    let product = builder.mul(left, right);
    if part != "hi" {
        return Ok(product);
    }
    let below = (2 * bits).checked_sub(ty.bits).ok_or(Unknown)?;
    Ok(builder.resize(builder.lshr(product, product.ty().constant(below.into())), ty.bits))
}

/// `div` or `rem`. Dividing by zero gives all ones, and the one quotient that overflows wraps.
fn divide(step: &Step, ty: PtxType, dividend: Value, divisor: Value) -> Value {
    let (builder, int) = (step.builder, dividend.ty());
    let opcode = match (step.name, ty.is_signed()) {
        ("div", true) => Opcode::LLVMSDiv,
        ("div", false) => Opcode::LLVMUDiv,
        (_, true) => Opcode::LLVMSRem,
        (_, false) => Opcode::LLVMURem,
    };
    if divisor.as_int().is_some_and(|divisor| divisor > 0) {
        return builder.binary(opcode, dividend, divisor);
    }
    let is_by_zero = builder.equal(divisor, int.zero());
    let mut is_undefined = is_by_zero;
    if ty.is_signed() {
        let is_least =
            builder.equal(dividend, builder.shl(int.constant(1), int.constant((ty.bits - 1).into())));
        is_undefined = builder.or(is_by_zero, builder.and(is_least, builder.equal(divisor, int.all_ones())));
    }
    let result = builder.binary(opcode, dividend, builder.select(is_undefined, int.constant(1), divisor));
    builder.select(is_by_zero, int.all_ones(), result)
}

/// `min` or `max`, of integers or of vectors of them.
pub fn extreme(step: &Step, is_signed: bool, left: Value, right: Value) -> Value {
    let call = |name: &str, left: Value, right| step.builder.intrinsic(name, &[left.ty()], &[left, right]);
    let result = call(&format!("llvm.{}{}", if is_signed { "s" } else { "u" }, step.name), left, right);
    if is_signed && step.take("relu") { call("llvm.smax", result, result.ty().zero()) } else { result }
}

fn right_shift(ty: PtxType) -> Opcode {
    if ty.is_signed() { Opcode::LLVMAShr } else { Opcode::LLVMLShr }
}

/// Shifting by the width or more moves every bit out.
fn shift(builder: &Builder, opcode: Opcode, value: Value, amount: Value) -> Value {
    if amount.as_int().is_some_and(|amount| (0..bits_of(value).into()).contains(&amount)) {
        return builder.binary(opcode, value, builder.resize(amount, bits_of(value)));
    }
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

/// The place of the highest bit that is no copy of the sign, or all ones if there is none.
fn find_highest_bit(step: &Step, ty: PtxType, value: Value) -> Value {
    let (builder, last) = (step.builder, Value::u32(ty.bits - 1));
    let sign = if ty.is_signed() { shift(builder, Opcode::LLVMAShr, value, last) } else { value.ty().zero() };
    let rest = builder.xor(value, sign);
    let zeros = builder.resize(builder.intrinsic("llvm.ctlz", &[rest.ty()], &[rest, Value::bool(false)]), 32);
    let found = if step.take("shiftamt") { zeros } else { builder.sub(last, zeros) };
    builder.select(builder.nonzero(rest), found, Value::u32(u32::MAX))
}

/// `fns`: the place of the set bit that is number `count` from `start` on, downwards if `count` is negative, or all
/// ones if there is none. With a count of 0, only `start` itself will do.
fn find_set_bit(step: &Step, mask: Value, start: Value, count: Value) -> Result<Value> {
    step.emulated_since((7, 0))?;
    let (builder, number) = (step.builder, Value::u32);
    let call = |name, arguments: &[Value]| builder.intrinsic(name, &[mask.ty()], arguments);
    let goes_down = builder.compare(IntTest::LLVMIntSLT, count, number(0));
    let mirrored = |place| builder.select(goes_down, builder.sub(number(31), place), place);
    let upwards = builder.select(goes_down, call("llvm.bitreverse", &[mask]), mask);
    let span = builder.select(builder.nonzero(count), number(!0), number(1));
    let candidates = builder.and(upwards, shift(builder, Opcode::LLVMShl, span, mirrored(start)));
    let wanted = call("llvm.umax", &[call("llvm.abs", &[count, Value::bool(false)]), number(1)]);
    let are_too_few = |bits| builder.below(call("llvm.ctpop", &[bits]), wanted);
    // The greatest place that has too few below it.
    let place = [16, 8, 4, 2, 1].into_iter().fold(number(0), |place, stride| {
        let further = builder.add(place, number(stride));
        builder.select(are_too_few(builder.and(candidates, low_bits(builder, mask, further))), further, place)
    });
    Ok(builder.select(are_too_few(candidates), number(!0), mirrored(place)))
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
