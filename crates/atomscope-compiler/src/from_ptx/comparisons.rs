//! `setp` and `set` on every type, `slct` and `testp`.

use super::formats::{F32, F64, Floats};
use super::parse::Operand;
use super::registers::PtxType;
use super::translate::Step;
use super::{Result, Unknown, integers, packed};
use crate::ir::{FloatTest, IntTest, Type, Value};

const PREDICATE: PtxType = PtxType::PREDICATE;

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    let builder = step.builder;
    match (step.name, operands) {
        ("setp", [to, a, b, rest @ ..]) => {
            // The second predicate is the test of a pair's higher half, or else the opposite test.
            let mut tests = compare(step, a, b)?;
            if let (&[holds], Operand::Pair(..)) = (&*tests, to) {
                tests.push(builder.not(holds));
            }
            let tests = combine(step, tests, rest)?;
            step.write_with_predicate(to, PREDICATE, tests[0], tests[tests.len() - 1])
        }
        ("set", [to, a, b, rest @ ..]) => {
            let name = step.take_with(|name| is_type(name).then_some(name)).ok_or(Unknown)?;
            let tests = combine(step, compare(step, a, b)?, rest)?;
            let count = tests.len() as u32;
            let truth = match (Floats::from_name(name), PtxType::from_name(name)) {
                (Some(ty), _) if ty.count == count => ty.format.one(),
                (None, Some(ty @ PtxType { bits: 16 | 32, .. })) => Type::int(ty.bits / count).all_ones(),
                _ => return Err(Unknown),
            };
            let results: Vec<Value> =
                tests.iter().map(|&holds| builder.select(holds, truth, truth.ty().zero())).collect();
            step.write(to, PtxType::U32, packed::join(builder, &results))
        }
        ("slct", [to, a, b, c]) => {
            let ty = step.take_type()?;
            let takes_first = if step.take("s32") {
                builder.compare(IntTest::LLVMIntSGE, step.read(c, PtxType::U32)?, Value::u32(0))
            } else {
                let number = read_floats(step, [c])?[0][0];
                builder.compare_floats(FloatTest::LLVMRealOGE, number, number.ty().zero())
            };
            step.write(to, ty, builder.select(takes_first, step.read(a, ty)?, step.read(b, ty)?))
        }
        ("testp", [to, a]) => step.write(to, PREDICATE, classify(step, a)?),
        _ => Err(Unknown),
    }
}

fn is_type(name: &str) -> bool {
    Floats::from_name(name).is_some() || PtxType::from_name(name).is_some()
}

/// One test, or one for each half of a pair.
fn compare(step: &Step, a: &Operand, b: &Operand) -> Result<Vec<Value>> {
    let builder = step.builder;
    if let Some(ty) = step.take_with(|name| PtxType::from_name(name).filter(|ty| !ty.is_float())) {
        let test = step.take_with(|name| integer_test(name, ty)).ok_or(Unknown)?;
        return Ok(vec![builder.compare(test, step.read(a, ty)?, step.read(b, ty)?)]);
    }
    let ([left, right], test) = (read_floats(step, [a, b])?, step.take_with(float_test).ok_or(Unknown)?);
    Ok(left.into_iter().zip(right).map(|(left, right)| builder.compare_floats(test, left, right)).collect())
}

/// Takes the instruction's float type and its `.ftz`.
fn read_floats<const N: usize>(step: &Step, operands: [&Operand; N]) -> Result<[Vec<Value>; N]> {
    let (builder, ty) = (step.builder, Floats::take(step)?);
    let (format, flushes) = (ty.format, ty.format != F64 && step.take("ftz"));
    let widen = |bits| format.widen(builder, if flushes { format.flush(builder, bits) } else { bits });
    let mut all = [const { Vec::new() }; N];
    for (numbers, operand) in all.iter_mut().zip(operands) {
        numbers.extend(ty.read(step, operand)?.into_iter().map(widen));
    }
    Ok(all)
}

/// With `.and`, `.or` or `.xor`, each test is combined with a predicate.
fn combine(step: &Step, tests: Vec<Value>, rest: &[Operand]) -> Result<Vec<Value>> {
    match (step.take_with(integers::logic), rest) {
        (None, []) => Ok(tests),
        (Some(opcode), [other]) => {
            let other = step.read(other, PREDICATE)?;
            Ok(tests.into_iter().map(|holds| step.builder.binary(opcode, holds, other)).collect())
        }
        _ => Err(Unknown),
    }
}

/// `testp`, for which zero is a normal number.
fn classify(step: &Step, operand: &Operand) -> Result<Value> {
    let (builder, ty) = (step.builder, Floats::take(step)?);
    let (format @ (F32 | F64), &[bits]) = (ty.format, &*ty.read(step, operand)?) else { return Err(Unknown) };
    let size = builder.and(bits, format.nan());
    let (is_finite, is_nan) =
        (builder.below(size, format.infinity()), builder.below(format.infinity(), size));
    let is_subnormal = builder.and(builder.nonzero(size), builder.below(size, format.least_normal()));
    Ok(match step.take_with(Some).ok_or(Unknown)? {
        "finite" => is_finite,
        "infinite" => builder.equal(size, format.infinity()),
        "number" => builder.not(is_nan),
        "notanumber" => is_nan,
        "normal" => builder.xor(is_finite, is_subnormal),
        "subnormal" => is_subnormal,
        _ => return Err(Unknown),
    })
}

fn integer_test(name: &str, ty: PtxType) -> Option<IntTest> {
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

fn float_test(name: &str) -> Option<FloatTest> {
    use FloatTest::*;
    Some(match name {
        "eq" => LLVMRealOEQ,
        "ne" => LLVMRealONE,
        "lt" => LLVMRealOLT,
        "le" => LLVMRealOLE,
        "gt" => LLVMRealOGT,
        "ge" => LLVMRealOGE,
        "equ" => LLVMRealUEQ,
        "neu" => LLVMRealUNE,
        "ltu" => LLVMRealULT,
        "leu" => LLVMRealULE,
        "gtu" => LLVMRealUGT,
        "geu" => LLVMRealUGE,
        "num" => LLVMRealORD,
        "nan" => LLVMRealUNO,
        _ => return None,
    })
}
