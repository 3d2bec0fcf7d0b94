//! Inlines everything but recursion and the math library, and turns local variables into values, so
//! that each marker's constants and pointers show.

use super::{cast_alignment, is_library, read_markers};
use crate::Error;
use crate::analysis::members;
use crate::analysis::pointers::{accessed_ranges, constant_offset, fits, object_size};
use crate::form::Marker;
use crate::ir::{Builder, Module, Opcode, Value};

/// These tie a function to one chip or one optimisation level, or let a wait loop be deleted.
const DROPPED_ATTRIBUTES: [&str; 7] =
    ["target-cpu", "target-features", "optnone", "noinline", "mustprogress", "frame-pointer", "inlinehint"];

/// Calls through pointers become direct as values show; each round uncovers one more level.
const MAX_ROUNDS: usize = 4;

pub fn run(module: Module) -> Result<(), Error> {
    module.run_passes("function(mem2reg)")?;
    read_markers::make_addresses_generic(module);
    module.functions().into_iter().for_each(prepare);
    let mut calls_left = usize::MAX;
    for _ in 0..MAX_ROUNDS {
        module.run_passes("always-inline,globaldce,function(mem2reg,sccp)")?;
        cast_alignment::apply(module);
        tidy(module)?;
        let inlinable =
            module.defined_functions().into_iter().filter(|function| function.has_attribute("alwaysinline"));
        let calls = inlinable.map(|function| function.call_sites().len()).sum();
        if calls == 0 || calls >= std::mem::replace(&mut calls_left, calls) {
            break;
        }
    }
    Ok(())
}

pub fn tidy(module: Module) -> Result<(), Error> {
    for instruction in module.defined_functions().into_iter().flat_map(Value::instructions) {
        hide_if_out_of_bounds(module, instruction);
    }
    module.run_passes("function(sroa<preserve-cfg>,sccp,unreachableblockelim,instsimplify,dce),globaldce")
}

fn prepare(function: Value) {
    if function.name().starts_with("llvm.") {
        return;
    }
    DROPPED_ATTRIBUTES.iter().for_each(|attribute| function.remove_attribute(attribute));
    // With `__restrict__`, LLVM would reuse a load across a barrier.
    (0..function.parameters().len()).for_each(|index| function.remove_parameter_attribute(index, "noalias"));
    if function.is_declaration() {
        return;
    }
    if is_library(function) {
        function.remove_attribute("alwaysinline");
    } else if !function.is_kernel() {
        function.add_attribute("alwaysinline");
    }
    members::names_for_subscripts(function).iter().for_each(|(subscript, name)| subscript.set_name(name));
    for instruction in function.instructions() {
        if instruction.callee().is_some() {
            instruction.remove_attribute("noinline");
        } else if instruction.is_op(Opcode::LLVMGetElementPtr) && !is_library(function) {
            instruction.allow_out_of_bounds();
        }
    }
}

/// SROA and constant folding delete an access that is plainly outside its variable, and the checker must see it.
fn hide_if_out_of_bounds(module: Module, access: Value) {
    for (operand, bytes) in accessed_ranges(module, access) {
        let pointer = access.operand(operand);
        let (base, offset) = constant_offset(module, pointer);
        let (Some(size), Some(bytes)) = (object_size(module, base), bytes.as_int()) else { continue };
        if !fits(offset, bytes, size) {
            let builder = Builder::before(access);
            let hidden = Marker::Opaque(builder.generic(pointer)).emit(&builder);
            access.set_operand(operand, builder.reinterpret(hidden, pointer.ty()));
        }
    }
}
