//! Hides from the vectoriser that an index such as `i & 7` counts like a narrow integer.
//!
//! LLVM 22 vectorises a loop on condition that its indices do not wrap. It takes the condition for a wide index to imply
//! that for a narrow one, and drops the latter, so `a[i & 7]` would be read as `a[i]`. A `freeze` keeps it from seeing the
//! narrow index at all, and is removed again after the vectoriser.

use crate::analysis::loops::Loops;
use crate::ir::{Builder, Opcode, Value};

pub fn hide(function: Value) {
    let loops = Loops::new(function);
    for narrow in loops.innermost().flat_map(|each| each.instructions()).filter(|&each| is_narrow(each)) {
        let hidden = Builder::after(narrow).freeze(narrow);
        narrow.replace_uses_with(hidden);
        hidden.set_operand(0, narrow);
    }
}

/// Whether LLVM would describe the value as an extension of one with other than 32 bits.
fn is_narrow(value: Value) -> bool {
    use Opcode::*;
    let Some(bits @ 2..) = value.ty().int_bits() else { return false };
    match value.opcode() {
        Some(LLVMAnd) => {
            value.operand(1).as_int().is_some_and(|mask| bits != 64 || mask != i64::from(u32::MAX))
        }
        Some(LLVMURem) => value.operand(1).is_constant(),
        Some(LLVMAShr) => value.operand(1).as_int().is_some_and(|shift| bits != 64 || shift != 32),
        // What is loaded does not count anything.
        Some(LLVMZExt | LLVMSExt) => {
            value.operand(0).ty().int_bits() != Some(32) && !value.operand(0).is_op(LLVMLoad)
        }
        _ => false,
    }
}
