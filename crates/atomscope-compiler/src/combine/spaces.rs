//! Whether a pointer that was loaded from memory leads to global memory.
//!
//! Only the kernel itself can make an address of its shared or private memory. So if it keeps none of those in memory or
//! in an integer, every pointer that it gets from there is global.

use std::cell::OnceCell;

use atomscope_atomics::Space;

use crate::analysis::pointers::{accesses, origins, space_of};
use crate::analysis::recomputable::Recomputable;
use crate::form::involves_cluster;
use crate::ir::{Opcode, Value};
use crate::shared_layout::names_shared_variable;

pub struct Spaces<'a> {
    functions: &'a [Value],
    lets_address_out: OnceCell<bool>,
}

impl<'a> Spaces<'a> {
    /// For a kernel and the functions that it can call.
    pub fn of(functions: &'a [Value]) -> Self {
        Self { functions, lets_address_out: OnceCell::new() }
    }

    pub fn is_global(&self, pointer: Value) -> bool {
        origins(pointer).into_iter().all(|origin| match space_of(origin) {
            // A pointer in a structure that is passed by value comes from the host.
            Space::Generic if origin.is_op(Opcode::LLVMLoad) && Recomputable::of(origin).is_some() => true,
            Space::Generic => !self.lets_address_out.get_or_init(|| {
                self.functions.iter().flat_map(|function| function.instructions()).any(lets_address_out)
            }),
            space => space == Space::Global,
        })
    }
}

fn lets_address_out(instruction: Value) -> bool {
    use Opcode::*;
    let is_local = |operand: Value| {
        if operand.ty().is_pointer() {
            return origins(operand)
                .into_iter()
                .any(|each| matches!(space_of(each), Space::Shared | Space::Private));
        }
        names_shared_variable(operand)
    };
    let operands = instruction.operands().into_iter();
    match instruction.opcode() {
        Some(LLVMStore) => is_local(instruction.operand(0)),
        _ if involves_cluster(instruction) => true,
        Some(LLVMCall) if accesses(instruction).is_none() && !instruction.calls("vprintf") => {
            instruction.arguments().into_iter().any(is_local)
        }
        Some(
            LLVMLoad | LLVMCall | LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMPHI | LLVMSelect | LLVMICmp,
        ) => operands.filter(|each| !each.ty().is_pointer()).any(is_local),
        Some(LLVMBr | LLVMSwitch) => false,
        _ => operands.into_iter().any(is_local),
    }
}
