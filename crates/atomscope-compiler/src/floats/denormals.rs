//! Flushing denormal `float` operands and results to zero, in functions that were compiled to.
//!
//! A GPU does that by itself for a function with the attribute. The CPU's own mode would flush doubles too, so there
//! each operation gets code for it.

use std::collections::HashSet;

use atomscope_atomics::Target;

use super::{adjust_result, intrinsic_name, shaped_like};
use crate::ir::{Builder, FloatTest, Module, Opcode, Type, Value};
use crate::names::split_mangled;
use crate::normalise::translate_math;

pub const ATTRIBUTE: &str = "denormal-fp-math-f32";

/// The intrinsics that compute, as opposed to those that move or test bits.
const INTRINSICS: &str = "fma fmuladd sqrt minnum maxnum minimum maximum minimumnum maximumnum floor ceil trunc rint \
    nearbyint round roundeven";
/// How the names of OpenCL's functions start that only move a `float`.
const MOVERS: &str = "atom vload vstore sub_group_ work_group_ select bitselect shuffle copysign";

pub fn are_flushed_in(function: Value) -> bool {
    function.attribute_text(ATTRIBUTE).is_some_and(|mode| mode.starts_with("preserve-sign"))
}

/// Does what cannot wait for a back end: the math library has no form that flushes, and inlining gives all the
/// code of a kernel one attribute.
pub fn prepare(module: Module, target: Target) {
    let (flushing, others): (Vec<Value>, Vec<Value>) =
        module.defined_functions().into_iter().partition(|&function| are_flushed_in(function));
    if flushing.is_empty() {
        return;
    }
    translate_math(module);
    let instructions: Vec<Value> = flushing.iter().flat_map(|function| function.instructions()).collect();
    // Inline PTX says for itself whether it flushes. Its bfloat16s are computed as floats.
    let has_floats = |text: String| text.contains(".f32") || text.contains(".bf16");
    let is_float_assembly = |callee: Value| callee.is_inline_assembly() && has_floats(callee.assembly_text());
    let is_mixed =
        !others.is_empty() || instructions.iter().filter_map(|each| each.callee()).any(is_float_assembly);
    for call in instructions {
        let Some(callee) = call.callee().filter(|callee| callee.is_function() && callee.is_declaration())
        else {
            continue;
        };
        match split_mangled(&callee.name()) {
            Some(("nextafter", _)) => {
                flush_operands(call, &HashSet::new());
                adjust_result(call, |builder, next| skip_denormals(builder, call.operand(0), next));
            }
            Some((name, _)) if !MOVERS.split(' ').any(|start| name.starts_with(start)) => {
                flush_operands(call, &HashSet::new());
                adjust_result(call, flushed);
            }
            _ => {}
        }
    }
    if is_mixed {
        flushing.into_iter().for_each(|function| flush_in_code(function, target));
    }
}

/// Replaces a function's attribute, which the CPU's code generator would take for a promise about the processor's mode.
pub fn flush_in_code(function: Value, target: Target) {
    if !are_flushed_in(function) {
        return;
    }
    function.remove_attribute(ATTRIBUTE);
    let mut results = HashSet::new();
    for instruction in function.instructions().into_iter().filter(|&each| computes(each, target)) {
        flush_operands(instruction, &results);
        if instruction.is_op(Opcode::LLVMFPTrunc) && instruction.ty() == Type::float(32) {
            flush_before_narrowing(instruction);
        }
        results.insert(adjust_result(instruction, flushed));
    }
}

/// For a GPU, where the attribute does the flushing but for two things. It would flush halves too. And LLVM makes
/// integer operations of those that only test or change the bits of what was an integer.
pub fn prepare_for_gpu(function: Value, target: Target) {
    if !are_flushed_in(function) {
        return;
    }
    let instructions = function.instructions();
    if instructions.iter().any(|each| each.ty().scalar() == Type::float(16)) {
        return flush_in_code(function, target);
    }
    for instruction in instructions.into_iter().filter(|&each| computes(each, target)) {
        let is_about_bits = matches!(instruction.opcode(), Some(Opcode::LLVMFCmp | Opcode::LLVMFNeg))
            || instruction.calls("llvm.fabs");
        if is_about_bits && instruction.operand(0).is_op(Opcode::LLVMBitCast) {
            flush_operands(instruction, &HashSet::new());
        }
    }
}

fn computes(instruction: Value, target: Target) -> bool {
    use Opcode::*;
    let changes_sign = target.spec().changes_signs_by_arithmetic;
    match (instruction.opcode(), intrinsic_name(instruction)) {
        (Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFCmp | LLVMFPExt | LLVMFPTrunc), _) => true,
        (Some(LLVMFNeg), _) => changes_sign,
        (_, Some(name)) => {
            INTRINSICS.split_whitespace().any(|each| each == name) || name == "fabs" && changes_sign
        }
        _ => false,
    }
}

fn flush_operands(instruction: Value, already_flushed: &HashSet<Value>) {
    let builder = Builder::before(instruction);
    for (index, operand) in (0..).zip(instruction.operands()) {
        if !already_flushed.contains(&operand) {
            instruction.set_operand(index, flushed(&builder, operand));
        }
    }
}

/// A double counts as too small if it is once rounded to all 24 bits, which the denormals do not have.
fn flush_before_narrowing(conversion: Value) {
    let (builder, wide) = (Builder::before(conversion), conversion.operand(0));
    let (double, least) = (wide.ty(), f64::from(f32::MIN_POSITIVE) * (1.0 - 2f64.powi(-25)));
    let size = builder.intrinsic("llvm.fabs", &[double], &[wide]);
    let is_too_small = builder.compare_floats(FloatTest::LLVMRealOLT, size, double.real(least));
    let zero = builder.intrinsic("llvm.copysign", &[double], &[double.zero(), wide]);
    conversion.set_operand(0, builder.select(is_too_small, zero, wide));
}

const SIGN: u64 = 1 << 31;
const EXPONENT: u64 = 0xff << 23;

/// A denormal becomes the zero of its sign. Any type but `float` and its vectors stays as it is.
fn flushed(builder: &Builder, value: Value) -> Value {
    if value.ty().scalar() != Type::float(32) {
        return value;
    }
    let integer = shaped_like(value.ty(), Type::int(32));
    let bits = builder.reinterpret(value, integer);
    let is_normal = builder.nonzero(builder.and(bits, integer.constant(EXPONENT)));
    builder
        .reinterpret(builder.select(is_normal, bits, builder.and(bits, integer.constant(SIGN))), value.ty())
}

/// The result of `nextafter` where there are no denormals: a step from zero reaches the least normal number.
fn skip_denormals(builder: &Builder, from: Value, next: Value) -> Value {
    if next.ty().scalar() != Type::float(32) {
        return next;
    }
    let integer = shaped_like(next.ty(), Type::int(32));
    let bits = builder.reinterpret(next, integer);
    let size = |value| builder.and(builder.reinterpret(value, integer), integer.constant(SIGN - 1));
    let leaves_zero = builder
        .and(builder.equal(size(from), integer.zero()), builder.equal(size(next), integer.constant(1)));
    let least_normal = builder.add(bits, integer.constant((1 << 23) - 1));
    builder.select(leaves_zero, builder.reinterpret(least_normal, next.ty()), flushed(builder, next))
}
