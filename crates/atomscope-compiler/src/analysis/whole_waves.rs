//! Values that a wave's lanes have in common although they come from the work-item's id, as `threadIdx.x / 32` does.
//! That holds only if a group's rows are whole waves, which the launch has to show.

use super::recomputable::Recomputable;
use crate::form::{Marker, Query};
use crate::ir::{IntTest, Opcode, Value};

const LANES: i64 = 32;

pub fn is_common_to_wave(value: Value) -> bool {
    use Opcode::*;
    let constant = || value.operand(1).as_int();
    let drops_lane = match (value.opcode(), Marker::of(value)) {
        (_, Some(Marker::Query { query: Query::LocalId, dimension })) => return dimension > 0,
        (Some(LLVMLShr | LLVMAShr), _) => constant().is_some_and(|shift| shift >= LANES.ilog2().into()),
        // A signed division rounds a negative number the other way, but ids are not negative.
        (Some(LLVMUDiv | LLVMSDiv | LLVMAnd), _) => constant().is_some_and(|each| each % LANES == 0),
        (Some(LLVMICmp), _) => {
            use IntTest::*;
            matches!(value.int_test(), LLVMIntULT | LLVMIntSLT | LLVMIntUGE | LLVMIntSGE)
                && is_whole_waves(value.operand(1))
        }
        _ => false,
    };
    drops_lane && Recomputable::of(value).is_some() && is_lane_past_whole_waves(value.operand(0))
}

fn is_wide_cast(value: Value) -> bool {
    matches!(value.opcode(), Some(Opcode::LLVMZExt | Opcode::LLVMSExt | Opcode::LLVMTrunc))
        && value.ty().int_bits() >= Some(16)
}

/// Whether the value is the lane's number, plus a multiple of the width that the wave has in common.
fn is_lane_past_whole_waves(value: Value) -> bool {
    let is_sum =
        |lane, rest| is_lane_past_whole_waves(value.operand(lane)) && is_whole_waves(value.operand(rest));
    match Marker::of(value) {
        Some(marker) => matches!(marker, Marker::Query { query: Query::LocalId, dimension: 0 }),
        None if is_wide_cast(value) => is_lane_past_whole_waves(value.operand(0)),
        None => value.is_op(Opcode::LLVMAdd) && (is_sum(0, 1) || is_sum(1, 0)),
    }
}

/// Whether the value is such a multiple.
fn is_whole_waves(value: Value) -> bool {
    let is_common = |each: Value| {
        let inner = if is_wide_cast(each) { each.operand(0) } else { each };
        Recomputable::is_group_uniform(each) || is_common_to_wave(inner)
    };
    let is_product = |whole, factor| is_whole_waves(value.operand(whole)) && is_common(value.operand(factor));
    match (value.opcode(), Marker::of(value)) {
        (_, Some(marker)) => matches!(marker, Marker::Query { query: Query::GroupSize, dimension: 0 }),
        (Some(Opcode::LLVMMul), _) => is_product(0, 1) || is_product(1, 0),
        (Some(Opcode::LLVMAdd), _) => value.operands().into_iter().all(is_whole_waves),
        _ if is_wide_cast(value) => is_whole_waves(value.operand(0)),
        _ => value.as_int().is_some_and(|each| each % LANES == 0),
    }
}
