//! Spares the work-items that a region leaves idle, as `if (threadIdx.x < step)` does in a reduction.
//!
//! A copy of the region is tried out for the last work-item of a row, and notes each bound that its id
//! is compared with. If it comes to no effect, then no work-item past all those bounds does either.

use std::collections::HashSet;

use super::SweepBuilder;
use super::region::Inputs;
use crate::analysis::flow::is_pure;
use crate::analysis::recomputable::{Recomputable, is_local_x};
use crate::form::Marker;
use crate::ir::{Block, Builder, IntTest, Opcode, Type, Value};
use crate::regions::CutKind;

impl SweepBuilder<'_> {
    /// How many work-items of each row have anything to do, if that may be fewer than all.
    pub(super) fn busy_items(&self, builder: &Builder, index: usize, inputs: Inputs) -> Option<Value> {
        let (template, region) = (self.template, &self.template.regions[index]);
        let has_bound =
            region.blocks.iter().flat_map(|block| block.instructions()).any(|each| bound_of(each).is_some());
        if template.cuts.is_empty() || self.waiting.is_some() || !has_bound {
            return None;
        }
        // The first work-item always runs, and finds out where the group goes next.
        let busy = builder.slot(Type::int(32));
        builder.store(Value::u32(1), busy);
        self.prepare_item(builder, index, self.items.last_of_row(builder), inputs);
        let all = Value::u32(u32::MAX);
        let leaves_something = |end: usize| {
            let mut carried = template.regions[end + 1].carried.iter().map(|&each| &template.carried[each]);
            self.lists[end].is_some()
                || template.cuts[end].result.is_some()
                || carried.any(|each| each.varies && region.defines(each))
        };
        let at_cut = |builder: &Builder, end| _ = leaves_something(end).then(|| builder.store(all, busy));
        let copies = template.copy_region(index, builder, self.substitutes.clone(), at_cut);

        let give_up = builder.block().function().append_block();
        Builder::before(Builder::at_end(give_up).jump(builder.block())).store(all, busy);
        let slots =
            |varies| template.carried.iter().filter(move |each| each.varies == varies).map(|each| each.slot);
        let results = template
            .cuts
            .iter()
            .filter(|cut| matches!(cut.kind, CutKind::Barrier { .. }))
            .filter_map(|cut| cut.result);
        let common: HashSet<Value> =
            slots(false).chain(results).map(|slot| self.substitutes.of(slot)).collect();
        let own = slots(true)
            .chain(template.cuts.iter().flat_map(|cut| cut.cell.into_iter().chain([cut.operand])))
            .map(|slot| self.substitutes.of(slot));
        make_trial(&copies, &common, &own.collect(), busy, give_up);
        Some(builder.load(Type::int(32), busy))
    }
}

/// Whether the instruction compares the id along x with something else: that, and whether an id equal
/// to it can still give another answer than larger ones.
fn bound_of(test: Value) -> Option<(Value, bool)> {
    use IntTest::*;
    let &[left, right] = test.is_op(Opcode::LLVMICmp).then(|| test.operands())?.as_slice() else {
        return None;
    };
    let below = matches!(test.int_test(), LLVMIntULT | LLVMIntSLT | LLVMIntUGE | LLVMIntSGE);
    if is_local_x(left) { Some((right, !below)) } else { is_local_x(right).then_some((left, true)) }
}

/// Makes a trial of a region's copy, which raises the count in `busy`, and leaves for `give_up` where it
/// would have an effect or take a turn that others might not. `common` slots hold the same for all.
fn make_trial(blocks: &[Block], common: &HashSet<Value>, own: &HashSet<Value>, busy: Value, give_up: Block) {
    let instructions: Vec<Value> = blocks.iter().flat_map(|block| block.instructions()).collect();
    let differs = differing(&instructions, common);
    for instruction in instructions {
        let is_harmless = match instruction.opcode() {
            Some(Opcode::LLVMLoad) => {
                common.contains(&instruction.operand(0)) || own.contains(&instruction.operand(0))
            }
            Some(Opcode::LLVMStore) => {
                own.contains(&instruction.operand(1))
                    || common.contains(&instruction.operand(1)) && !differs.contains(&instruction)
            }
            Some(Opcode::LLVMBr | Opcode::LLVMSwitch) => !differs.contains(&instruction),
            _ => is_pure(instruction) || matches!(Marker::of(instruction), Some(Marker::Query { .. })),
        };
        let builder = Builder::before(instruction);
        if !is_harmless {
            builder.split().0.jump(give_up);
        } else if let Some((bound, is_inclusive)) =
            bound_of(instruction).filter(|_| !differs.contains(&instruction))
        {
            // A negative bound counts as huge, which only costs time.
            let int32 = Type::int(32);
            let bound =
                builder.intrinsic("llvm.umin", &[bound.ty()], &[bound, bound.ty().constant(i16::MAX as u64)]);
            let count = builder.add(builder.resize(bound, 32), Value::u32(is_inclusive.into()));
            builder
                .store(builder.intrinsic("llvm.umax", &[int32], &[builder.load(int32, busy), count]), busy);
        }
    }
}

/// What may differ among the work-items that are past every bound.
fn differing(instructions: &[Value], common: &HashSet<Value>) -> HashSet<Value> {
    let inside: HashSet<Value> = instructions.iter().copied().collect();
    let mut differs = HashSet::new();
    loop {
        let before = differs.len();
        for &instruction in instructions {
            let varies = |value: &Value| {
                differs.contains(value) || !inside.contains(value) && !Recomputable::is_group_uniform(*value)
            };
            let itself = match Marker::of(instruction) {
                _ if instruction.is_op(Opcode::LLVMLoad) => !common.contains(&instruction.operand(0)),
                _ if instruction.is_op(Opcode::LLVMStore) => varies(&instruction.operand(0)),
                Some(_) => !Recomputable::is_group_uniform(instruction),
                None => match bound_of(instruction) {
                    Some((bound, _)) => varies(&bound),
                    None => instruction.operands().iter().any(varies),
                },
            };
            if itself {
                differs.insert(instruction);
            }
        }
        if differs.len() == before {
            return differs;
        }
    }
}
