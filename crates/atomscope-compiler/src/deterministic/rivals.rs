//! Whether work-items may compete for a cell with float atomics whose order would show.

use std::collections::HashSet;

use atomscope_atomics::Space;

use crate::analysis::flow::{instructions_after, is_pure};
use crate::analysis::pointers::{accesses, is_copy, origins, space_of, spelled_alike};
use crate::analysis::recomputable::{Recomputable, is_for_one_item};
use crate::combine::{Footprint, Roots};
use crate::form::{AtomicCall, Marker, Query};
use crate::ir::{Opcode, Value};

/// The value, and all the instructions that it is computed from, also by way of private memory.
pub fn sources(value: Value) -> HashSet<Value> {
    let (mut found, mut pending) = (HashSet::new(), vec![value]);
    while let Some(each) = pending.pop() {
        if !each.is_instruction() || !found.insert(each) {
            continue;
        }
        let read = match each.opcode() {
            Some(Opcode::LLVMLoad) => Some(each.operand(0)),
            _ => is_copy(each).then(|| each.operand(1)),
        };
        match read {
            Some(pointer) if space_of(pointer) == Space::Private => pending.extend(written_to(each, pointer)),
            None if is_pure(each) => pending.extend(each.operands()),
            _ => {}
        }
    }
    found
}

/// What a read's function puts in the private variables that a pointer leads to: stored values, and copies.
fn written_to(read: Value, pointer: Value) -> Vec<Value> {
    let variables = origins(pointer);
    let writes = |each: &Value| {
        let mut written = accesses(*each).unwrap_or_default().into_iter().filter(|access| access.writes);
        written.any(|access| origins(access.pointer).iter().any(|origin| variables.contains(origin)))
    };
    let writers = read.block().function().instructions().into_iter().filter(writes);
    writers.map(|each| if each.is_op(Opcode::LLVMStore) { each.operand(0) } else { each }).collect()
}

type Id = (Query, u32);

fn id_of(value: Value) -> Option<Id> {
    match Marker::of(value)? {
        Marker::Query { query: query @ (Query::LocalId | Query::GroupId), dimension } => {
            Some((query, dimension))
        }
        _ => None,
    }
}

/// The ids that keep work-items' cells apart: those that an address is a plain sum of multiples of.
fn ids_in_address(cell: Value) -> Vec<Id> {
    use Opcode::*;
    let keeps_apart = |&each: &Value| match each.opcode() {
        _ if Recomputable::of(each) == Some(Recomputable::Launch) || id_of(each).is_some() => true,
        Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMPHI | LLVMGetElementPtr) => true,
        Some(LLVMZExt | LLVMSExt | LLVMTrunc | LLVMAddrSpaceCast) => true,
        _ => false,
    };
    let address = sources(cell);
    if address.iter().all(keeps_apart) { address.into_iter().filter_map(id_of).collect() } else { Vec::new() }
}

/// The ids that a value follows from, with what it loads from global memory. `None` if it may follow from any.
fn ids_in_value(value: Value) -> Option<Vec<Id>> {
    let mut ids = Vec::new();
    for each in sources(value) {
        match each.opcode()? {
            _ if Recomputable::of(each) == Some(Recomputable::Launch) => {}
            Opcode::LLVMPHI => return None,
            Opcode::LLVMLoad if space_of(each.operand(0)) == Space::Global => {
                ids.extend(ids_in_value(each.operand(0))?)
            }
            _ if is_pure(each) => {}
            _ => ids.push(id_of(each)?),
        }
    }
    Some(ids)
}

/// Whether the atomic's cell is its group's own, and its work-item's among those of the group.
fn owners(call: AtomicCall, space: Space) -> (bool, bool) {
    let has = |wanted| ids_in_address(call.cell).iter().any(|id| id.0 == wanted);
    (space == Space::Shared || has(Query::GroupId), has(Query::LocalId) || is_for_one_item(call.call))
}

/// Whether all the work-items that may have an atomic's cell have the same operand.
pub fn bring_one_value(call: AtomicCall, space: Space) -> bool {
    let is_told_apart = |id: &Id| {
        ids_in_address(call.cell).contains(id)
            || *id == (Query::LocalId, 0) && is_for_one_item(call.call)
            || id.0 == Query::GroupId && space == Space::Shared
    };
    match ids_in_value(call.operand) {
        Some(ids) => ids.iter().all(is_told_apart),
        None => owners(call, space) == (true, true),
    }
}

/// Whether the program plainly means the same cells by an atomic and a sum, and has nothing that would order the two.
pub fn may_overlap(roots: &Roots, call: AtomicCall, space: Space, sum: AtomicCall) -> bool {
    let footprint = |each: AtomicCall| Footprint::all_of(roots, each.call)?.pop();
    let module = roots.function.module();
    let is_same_cell = spelled_alike(module, call.cell, sum.cell);
    let is_meant = match footprint(call).zip(footprint(sum)) {
        Some((own, summed)) => is_same_cell || own.is_fixed_as(&summed) || own.is_in_same_array(&summed),
        None => is_same_cell,
    };
    let (is_of_group, is_of_item) = owners(call, space);
    // A barrier orders only the group's own addends.
    let orders = |each: Value| match Marker::of(each) {
        Some(Marker::Barrier { .. }) => is_of_group,
        Some(Marker::Atomic(other)) => other.call != call.call && other.order.as_int() != Some(0),
        marker => matches!(marker, Some(Marker::Fence { .. })),
    };
    let entry = roots.function.entry_block().first_instruction();
    let (after_call, after_sum) =
        (instructions_after([call.call], orders), instructions_after([sum.call], orders));
    let from_start = instructions_after([entry], orders);
    let is_unordered = after_call.contains(&sum.call)
        || after_sum.contains(&call.call)
        || from_start.contains(&call.call) && from_start.contains(&sum.call);
    is_meant && is_unordered && !(is_same_cell && is_of_group && is_of_item)
}
