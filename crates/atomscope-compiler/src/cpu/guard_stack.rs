//! Ends a work-item whose recursion passes the limit, before it can leave its stack.
//!
//! A kernel sets [`Item::stack_floor`] before a call that may recurse, and the functions that it calls
//! compare the stack pointer with that before such a call of their own. One that is too deep tells the
//! runtime and marks the item. Every caller then returns at once, so no unwinder is needed.

use std::collections::HashSet;
use std::mem::offset_of;

use atomscope_image::SiteKind;
use atomscope_image::abi::{Group, Hooks, Item, OVERFLOWED};

use super::context::{self, EXIT};
use crate::analysis::calls::{CallGraph, is_indirect_call};
use crate::ir::{Builder, Module, Opcode, Type, Value};
use crate::sites::Sites;

const FLOOR: usize = offset_of!(Item, stack_floor);

/// `kernels` have no callers.
pub fn run(module: Module, kernels: &HashSet<Value>, sites: &mut Sites) {
    let (graph, mut functions) = (CallGraph::new(module), module.defined_functions());
    let recursive: HashSet<Value> =
        functions.iter().copied().filter(|&function| graph.is_recursive(function)).collect();
    functions.retain(|&function| graph.reachable(function).iter().any(|each| recursive.contains(each)));
    let may_recurse = |call: &Value| {
        is_indirect_call(*call) || call.callee().is_some_and(|callee| functions.contains(&callee))
    };
    for &function in &functions {
        allow_early_return(function);
        for call in function.instructions().into_iter().filter(may_recurse) {
            allow_early_return(call);
            if kernels.contains(&function) {
                guard_in_kernel(call);
            } else {
                guard_in_callee(call, sites);
            }
        }
    }
}

/// Drops the promises of a function or call that an early return would break.
fn allow_early_return(value: Value) {
    ["memory", "noreturn"].iter().for_each(|name| value.remove_attribute(name));
    for name in ["noundef", "dereferenceable", "dereferenceable_or_null"] {
        value.remove_result_attribute(name);
    }
}

fn guard_in_kernel(call: Value) {
    let builder = Builder::before(call);
    let room = context::group_field(&builder, Type::int(64), offset_of!(Group, call_bytes));
    context::set_item_field(&builder, FLOOR, builder.sub(stack_pointer(&builder), room));
    let builder = Builder::after(call);
    builder.when(has_overflowed(&builder), |builder| _ = builder.call_named(Type::void(), EXIT, &[]));
}

fn guard_in_callee(call: Value, sites: &mut Sites) {
    let (builder, site) = (Builder::before(call), Value::u32(sites.add(call, SiteKind::Call)));
    let is_too_deep = builder.below(stack_pointer(&builder), floor(&builder));
    return_if(&builder, is_too_deep, |builder| {
        let hook = context::hook(offset_of!(Hooks, overflow));
        context::call_site_hook(builder, hook, Type::void(), site, &[]).add_attribute("cold");
        context::set_item_field(builder, FLOOR, Value::u64(OVERFLOWED));
    });
    // Nothing may come between a `musttail` call and its return.
    if !call.next_instruction().is_some_and(|next| next.is_op(Opcode::LLVMRet)) {
        let builder = Builder::after(call);
        return_if(&builder, has_overflowed(&builder), |_| {});
    }
}

/// The caller looks at the item before the result. That is poison, so that LLVM can drop a test that
/// guards only arithmetic, and still make loops of tail calls.
fn return_if(builder: &Builder, condition: Value, first: impl FnOnce(&Builder)) {
    let function = builder.block().function();
    let ((head, rest), exit) = (builder.split(), function.append_block());
    head.branch(condition, exit, rest);
    let (builder, result) = (Builder::at_end(exit), function.content_type().result());
    first(&builder);
    if result == Type::void() {
        builder.return_void();
    } else {
        builder.return_value(result.poison());
    }
}

fn stack_pointer(builder: &Builder) -> Value {
    builder.address(builder.intrinsic("llvm.stacksave", &[Type::pointer()], &[]))
}

fn floor(builder: &Builder) -> Value {
    context::item_field(builder, Type::int(64), FLOOR)
}

fn has_overflowed(builder: &Builder) -> Value {
    builder.equal(floor(builder), Value::u64(OVERFLOWED))
}
