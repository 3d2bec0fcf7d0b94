//! Gives the CPU's `float` and half arithmetic the one NaN that an NVIDIA chip's has: all ones but the sign.
//!
//! An x86 processor's own has the sign set, so `0.f / 0.f` would print as `-nan`. Arithmetic does not look at a NaN's
//! bits, so they are put right only where a result leaves it. That keeps the cost out of chains of operations.

use std::collections::HashSet;

use super::{intrinsic_name, replace_operand, shaped_like};
use crate::ir::{Builder, Opcode, Type, Value};
use crate::normalise::is_library;

pub fn run(function: Value) {
    let instructions = function.instructions();
    let results = results_of_arithmetic(&instructions);
    for user in instructions.into_iter().filter(|&each| shows_bits(each)) {
        for result in user.operands().into_iter().filter(|operand| results.contains(operand)) {
            let (builder, ty) = (Builder::before(user), result.ty());
            let width = ty.scalar().float_bits().unwrap_or(32);
            let nan =
                builder.reinterpret(shaped_like(ty, Type::int(width)).constant((1 << (width - 1)) - 1), ty);
            let is_nan = builder.is_nan(result);
            replace_operand(user, result, builder.select(is_nan, nan, result));
        }
    }
}

/// These include a choice among such results, but not one that may pass on a value that was only copied.
fn results_of_arithmetic(instructions: &[Value]) -> HashSet<Value> {
    let is_choice = |value: Value| value.is_op(Opcode::LLVMPHI) || value.is_op(Opcode::LLVMSelect);
    let narrow =
        instructions.iter().copied().filter(|each| matches!(each.ty().scalar().float_bits(), Some(16 | 32)));
    let mut results: HashSet<Value> = narrow.filter(|&each| computes(each) || is_choice(each)).collect();
    let mut pending: Vec<Value> = results.iter().copied().filter(|&each| is_choice(each)).collect();
    while let Some(choice) = pending.pop() {
        let is_copied =
            |option: Value| option.ty() == choice.ty() && !option.is_number() && !results.contains(&option);
        if choice.operands().into_iter().any(is_copied) && results.remove(&choice) {
            pending.extend(choice.users().into_iter().filter(|&user| is_choice(user)));
        }
    }
    results
}

fn computes(instruction: Value) -> bool {
    use Opcode::*;
    matches!(instruction.opcode(), Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv))
        || matches!(intrinsic_name(instruction).as_deref(), Some("fma" | "fmuladd" | "sqrt"))
        || instruction.callee().is_some_and(|callee| callee.is_function() && is_library(callee))
}

fn shows_bits(user: Value) -> bool {
    use Opcode::*;
    match user.opcode() {
        Some(LLVMStore | LLVMBitCast | LLVMFPExt | LLVMInsertValue | LLVMRet) => true,
        Some(LLVMCall) => !computes(user) && intrinsic_name(user).is_none_or(|name| name == "copysign"),
        _ => false,
    }
}
