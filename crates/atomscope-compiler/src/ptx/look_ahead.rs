//! Prefetches what a resident block's loops will load next.
//!
//! A loop with atomics has only one iteration's loads in flight, and a table in shared memory leaves room for few
//! threads. It would then wait for memory most of the time.

use atomscope_atomics::Space;

use crate::analysis::flow::is_pure;
use crate::analysis::loops::{Loop, Loops};
use crate::analysis::pointers::space_of;
use crate::analysis::recomputable::Recomputable;
use crate::form::Marker;
use crate::ir::{Builder, Opcode, Substitutes, Type, Value, address_space};

const MOST_LOADS: usize = 3;
/// Of an address's computation.
const MOST_DEPTH: u32 = 10;

/// For each loop directly inside the one over groups: an iteration asks for the next one's input, and the way into the
/// loop for the next group's first.
pub fn run(resident: Value) {
    let loops = Loops::new(resident).loops;
    let around = |block| loops.iter().filter(|each| each.body.contains(&block)).collect::<Vec<_>>();
    let is_input = |each: &Value| {
        each.is_op(Opcode::LLVMLoad) && !each.is_volatile() && space_of(each.operand(0)) == Space::Global
    };
    let loads = resident.instructions().into_iter().filter(is_input);
    let ahead = loads.filter_map(|load| match around(load.block())[..] {
        [groups, inner] if inner.always_runs(load.block()) => Ahead::of(load, groups, inner),
        _ => None,
    });
    // Only now do blocks get split.
    for Ahead { load, next_iteration, goes_on, entry, next_group } in
        ahead.take(MOST_LOADS).collect::<Vec<_>>()
    {
        Builder::after(load).when(goes_on, |builder| prefetch(builder, next_iteration));
        if let Some((pointer, is_loaded)) = next_group {
            Builder::before(entry).when(is_loaded, |builder| prefetch(builder, pointer));
        }
    }
}

pub fn prefetch(builder: &Builder, pointer: Value) {
    let address = builder.reinterpret(pointer, Type::pointer_in(address_space::GLOBAL));
    builder.assembly(Type::void(), "prefetch.global.L2 [$0];", &["l"], &[address]);
}

struct Ahead {
    load: Value,
    /// Its address in the next iteration, and whether there is one.
    next_iteration: Value,
    goes_on: Value,
    /// The jump into the loop, where the next group's first address is known, and whether that will be loaded.
    entry: Value,
    next_group: Option<(Value, Value)>,
}

impl Ahead {
    /// What it computes before it gives up is left for the optimiser to delete.
    fn of(load: Value, groups: &Loop, inner: &Loop) -> Option<Self> {
        let (pointer, test) = (load.operand(0), inner.header.terminator());
        let condition = test.condition().filter(|_| test.is_op(Opcode::LLVMBr))?;
        let stays = inner.header.successors().into_iter().map(|side| inner.body.contains(&side));
        let [true, false] = stays.collect::<Vec<_>>()[..] else { return None };
        if Recomputable::of(pointer).is_some() || load.block() == inner.header {
            return None;
        }
        let here = &Builder::before(load);
        let next = advanced(here, inner);
        let [next_iteration, goes_on] = [pointer, condition].map(|each| copy(here, each, inner, &next, 0));

        let outside = |&(_, from): &(Value, _)| !inner.body.contains(&from);
        let [(_, way_in)] =
            inner.header.phis().next()?.incoming().into_iter().filter(outside).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let entry = way_in.terminator();
        let there = &Builder::before(entry);
        let mut first = advanced(there, groups);
        for phi in inner.header.phis() {
            let start = phi.incoming().into_iter().find(outside)?.0;
            copy(there, start, groups, &first, 0).into_iter().for_each(|start| first.set(phi, start));
        }
        let has_next = groups.latches[0].terminator().condition()?;
        let is_loaded = copy(there, condition, groups, &first, 0)
            .zip(copy(there, has_next, groups, &unchanged(groups), 0))
            .map(|(enters, has_next)| there.and(enters, has_next));
        let next_group = copy(there, pointer, groups, &first, 0).zip(is_loaded);
        Some(Self { load, next_iteration: next_iteration?, goes_on: goes_on?, entry, next_group })
    }
}

fn unchanged(looped: &Loop) -> Substitutes {
    let mut counters = Substitutes::default();
    looped.header.phis().for_each(|phi| counters.set(phi, phi));
    counters
}

/// The values that a loop's counters will have in its next iteration.
fn advanced(builder: &Builder, looped: &Loop) -> Substitutes {
    let (now, mut next) = (unchanged(looped), Substitutes::default());
    for phi in looped.header.phis().filter(|_| looped.latches.len() == 1) {
        let step = phi.incoming().into_iter().find(|(_, from)| looped.body.contains(from));
        let value = step.and_then(|(value, _)| copy(builder, value, looped, &now, 0));
        value.into_iter().for_each(|value| next.set(phi, value));
    }
    next
}

/// Computes a value of the loop again from other counters. `None` if it takes more than arithmetic that cannot fault.
fn copy(builder: &Builder, value: Value, looped: &Loop, counters: &Substitutes, depth: u32) -> Option<Value> {
    use Opcode::*;
    if !value.is_instruction() || !looped.body.contains(&value.block()) || counters.get(value).is_some() {
        return Some(counters.of(value));
    }
    let can_copy = match (Marker::of(value), value.opcode()?) {
        (Some(Marker::Query { query, .. }), _) => query.is_fixed(),
        (_, LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem) => value.operand(1).as_int().is_some_and(|by| by > 0),
        (_, LLVMPHI | LLVMCall) => false,
        _ => is_pure(value),
    };
    if !can_copy || depth > MOST_DEPTH {
        return None;
    }
    let operands = value.operands().into_iter().map(|each| copy(builder, each, looped, counters, depth + 1));
    let (operands, copied) = (operands.collect::<Option<Vec<_>>>()?, builder.copy_of(value));
    (0..).zip(operands).for_each(|(index, operand)| copied.set_operand(index, operand));
    // An index that overflows past the loop's end must not make a branch undefined.
    Some(if copied.ty().is_pointer() { copied } else { builder.freeze(copied) })
}
