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

use self::demand::{Demand, Replicated};
use self::threads::{LANE_BITS, PerThread, is_exchange};
use crate::analysis::flow::is_pure;
use crate::analysis::pointers::{origins, space_of};
use crate::form::Query;
use crate::ir::{Builder, Module, Opcode, Type, Value};

pub fn run(module: Module) {
    for kernel in module.defined_functions().into_iter().filter(|function| function.is_kernel()) {
        let count = kernel.attribute_text("nvvm.maxntid").and_then(|count| count.parse().ok());
        let Some(values) = count.and_then(|count| PerThread::of(kernel, count)) else { continue };
        let loads = Demand::of(kernel, &values).replicated_loads();
        order_lanes(kernel, &loads);
        loads.into_iter().filter(|it| it.idle_bits != 0).for_each(|it| skip(it.load, it.idle_bits));
    }
}

fn is_global_load(instruction: Value) -> bool {
    instruction.is_op(Opcode::LLVMLoad) && space_of(instruction.operand(0)) == Space::Global
}

/// The threads whose index has one of these bits get zero instead.
fn skip(load: Value, bits: u32) {
    let builder = Builder::before(load);
    let index =
        builder.call_named(Type::int(64), "__atomscope_query", &[Query::LocalId as u32, 0].map(Value::u32));
    let is_first = builder.equal(builder.and(index, Value::u64(bits.into())), Value::u64(0));
    let make = |builder: &Builder| {
        let copy = builder.load(load.ty(), load.operand(0)).aligned(load.alignment()).located_at(load);
        copy.set_volatile(load.is_volatile());
        copy
    };
    load.replace_with(builder.choose(is_first, make, |_| load.ty().zero()));
}

/// Triton keeps a warp's lanes together, and they run one instruction after another. So a lane's load keeps its place
/// beside the store of its replica, and beside a store of what a shuffle has made from the loaded value. The checker
/// knows neither, so where a kernel writes a tensor that it reads, the lanes synchronise at those places.
fn order_lanes(kernel: Value, replicated: &[Replicated]) {
    let instructions = kernel.instructions();
    let stores = instructions.iter().filter(|each| each.is_op(Opcode::LLVMStore));
    let written: HashSet<Value> = stores.flat_map(|store| origins(store.operand(1))).collect();
    let is_of_written = |load: &Value| origins(load.operand(0)).iter().any(|origin| written.contains(origin));
    for it in replicated.iter().filter(|it| it.busy_bits & LANE_BITS != 0 && is_of_written(&it.load)) {
        [Builder::before(it.load), Builder::after(it.load)].iter().for_each(synchronise);
    }
    let mut pending =
        Vec::from_iter(instructions.into_iter().filter(|&each| is_global_load(each)).filter(is_of_written));
    let mut seen = HashSet::new();
    while let Some(value) = pending.pop() {
        for user in value.users().into_iter().filter(|&user| seen.insert(user)) {
            if is_exchange(user) {
                synchronise(&Builder::before(user));
            } else if is_pure(user) || user.is_op(Opcode::LLVMPHI) {
                pending.push(user);
            }
        }
    }
}

/// With no mask, so among the lanes that get there.
fn synchronise(builder: &Builder) {
    let (word, wide) = (Value::u32(0), Value::u64(0));
    builder.call_named(
        Type::int(64),
        "__atomscope_wave",
        &[Value::u32(WaveOp::Sync as u32), word, wide, wide, word],
    );
}
