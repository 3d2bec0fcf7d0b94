//! Splits a row of work-items where an index wraps around.
//!
//! To LLVM, `a[i % columns]`, `b[i / 32]` and `c[(i - 1) & (n - 1)]` are scattered accesses, and it divides once for each
//! work-item. But over a *stretch* of neighbours the remainder rises by one and the quotient stays. So both are computed for
//! a stretch's first work-item, along with how long that lasts, and the loop over the stretch is an easy one.

use std::collections::HashSet;

use atomscope_atomics::Space;
use atomscope_image::abi::MAX_GROUP_ITEMS;

use crate::analysis::flow::is_pure;
use crate::analysis::loops::Loop;
use crate::analysis::pointers::{constant_offset, is_read_only_parameter, space_of};
use crate::analysis::recomputable::recompute;
use crate::form::{Marker, Query};
use crate::ir::{Block, Builder, IntTest, Opcode, Substitutes, Type, Value};
use crate::normalise::is_library;

/// Shorter stretches would not repay starting a loop. No target has shorter waves.
const LEAST_PERIOD: u64 = 32;
/// Each is computed again for every stretch.
const MOST_INDICES: usize = 8;
const MOST_INSTRUCTIONS: u32 = 48;
/// In instructions. A region may be compiled twice, with stretches and without.
const LARGEST_REGION: usize = 1000;

/// The instructions of one region that are computed once for a stretch.
pub struct Stretches {
    /// The slots that hold the same for all work-items throughout the region.
    common: HashSet<Value>,
    indices: Vec<Value>,
}

/// What the instructions give for a stretch's first work-item, and whether that rises from there.
pub struct Stretch {
    pub length: Value,
    firsts: Vec<(Value, Value, bool)>,
}

impl Stretch {
    /// Each instruction with its value, so many work-items on.
    pub fn values_at(&self, builder: &Builder, step: Value) -> Vec<(Value, Value)> {
        let at = |&(index, first, rises): &(Value, Value, bool)| match rises {
            true => (index, builder.add(first, builder.resize(step, bits(first)))),
            false => (index, first),
        };
        self.firsts.iter().map(at).collect()
    }
}

impl Stretches {
    /// `None` if the region has no use for them. A loop among its blocks would keep it from being vectorised anyway.
    pub fn find(blocks: &[Block], loops: &[Loop], common: HashSet<Value>) -> Option<Self> {
        if blocks.iter().map(|block| block.instructions().len()).sum::<usize>() > LARGEST_REGION {
            return None;
        }
        let mut outer: HashSet<Block> = blocks.iter().copied().collect();
        let inner: Vec<&Loop> = loops.iter().filter(|each| each.body.is_subset(&outer)).collect();
        outer.retain(|block| !inner.iter().any(|each| each.body.contains(block)));
        let instructions =
            blocks.iter().filter(|block| outer.contains(block)).flat_map(|block| block.instructions());
        let (mut found, mut seen) = (Self { common, indices: Vec::new() }, HashSet::new());
        let mut pending: Vec<Value> = instructions.filter_map(global_pointer).collect();
        while let Some(value) = pending.pop().filter(|_| found.indices.len() < MOST_INDICES) {
            if !value.is_instruction() || !seen.insert(value) {
                continue;
            } else if found.wraps(value) {
                found.indices.push(value);
            } else if is_pure(value) {
                pending.extend(value.operands());
            }
        }
        (!found.indices.is_empty()).then_some(found)
    }

    /// Whether it is the lane, or divides or masks a value that rises along x, and should seldom wrap.
    fn wraps(&self, index: Value) -> bool {
        use Opcode::*;
        let constant = || index.operand(1).as_int().map(i64::cast_unsigned);
        let is_slow = match index.opcode() {
            _ if !matches!(index.ty().int_bits(), Some(32 | 64)) => false,
            _ if is_query(index, Query::Lane) => return true,
            Some(LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem) => {
                constant().is_none_or(|divisor| divisor.cast_signed() >= LEAST_PERIOD.cast_signed())
            }
            Some(LLVMLShr | LLVMAShr) => constant()
                .is_some_and(|shift| (LEAST_PERIOD.ilog2().into()..bits(index).into()).contains(&shift)),
            Some(LLVMAnd) => match constant() {
                Some(mask) => mask % LEAST_PERIOD == LEAST_PERIOD - 1,
                None => is_one_less(index.operand(1)),
            },
            _ => false,
        };
        let budget = &mut { MOST_INSTRUCTIONS };
        is_slow && self.rises(index.operand(0), budget) && self.is_steady(index.operand(1), budget)
    }

    /// Whether it is one more for each work-item along x, unless it overflows on the way.
    fn rises(&self, value: Value, budget: &mut u32) -> bool {
        use Opcode::*;
        match value.opcode() {
            _ if !matches!(value.ty().int_bits(), Some(32 | 64)) => false,
            Some(LLVMTrunc | LLVMZExt | LLVMSExt) => self.rises(value.operand(0), budget),
            Some(LLVMAdd | LLVMSub) => {
                self.rising_operand(value, budget).is_some_and(|own| self.rises(value.operand(own), budget))
            }
            _ => is_query(value, Query::LocalId),
        }
    }

    /// Of a sum or a difference, the only operand that could rise.
    fn rising_operand(&self, sum: Value, budget: &mut u32) -> Option<u32> {
        *budget = budget.checked_sub(1)?;
        let is_steady = |index| self.is_steady(sum.operand(index), &mut { MOST_INSTRUCTIONS });
        if is_steady(1) { Some(0) } else { (sum.is_op(Opcode::LLVMAdd) && is_steady(0)).then_some(1) }
    }

    /// Whether it is the same along a row, and safe to compute before the region.
    fn is_steady(&self, value: Value, budget: &mut u32) -> bool {
        let Some(left) = budget.checked_sub(value.is_instruction().into()) else { return false };
        *budget = left;
        match (value.opcode(), Marker::of(value)) {
            _ if !value.is_instruction() => true,
            (_, Some(Marker::Query { query, .. })) => {
                query.is_fixed() && query != Query::Lane && !is_query(value, Query::LocalId)
            }
            (Some(Opcode::LLVMLoad), _) => {
                let (base, _) = constant_offset(value.block().function().module(), value.operand(0));
                self.common.contains(&value.operand(0))
                    || !value.is_volatile() && is_read_only_parameter(base)
            }
            (Some(Opcode::LLVMPHI), _) => false,
            _ => {
                is_pure(value)
                    && !value.callee().is_some_and(is_library)
                    && value.operands().into_iter().all(|operand| self.is_steady(operand, budget))
            }
        }
    }

    /// Whether the row's stretches will be long, if any divisor or mask is not a constant. The running work-item is its first.
    pub fn are_long(&self, builder: &Builder, substitutes: &Substitutes) -> Option<Value> {
        let is_long = |&index: &Value| {
            let operand = |which| builder.freeze(recompute(builder, index.operand(which), substitutes));
            let (period, least) = (operand(1), index.ty().constant(LEAST_PERIOD / 2 - 1));
            let is_large = builder.compare(IntTest::LLVMIntSGT, period, least);
            match index.opcode() {
                // Only a mask's lowest ones let the result rise.
                Some(Opcode::LLVMAnd) => builder.equal(builder.and(period, least), least),
                // Each negative dividend is a stretch of its own.
                Some(Opcode::LLVMSDiv | Opcode::LLVMSRem) => {
                    builder.and(is_large, builder.compare(IntTest::LLVMIntSGE, operand(0), index.ty().zero()))
                }
                _ => is_large,
            }
        };
        let has_variable_period =
            |&&index: &&Value| !is_query(index, Query::Lane) && index.operand(1).as_int().is_none();
        self.indices
            .iter()
            .filter(has_variable_period)
            .map(is_long)
            .reduce(|all, each| builder.and(all, each))
    }

    /// The stretch that starts with the running work-item, of at most `most` work-items.
    pub fn next(&self, builder: &Builder, substitutes: &Substitutes, most: Value) -> Stretch {
        let mut measure =
            Measure { stretches: self, builder, substitutes, further: builder.sub(most, Value::u32(1)) };
        let firsts = self.indices.iter().map(|&index| measure.first(index)).collect();
        Stretch { length: builder.add(measure.further, Value::u32(1)), firsts }
    }
}

/// Computes values for a stretch's first work-item, and shortens the stretch to where they change their ways.
struct Measure<'a> {
    stretches: &'a Stretches,
    builder: &'a Builder,
    substitutes: &'a Substitutes,
    /// How many work-items follow the first.
    further: Value,
}

impl Measure<'_> {
    fn limit(&mut self, further: Value) {
        let least = |ty: Type, left, right| self.builder.intrinsic("llvm.umin", &[ty], &[left, right]);
        let further = least(further.ty(), further, further.ty().constant(MAX_GROUP_ITEMS.into()));
        self.further = least(Type::int(32), self.further, self.builder.resize(further, 32));
    }

    fn stop_at_overflow(&mut self, value: Value, is_signed: bool) {
        let largest = value.ty().constant(u64::MAX >> (64 - bits(value) + u32::from(is_signed)));
        self.limit(self.builder.sub(largest, value));
    }

    fn steady(&self, value: Value) -> Value {
        self.builder.freeze(recompute(self.builder, value, self.substitutes))
    }

    /// It is built anew. The original may promise not to overflow, under a condition that the first work-item fails.
    fn rising(&mut self, value: Value) -> Value {
        use Opcode::*;
        match value.opcode() {
            Some(opcode @ (LLVMTrunc | LLVMZExt | LLVMSExt)) => {
                let narrow = self.rising(value.operand(0));
                if opcode != LLVMTrunc {
                    self.stop_at_overflow(narrow, opcode == LLVMSExt);
                }
                self.builder.cast(opcode, narrow, value.ty())
            }
            Some(opcode @ (LLVMAdd | LLVMSub)) => {
                let own =
                    self.stretches.rising_operand(value, &mut 1).expect("the value has been found to rise");
                self.builder.binary(
                    opcode,
                    self.rising(value.operand(own)),
                    self.steady(value.operand(1 - own)),
                )
            }
            _ => self.steady(value),
        }
    }

    fn first(&mut self, index: Value) -> (Value, Value, bool) {
        use Opcode::*;
        let (builder, ty) = (self.builder, index.ty());
        if is_query(index, Query::Lane) {
            let lane = self.steady(index);
            self.limit(builder.and(builder.not(lane), ty.constant(LEAST_PERIOD - 1)));
            return (index, lane, true);
        }
        let opcode = index.opcode().expect("an index is an instruction");
        let (value, by, one) = (self.rising(index.operand(0)), self.steady(index.operand(1)), ty.constant(1));
        let further = match opcode {
            // Until a carry leaves the mask's lowest ones, or the bits that are shifted out.
            LLVMAnd => builder.and(builder.not(value), builder.and(by, builder.not(builder.add(by, one)))),
            LLVMLShr | LLVMAShr => builder.and(builder.not(value), builder.sub(builder.shl(one, by), one)),
            _ => {
                let is_signed = matches!(opcode, LLVMSDiv | LLVMSRem);
                self.stop_at_overflow(value, is_signed);
                let is_ordinary = match is_signed {
                    true => builder.compare(IntTest::LLVMIntSGE, builder.or(value, by), ty.zero()),
                    false => Value::bool(true),
                };
                let remainder = builder.binary(if is_signed { LLVMSRem } else { LLVMURem }, value, by);
                let further = builder.sub(builder.sub(by, one), remainder);
                builder.select(builder.and(is_ordinary, builder.nonzero(by)), further, ty.zero())
            }
        };
        self.limit(further);
        (index, builder.binary(opcode, value, by), matches!(opcode, LLVMAnd | LLVMURem | LLVMSRem))
    }
}

/// The pointer of a load or store that may be in global memory.
pub fn global_pointer(access: Value) -> Option<Value> {
    let pointer = match access.opcode()? {
        Opcode::LLVMLoad => access.operand(0),
        Opcode::LLVMStore => access.operand(1),
        _ => return None,
    };
    matches!(space_of(pointer), Space::Global | Space::Generic).then_some(pointer)
}

/// Along x, if the query has a direction.
fn is_query(value: Value, wanted: Query) -> bool {
    matches!(Marker::of(value), Some(Marker::Query { query, dimension: 0 }) if query == wanted)
}

/// As the mask that stands for `% n` is. Any other mask that is not constant may well have few low bits.
fn is_one_less(mask: Value) -> bool {
    let ends_in = |opcode, number| mask.is_op(opcode) && mask.operand(1).as_int() == Some(number);
    ends_in(Opcode::LLVMSub, 1) || ends_in(Opcode::LLVMAdd, -1)
}

fn bits(integer: Value) -> u32 {
    integer.ty().int_bits().unwrap_or(64)
}
