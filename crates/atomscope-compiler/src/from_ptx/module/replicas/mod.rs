//! Takes out the races that only Triton's lowering has, and that cannot misbehave.
//!
//! Where a block of values has fewer elements than the program has threads, several threads hold *replicas* of each
//! element. All of them load it, but only one stores it. So in `tl.store(p, tl.load(p) + 1)` the others' loads race
//! with that store, although they drop what they have read. This pass has them skip such a load. If a replica's value
//! does count for something, its load stays, and so does the race: the threads could then disagree on a GPU too.

mod demand;
mod threads;

use std::collections::HashSet;

use atomscope_atomics::Space;
use atomscope_image::WaveOp;

use self::demand::Demand;
use self::threads::{PerThread, is_shuffle};
use crate::analysis::flow::is_pure;
use crate::analysis::pointers::{origins, space_of};
use crate::form::Query;
use crate::ir::{Builder, Module, Opcode, Type, Value};

pub fn run(module: Module) {
    for kernel in module.defined_functions().into_iter().filter(|function| function.is_kernel()) {
        let count = kernel.attribute_text("nvvm.maxntid").and_then(|count| count.parse().ok());
        let Some(values) = count.and_then(|count| PerThread::of(kernel, count)) else { continue };
        let idle = Demand::of(kernel, &values).idle_replicas();
        order_lanes_at_shuffles(kernel);
        idle.into_iter().for_each(|(load, bits)| skip(load, bits));
    }
}

fn is_global_load(instruction: Value) -> bool {
    instruction.is_op(Opcode::LLVMLoad) && space_of(instruction.operand(0)) == Space::Global
}

/// The threads whose index has one of these bits get zero instead.
fn skip(load: Value, bits: u32) {
    let builder = Builder::before(load);
    let index = builder.call_named(Type::int(64), "__atomscope_query", &[Query::LocalId as u32, 0].map(Value::u32));
    let is_first = builder.equal(builder.and(index, Value::u64(bits.into())), Value::u64(0));
    let make = |builder: &Builder| {
        let copy = builder.load(load.ty(), load.operand(0)).aligned(load.alignment());
        copy.set_volatile(load.is_volatile());
        copy
    };
    load.replace_with(builder.choose(is_first, make, |_| load.ty().zero()));
}

/// In a reduction, what one lane stores comes from the others' loads, and so cannot overtake them. But a shuffle orders
/// no memory. So where a kernel writes a tensor that it reads, the lanes synchronise between the load and the shuffle.
fn order_lanes_at_shuffles(kernel: Value) {
    let instructions = kernel.instructions();
    let stores = instructions.iter().filter(|each| each.is_op(Opcode::LLVMStore));
    let written: HashSet<Value> = stores.flat_map(|store| origins(store.operand(1))).collect();
    let (mut pending, mut seen) = (instructions.clone(), HashSet::new());
    pending.retain(|&each| is_global_load(each) && origins(each.operand(0)).iter().any(|it| written.contains(it)));
    while let Some(value) = pending.pop() {
        for user in value.users().into_iter().filter(|&user| seen.insert(user)) {
            if is_shuffle(user) {
                let mut arguments = user.arguments();
                (arguments[0], arguments[3], arguments[4]) = (Value::u32(WaveOp::Sync as u32), Value::u64(0), Value::u32(0));
                Builder::before(user).call_named(user.ty(), "__atomscope_wave", &arguments);
            } else if is_pure(user) || user.is_op(Opcode::LLVMPHI) {
                pending.push(user);
            }
        }
    }
}
