//! Hides from the vectoriser that all work-items load the same number.
//!
//! LLVM 22 walks every path through what is computed from such a load, so it never gets through a hash of
//! a seed in memory. A `freeze` ends that walk at no cost, in a loop that is not interleaved.

use std::collections::HashSet;

use atomscope_atomics::Space;

use crate::analysis::pointers::space_of;
use crate::analysis::recomputable::Recomputable;
use crate::form::{Marker, Query};
use crate::ir::{Builder, Opcode, Value};

/// Returns whether there was any such load.
pub fn hide(function: Value) -> bool {
    let varying = computed_from_local_x(function);
    let starts_common_work = |load: &Value| {
        let is_hoisted = space_of(load.operand(0)) == Space::Private || Recomputable::of(*load).is_some();
        // What a hidden pointer leads to could only be gathered.
        !(is_hoisted || load.ty().is_pointer())
            && load.users().into_iter().any(|user| !varying.contains(&user) && Marker::of(user).is_none())
    };
    let loads = function.instructions().into_iter().filter(|each| each.is_op(Opcode::LLVMLoad));
    let loads: Vec<Value> = loads.filter(starts_common_work).collect();
    for &load in &loads {
        let hidden = Builder::after(load).freeze(load);
        load.replace_uses_with(hidden);
        hidden.set_operand(0, load);
    }
    !loads.is_empty()
}

fn computed_from_local_x(function: Value) -> HashSet<Value> {
    let is_id = |marker: &Marker| matches!(marker, Marker::Query { query: Query::LocalId, dimension: 0 });
    let mut pending: Vec<Value> =
        Marker::all_in(function).filter(|(_, marker)| is_id(marker)).map(|(call, _)| call).collect();
    let mut found = HashSet::new();
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(value.users());
        }
    }
    found
}
