//! Keeps the user's functions that hold an atomic or a fence, although no kernel calls them.

use std::collections::HashSet;

use crate::analysis::calls::CallGraph;
use crate::ir::{Module, Opcode, Ordering, Value, address_space};
use crate::sites::is_users;

pub fn keep(module: Module) {
    keep_those_with(module, synchronises);
}

/// Clang emits the host's functions too, whose atomics are its own instructions and never our markers.
pub fn keep_in_ascend(module: Module) {
    const MARKERS: [&str; 3] = ["__atomscope_atomic", "__atomscope_fence", "__atomscope_core_set_mode"];
    keep_those_with(module, |instruction| MARKERS.iter().any(|marker| instruction.calls(marker)));
}

/// A variable that the host can name is a root for every later pass, and this one points to the functions.
fn keep_those_with(module: Module, is_wanted: fn(Value) -> bool) {
    let (graph, functions) = (CallGraph::new(module), module.defined_functions());
    let has_one = |function: &Value| function.instructions().into_iter().any(is_wanted);
    let synchronising: HashSet<Value> = functions.iter().copied().filter(has_one).collect();
    let kernels = functions.iter().filter(|function| function.is_kernel());
    let mut reached: HashSet<Value> = kernels.flat_map(|&kernel| graph.reachable(kernel)).collect();

    let mut candidates: Vec<Value> =
        functions.into_iter().filter(|function| function.frames().first().is_some_and(is_users)).collect();
    // A callee is best explained through its caller, which may fix its order, scope and space.
    candidates.sort_by_key(|function| function.is_used());
    let (direct, mut kept) = (CallGraph::direct(module), Vec::new());
    for function in candidates {
        if reached.contains(&function) {
            continue;
        }
        let reachable = direct.reachable(function);
        let is_host_code = reachable.iter().any(|each| each.is_kernel());
        if !is_host_code && reachable.iter().any(|each| synchronising.contains(each)) {
            kept.push(function);
            reached.extend(reachable);
        }
    }
    module
        .add_private_variable("atomscope.uncalled", Value::structure(&kept), address_space::GLOBAL)
        .set_externally_initialized();
}

fn synchronises(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg | Opcode::LLVMFence) => true,
        Some(Opcode::LLVMLoad | Opcode::LLVMStore) => {
            instruction.ordering() != Ordering::LLVMAtomicOrderingNotAtomic
        }
        _ => instruction.callee().is_some_and(|callee| {
            let is_builtin = || callee.is_function() && callee.is_declaration();
            callee.is_inline_assembly() || is_builtin() && super::survey::may_name_atomic(&callee.name())
        }),
    }
}
