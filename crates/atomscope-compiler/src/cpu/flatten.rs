//! If-conversion for atomics that go to a worker's table, which LLVM cannot do, because it never speculates a store.
//!
//! A group that has counted in shared memory typically ends with `if (counts[i]) atomicAdd(&totals[i], counts[i])`. That
//! spares a GPU an atomic. Here the branch is as hard to predict as the data, and costs several times as much as the
//! table's entry. So the atomic is made either way, with the identity where the condition fails.

use std::collections::HashSet;

use crate::analysis::flow::is_pure;
use crate::analysis::recomputable::Recomputable;
use crate::combine::{Deferral, Place, Update};
use crate::form::{AtomicCall, Marker, atomics_in};
use crate::ir::{Builder, Opcode, Type, Value, address_space};
use crate::normalise::is_library;
use crate::sites::Sites;

/// The most instructions that are worth running for nothing.
const BUDGET: usize = 24;

/// The table must then ignore an identity for a line that it lacks, as the cell need not exist.
pub fn run(function: Value, deferral: &Deferral, sites: &Sites) {
    for call in atomics_in(function).collect::<Vec<_>>() {
        let mut tables = deferral.accumulators.iter().filter(|each| matches!(each.place, Place::Table));
        let Some(update) = tables.find(|each| each.sites.contains(&call.site)).map(|each| each.update) else {
            continue;
        };
        if update.ty.is_integer() && call.described(&sites.sites).operation.op == update.op {
            flatten(call, update);
        }
    }
}

fn flatten(call: AtomicCall, update: Update) {
    let block = call.call.block();
    let Some(branch) = block.only_way_in().filter(|branch| branch.is_op(Opcode::LLVMBr)) else { return };
    let (Some(condition), sides) = (branch.condition(), branch.block().successors()) else { return };
    let is_true_side = sides[0] == block;
    let join = sides[usize::from(is_true_side)];
    let rest =
        block.instructions().into_iter().filter(|&each| each != call.call && each != block.terminator());
    let rest: Vec<Value> = rest.collect();
    // Cells that follow from the data may be too scattered for the table, and their condition may be a rare one.
    if block.successors() != [join]
        || join.first_instruction().is_op(Opcode::LLVMPHI)
        || rest.len() > BUDGET
        || !rest.iter().all(|&each| can_speculate(each))
        || !depends_on_data(condition)
        || depends_on_data(call.cell)
    {
        return;
    }
    let builder = Builder::before(branch);
    let holds = builder.equal(condition, Value::bool(is_true_side));
    branch.set_condition(Value::bool(is_true_side));
    // Without the mark, the code generator would make a branch of it again.
    let choose = |builder: &Builder, own, other| builder.select(holds, own, other).mark("unpredictable");
    for load in rest.into_iter().filter(|each| each.is_op(Opcode::LLVMLoad)) {
        let builder = &Builder::before(load);
        let spare =
            builder.module().add_private_variable("spare", Type::int(64).zero(), address_space::GENERIC);
        load.set_operand(
            0,
            choose(builder, builder.generic(load.operand(0)), spare.aligned(load.alignment().max(8))),
        );
    }
    let builder = &Builder::before(call.call);
    let (cell, operand) = (builder.freeze(call.cell), choose(builder, call.operand, update.identity()));
    call.call.replace_with(Marker::Atomic(AtomicCall { cell, operand, ..call }).emit(builder));
}

fn can_speculate(instruction: Value) -> bool {
    match (instruction.opcode(), Marker::of(instruction)) {
        (_, Some(marker)) => matches!(marker, Marker::Query { query, .. } if query.is_fixed()),
        (Some(Opcode::LLVMLoad), _) => {
            !instruction.is_volatile() && matches!(instruction.ty().int_bits(), Some(8 | 16 | 32 | 64))
        }
        (Some(Opcode::LLVMPHI), _) => false,
        _ => is_pure(instruction) && !instruction.callee().is_some_and(is_library),
    }
}

/// Whether the value is computed from anything but the launch, ids and counters.
fn depends_on_data(value: Value) -> bool {
    let (mut seen, mut pending) = (HashSet::new(), vec![value]);
    while let Some(value) = pending.pop() {
        if Recomputable::of(value).is_none() && seen.insert(value) {
            if !is_pure(value) {
                return true;
            }
            pending.extend(value.operands());
        }
    }
    false
}
