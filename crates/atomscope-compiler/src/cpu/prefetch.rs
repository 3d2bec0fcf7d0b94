//! Hides the cache miss of a scattered atomic, which a locked instruction keeps the processor from
//! overlapping with the next. A work-item starts by doing what a later one of its group will do, as
//! far as that has no effect, and prefetches the cell of the atomic that it comes to.

use std::collections::HashMap;

use atomscope_atomics::Space;

use crate::analysis::flow::{is_pure, reach};
use crate::analysis::pointers::space_of;
use crate::analysis::settled::Settled;
use crate::combine::atomics_in;
use crate::form::{AtomicCall, Marker, Query};
use crate::ir::{Block, Builder, Opcode, Type, Value};
use crate::normalise::is_library;

/// Enough work-items to cover a miss to memory.
const DISTANCE: u64 = 12;
/// The most instructions to run twice.
const BUDGET: usize = 80;

/// Returns the site of the atomic that it serves.
pub fn insert(kernel: Value) -> Option<u32> {
    let target = atomics_in(kernel).find(|call| space_of(call.cell) == Space::Global)?;
    let path = path_to(target)?;
    let is_scattered =
        path.iter().any(|step| matches!(step, Step::Compute(each) if each.is_op(Opcode::LLVMLoad)));
    if !is_scattered || Settled::of(target.cell).is_some() {
        return None;
    }
    let builder = Builder::at_entry(kernel);
    let ask = |query| Marker::Query { query, dimension: 0 }.emit(&builder);
    let later = builder.add(ask(Query::LocalId), Value::u64(DISTANCE));
    builder.when(builder.below(later, ask(Query::GroupSize)), |builder| {
        rehearse(builder, &path, later, target.cell, &mut HashMap::new());
    });
    Some(target.site)
}

pub fn remove(function: Value) {
    function.instructions().into_iter().filter(|each| each.calls("llvm.prefetch")).for_each(Value::erase);
}

enum Step {
    Compute(Value),
    /// A phi, and its value on this path.
    Merge(Value, Value),
    /// A branch's condition, and its value on this path.
    Require(Value, bool),
}

/// The one way from the kernel's start to the atomic, if nothing on it has an effect.
fn path_to(target: AtomicCall) -> Option<Vec<Step>> {
    let goal = target.call.block();
    let (mut steps, mut from, mut block) = (Vec::new(), None::<Block>, goal.function().entry_block());
    while steps.len() < BUDGET {
        for each in block.instructions().into_iter().take_while(|&each| each != block.terminator()) {
            let is_query = matches!(Marker::of(each), Some(Marker::Query { query, .. }) if query.is_fixed() && query != Query::Lane);
            steps.push(match each.opcode()? {
                _ if each == target.call => return Some(steps).filter(|steps| steps.len() < BUDGET),
                Opcode::LLVMPHI => {
                    Step::Merge(each, each.incoming().into_iter().find(|arm| Some(arm.1) == from)?.0)
                }
                Opcode::LLVMLoad
                    if !each.is_volatile()
                        && (space_of(each.operand(0)) == Space::Global || Settled::of(each).is_some()) =>
                {
                    Step::Compute(each)
                }
                _ if is_query || is_pure(each) && !each.callee().is_some_and(is_library) => {
                    Step::Compute(each)
                }
                _ => return None,
            });
        }
        let (branch, sides) = (block.terminator(), block.successors());
        let mut leading =
            sides.iter().filter(|&&side| reach(vec![side], |each| each == block).contains(&goal));
        let next = *leading.next().filter(|_| branch.is_op(Opcode::LLVMBr) && leading.next().is_none())?;
        steps.push(Step::Require(branch.condition().unwrap_or(Value::bool(true)), next == sides[0]));
        (from, block) = (Some(block), next);
    }
    None
}

fn rehearse(
    builder: &Builder,
    steps: &[Step],
    local_id: Value,
    cell: Value,
    copies: &mut HashMap<Value, Value>,
) {
    let of = |copies: &HashMap<Value, Value>, value| copies.get(&value).copied().unwrap_or(value);
    for (position, step) in steps.iter().enumerate() {
        match *step {
            Step::Compute(each)
                if matches!(
                    Marker::of(each),
                    Some(Marker::Query { query: Query::LocalId, dimension: 0 })
                ) =>
            {
                copies.insert(each, local_id);
            }
            Step::Compute(each) => {
                let copy = builder.copy_of(each);
                (0..)
                    .zip(each.operands())
                    .for_each(|(index, operand)| copy.set_operand(index, of(copies, operand)));
                copies.insert(each, copy);
            }
            Step::Merge(phi, value) => _ = copies.insert(phi, of(copies, value)),
            Step::Require(condition, holds) => {
                let is_taken = builder.equal(of(copies, condition), Value::bool(holds));
                return builder.when(is_taken, |builder| {
                    rehearse(builder, &steps[position + 1..], local_id, cell, copies)
                });
            }
        }
    }
    const FOR_WRITING_DATA_TO_KEEP: [u32; 3] = [1, 3, 1];
    let arguments = [&[of(copies, cell)], &FOR_WRITING_DATA_TO_KEEP.map(Value::u32)[..]].concat();
    builder.intrinsic("llvm.prefetch", &[Type::pointer()], &arguments);
}
