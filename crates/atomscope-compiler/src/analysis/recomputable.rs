//! Values that follow from the launch and the work-item's place in it, so that any code can compute
//! them again. The kernel's arguments, its ids, and arithmetic on those are such values; what it loads from a
//! buffer is not.

use super::flow::is_pure;
use super::pointers::{is_read_only_parameter, origins};
use crate::form::{Marker, Query};
use crate::ir::{Builder, IntTest, Opcode, Substitutes, Value};
use crate::normalise::is_library;

/// The most instructions that are worth repeating.
const BUDGET: u32 = 48;

/// A value that can be computed again, by the widest set of work-items for which it is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Recomputable {
    Launch,
    Group,
    Item,
}

impl Recomputable {
    /// `None` if the value must be kept instead.
    pub fn of(value: Value) -> Option<Self> {
        Self::within(value, &mut { BUDGET })
    }

    /// Whether it can be computed again, and is the same for a whole group.
    pub fn is_group_uniform(value: Value) -> bool {
        Self::of(value).is_some_and(|level| level <= Self::Group)
    }

    fn within(value: Value, budget: &mut u32) -> Option<Self> {
        if !value.is_instruction() {
            return Some(Self::Launch);
        }
        *budget = budget.checked_sub(1)?;
        if let Some(Marker::Query { query, .. }) = Marker::of(value) {
            return match query {
                _ if !query.is_fixed() => None,
                Query::LocalId | Query::Lane => Some(Self::Item),
                Query::GroupId => Some(Self::Group),
                _ => Some(Self::Launch),
            };
        }
        let repeatable = match value.opcode()? {
            Opcode::LLVMPHI => false,
            Opcode::LLVMLoad => {
                !value.is_volatile() && origins(value.operand(0)).into_iter().all(is_read_only_parameter)
            }
            _ => is_pure(value) && !value.callee().is_some_and(is_library),
        };
        let mut operands = repeatable.then(|| value.operands())?.into_iter();
        operands.try_fold(Self::Launch, |level, operand| Some(level.max(Self::within(operand, budget)?)))
    }
}

/// Computes a [`Recomputable`] value here, perhaps in another function, whose parameters are substituted.
pub fn recompute(builder: &Builder, value: Value, substitutes: &Substitutes) -> Value {
    if !value.is_instruction() || substitutes.get(value).is_some() {
        return substitutes.of(value);
    }
    let operands: Vec<Value> =
        value.operands().into_iter().map(|operand| recompute(builder, operand, substitutes)).collect();
    let copy = builder.copy_of(value);
    (0..).zip(operands).for_each(|(index, operand)| copy.set_operand(index, operand));
    copy
}

/// Whether the value is the work-item's id along x in its group.
pub fn is_local_x(value: Value) -> bool {
    match value.opcode() {
        Some(Opcode::LLVMZExt | Opcode::LLVMSExt | Opcode::LLVMTrunc) => {
            value.ty().int_bits() >= Some(16) && is_local_x(value.operand(0))
        }
        _ => matches!(Marker::of(value), Some(Marker::Query { query: Query::LocalId, dimension: 0 })),
    }
}

/// Whether a test of the id along x lets only one work-item of a row come to the instruction.
pub fn is_for_one_item(instruction: Value) -> bool {
    let picks_one = |test: Value| {
        test.is_op(Opcode::LLVMICmp) && test.int_test() == IntTest::LLVMIntEQ && is_local_x(test.operand(0))
    };
    let ways_in =
        std::iter::successors(Some(instruction.block()), |block| Some(block.only_way_in()?.block()));
    ways_in.take(16).any(|block| {
        let branch = block.only_way_in().filter(|branch| branch.block().successors()[0] == block);
        branch.and_then(Value::condition).is_some_and(picks_one)
    })
}
