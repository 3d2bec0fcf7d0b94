//! Which compare-exchanges add floats.
//!
//! The answer only serves a note in `check`'s summary, and changes no code. So it need not prove what the whole loop
//! does, and can take loops that `combine` must leave alone, such as those for a half inside a word.

use std::collections::HashSet;

use crate::form::AtomicCall;
use crate::ir::{Opcode, Value};

/// Whether the value that it stores is a float sum, and a term of that is the value that it expects.
pub fn adds_floats(exchange: &AtomicCall) -> bool {
    let expected = sources(vec![exchange.expected]);
    let is_expected = |source: &Value| !source.is_constant() && expected.contains(source);
    let terms = sources(vec![exchange.operand]).into_iter().flat_map(terms_of).collect();
    sources(terms).iter().any(is_expected)
}

/// None unless it is a float sum or difference.
fn terms_of(value: Value) -> Vec<Value> {
    match value.opcode() {
        Some(Opcode::LLVMFAdd | Opcode::LLVMFSub) => value.operands(),
        _ if value.calls("llvm.fmuladd") || value.calls("llvm.fma.") => vec![value.operand(2)],
        _ => Vec::new(),
    }
}

/// The values, and all whose bits reach them by being moved, chosen or rounded.
fn sources(mut pending: Vec<Value>) -> HashSet<Value> {
    use Opcode::*;
    let mut found = HashSet::new();
    while let Some(value) = pending.pop() {
        if !found.insert(value) {
            continue;
        }
        match value.opcode() {
            Some(LLVMBitCast | LLVMZExt | LLVMSExt | LLVMTrunc | LLVMFPExt | LLVMFPTrunc | LLVMFreeze)
            | Some(LLVMShl | LLVMLShr | LLVMAShr | LLVMExtractElement | LLVMExtractValue) => {
                pending.push(value.operand(0));
            }
            Some(LLVMPHI | LLVMAnd | LLVMOr | LLVMInsertElement | LLVMInsertValue) => {
                pending.extend(value.operands());
            }
            Some(LLVMSelect) => pending.extend(&value.operands()[1..]),
            _ => {}
        }
    }
    found
}
