//! Works out ahead of time which address another work-item will use, so that it can be prefetched.
//!
//! The slice of an access is the code on the one path from the kernel's start to it. If nothing there has an
//! effect, a work-item can run a copy of it with another's id. For `atomicAdd(&bins[keys[i]], 1)` that copy
//! computes `i`, loads `keys[i]`, and ends with the address of the bin.

use atomscope_atomics::Space;

use crate::analysis::flow::{is_pure, reach};
use crate::analysis::pointers::space_of;
use crate::analysis::recomputable::Recomputable;
use crate::form::{Marker, Query};
use crate::ir::{Block, Builder, Opcode, Substitutes, Value};
use crate::normalise::is_library;

/// The most instructions to run twice.
const BUDGET: usize = 80;

enum Step {
    Compute(Value),
    /// A phi, and its value on this path.
    Merge(Value, Value),
    /// A branch's condition, and its value on this path.
    Require(Value, bool),
}

/// The steps from the kernel's start to one instruction, in order.
pub struct AddressSlice(Vec<Step>);

impl AddressSlice {
    /// The one way from the kernel's start to an instruction, if nothing on it has an effect.
    pub fn up_to(target: Value) -> Option<Self> {
        let goal = target.block();
        let (mut steps, mut from, mut block) = (Vec::new(), None::<Block>, goal.function().entry_block());
        while steps.len() < BUDGET {
            for each in block.instructions().into_iter().take_while(|&each| each != block.terminator()) {
                let is_query = matches!(Marker::of(each), Some(Marker::Query { query, .. }) if query.is_fixed() && query != Query::Lane);
                steps.push(match each.opcode()? {
                    _ if each == target => return (steps.len() < BUDGET).then_some(Self(steps)),
                    Opcode::LLVMPHI => {
                        Step::Merge(each, each.incoming().into_iter().find(|arm| Some(arm.1) == from)?.0)
                    }
                    Opcode::LLVMLoad
                        if !each.is_volatile()
                            && (space_of(each.operand(0)) == Space::Global
                                || Recomputable::of(each).is_some()) =>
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
            let next =
                *leading.next().filter(|_| branch.is_op(Opcode::LLVMBr) && leading.next().is_none())?;
            steps.push(Step::Require(branch.condition().unwrap_or(Value::bool(true)), next == sides[0]));
            (from, block) = (Some(block), next);
        }
        None
    }

    /// The loads that it repeats from global memory.
    pub fn reads(&self) -> impl Iterator<Item = Value> {
        self.0.iter().filter_map(|step| match *step {
            Step::Compute(each) if each.is_op(Opcode::LLVMLoad) && Recomputable::of(each).is_none() => {
                Some(each)
            }
            _ => None,
        })
    }

    /// Emits a copy of the slice in which one query along x has another work-item's answer. If that
    /// work-item would come to the target, `arrive` gets its values.
    pub fn emit(
        &self,
        builder: &Builder,
        other: (Query, Value),
        values: Substitutes,
        arrive: impl FnOnce(&Builder, &Substitutes),
    ) {
        follow(builder, &self.0, other, values, Box::new(arrive));
    }
}

type Arrival<'a> = Box<dyn FnOnce(&Builder, &Substitutes) + 'a>;

fn follow(
    builder: &Builder,
    steps: &[Step],
    other: (Query, Value),
    mut values: Substitutes,
    arrive: Arrival,
) {
    for (position, step) in steps.iter().enumerate() {
        match *step {
            Step::Compute(each) if matches!(Marker::of(each), Some(Marker::Query { query, dimension: 0 }) if query == other.0) =>
            {
                values.set(each, other.1);
            }
            Step::Compute(each) => {
                let copy = builder.copy_of(each);
                (0..)
                    .zip(each.operands())
                    .for_each(|(index, operand)| copy.set_operand(index, values.of(operand)));
                values.set(each, copy);
            }
            Step::Merge(phi, value) => values.set(phi, values.of(value)),
            Step::Require(condition, holds) => {
                let is_taken = builder.equal(values.of(condition), Value::bool(holds));
                return builder.when(is_taken, |builder| {
                    follow(builder, &steps[position + 1..], other, values, arrive)
                });
            }
        }
    }
    arrive(builder, &values);
}
