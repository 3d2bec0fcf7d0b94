//! Float arithmetic that rounds to nearest, comparisons and conversions. Approximate instructions are
//! the accurate functions, but for the limit on a fast division's divisor.

use super::parse::Operand;
use super::registers::PtxType;
use super::translate::Step;
use super::{Result, Unknown};
use crate::arithmetic::flush_f32;
use crate::floats::approximate;
use crate::ir::{FloatTest, Opcode, Type, Value};

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    let (builder, ty) = (step.builder, step.take_type()?);
    let (to, sources) = operands.split_first().ok_or(Unknown)?;
    if let ("cvt", [source]) = (step.name, sources) {
        return step.write(to, ty, convert(step, ty, source)?);
    }
    if !ty.is_float() || ty.bits < 32 {
        return Err(Unknown);
    }
    let is_approximate = step.take("approx");
    step.take_any(&["rn", "full"]);
    let (float, flushes) = (Type::float(ty.bits), ty.bits == 32 && step.take("ftz"));
    let flush = |bits| if flushes { flush_f32(builder, bits) } else { bits };
    let read = |operand| Ok(builder.reinterpret(flush(step.read(operand, ty)?), float));
    let call =
        |name: &str, arguments: &[Value]| builder.intrinsic(&format!("llvm.{name}"), &[float], arguments);
    let reciprocal = |value| Ok(builder.binary(Opcode::LLVMFDiv, read(&Operand::Real(1.0))?, value));
    let result = match (step.name, sources) {
        ("add", [a, b]) => builder.binary(Opcode::LLVMFAdd, read(a)?, read(b)?),
        ("sub", [a, b]) => builder.binary(Opcode::LLVMFSub, read(a)?, read(b)?),
        ("mul", [a, b]) => builder.binary(Opcode::LLVMFMul, read(a)?, read(b)?),
        ("div", [a, b]) if is_approximate && ty.bits == 32 => {
            approximate::divide(builder, read(a)?, read(b)?, Some(approximate::FAST_DIVISION))
        }
        ("div", [a, b]) => builder.binary(Opcode::LLVMFDiv, read(a)?, read(b)?),
        ("fma" | "mad", [a, b, c]) => call("fma", &[read(a)?, read(b)?, read(c)?]),
        ("neg", [a]) => builder.binary(Opcode::LLVMFSub, read(&Operand::Real(-0.0))?, read(a)?),
        ("abs", [a]) => call("fabs", &[read(a)?]),
        ("min" | "max", [a, b]) => call(&format!("{}num", step.name), &[read(a)?, read(b)?]),
        ("sqrt" | "sin" | "cos" | "tanh", [a]) => call(step.name, &[read(a)?]),
        ("ex2", [a]) => call("exp2", &[read(a)?]),
        ("lg2", [a]) => call("log2", &[read(a)?]),
        ("rcp", [a]) => reciprocal(read(a)?)?,
        ("rsqrt", [a]) => reciprocal(call("sqrt", &[read(a)?]))?,
        ("setp", [a, b, rest @ ..]) => {
            let test = step.take_with(test).ok_or(Unknown)?;
            return step.write_comparison(to, builder.compare_floats(test, read(a)?, read(b)?), rest);
        }
        _ => return Err(Unknown),
    };
    step.write(to, ty, flush(builder.reinterpret(result, Type::int(ty.bits))))
}

fn test(name: &str) -> Option<FloatTest> {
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

/// Returns the result's bits.
fn convert(step: &Step, to: PtxType, source: &Operand) -> Result<Value> {
    let (builder, from) = (step.builder, step.take_type()?);
    let native = |ty: PtxType| if ty.is_float() { Type::float(ty.bits) } else { Type::int(ty.bits) };
    let value = builder.reinterpret(step.read(source, from)?, native(from));
    let cast = |opcode| builder.cast(opcode, value, native(to));
    let to_whole = step.take_with(|name| match name {
        "rni" => Some("llvm.rint"),
        "rzi" => Some("llvm.trunc"),
        "rmi" => Some("llvm.floor"),
        "rpi" => Some("llvm.ceil"),
        _ => None,
    });
    let result = match to_whole
        .filter(|_| from.is_float())
        .map(|name| builder.intrinsic(name, &[value.ty()], &[value]))
    {
        Some(whole) if to == from => whole,
        // The wider conversions do not turn a NaN into zero.
        Some(whole) if !to.is_float() && to.bits <= 32 && from.bits <= 32 => {
            let name = if to.is_signed() { "llvm.fptosi.sat" } else { "llvm.fptoui.sat" };
            builder.intrinsic(name, &[native(to), whole.ty()], &[whole])
        }
        _ if to_whole.is_some() || !to.is_float() => return Err(Unknown),
        _ if from.is_float() && from.bits < to.bits => cast(Opcode::LLVMFPExt),
        _ if to == from || !step.take("rn") => return Err(Unknown),
        _ if from.is_float() => cast(Opcode::LLVMFPTrunc),
        _ => cast(if from.is_signed() { Opcode::LLVMSIToFP } else { Opcode::LLVMUIToFP }),
    };
    Ok(builder.reinterpret(result, Type::int(to.bits)))
}
