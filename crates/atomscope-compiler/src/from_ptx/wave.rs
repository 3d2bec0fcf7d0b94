//! Shuffles, votes, matches, barriers and the special registers.

use atomscope_atomics::{Scope, Spaces};
use atomscope_image::WaveOp;
use atomscope_image::asynchronous::NamedBarrier;

use super::parse::Operand;
use super::registers::PtxType;
use super::translate::Step;
use super::{Result, Unknown};
use crate::form::Query;
use crate::ir::{IntTest, Type, Value};

const WARP: u32 = 32;
const WORD: PtxType = PtxType::U32;
const PREDICATE: PtxType = PtxType::PREDICATE;

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    let builder = step.builder;
    if matches!(step.name, "bar" | "barrier") && !step.take("warp") {
        return barrier(step, operands);
    }
    require_warps(step)?;
    let (mask, operands) = match operands.split_last() {
        Some((mask, rest)) if step.take("sync") => (Some(step.read(mask, WORD)?), rest),
        _ => (None, operands),
    };
    let call = |op: WaveOp, value: Value, lane: Value| {
        let (masked, mask) = (Value::u32(mask.is_some().into()), mask.unwrap_or(Value::u32(0)));
        let arguments =
            [Value::u32(op as u32), masked, builder.resize(mask, 64), builder.resize(value, 64), lane];
        builder.resize(step.marker(Type::int(64), "wave", &arguments), 32)
    };
    let zero = Value::u32(0);
    let ballot = |vote| call(WaveOp::Ballot, vote, zero);
    if let ("bar", []) = (step.name, operands) {
        call(WaveOp::Sync, zero, zero);
        return Ok(());
    }
    if let ("elect", [to]) = (step.name, operands) {
        step.native_since((9, 0))?;
        let first = builder.intrinsic(
            "llvm.cttz",
            &[Type::int(32)],
            &[ballot(Value::bool(true)), Value::bool(false)],
        );
        let is_first = builder.equal(first, special_register(step, "%laneid")?);
        return step.write_with_predicate(to, WORD, first, is_first);
    }
    let ty = step.take_type()?;
    match (step.name, operands) {
        ("activemask", [to]) => step.write(to, WORD, ballot(Value::bool(true))),
        ("shfl", [to, value, lane, bounds]) => {
            let (source, in_range) = shuffle_source(step, step.read(lane, WORD)?, step.read(bounds, WORD)?)?;
            step.write_with_predicate(
                to,
                WORD,
                call(WaveOp::Shuffle, step.read(value, WORD)?, source),
                in_range,
            )
        }
        ("vote", [to, vote]) => {
            let vote = step.read(vote, PREDICATE)?;
            let nobody = |vote| builder.equal(ballot(vote), zero);
            let result = match step.take_any(&["ballot", "all", "any", "uni"]).ok_or(Unknown)? {
                "ballot" => ballot(vote),
                "all" => nobody(builder.not(vote)),
                "any" => builder.not(nobody(vote)),
                _ => builder.or(nobody(vote), nobody(builder.not(vote))),
            };
            step.write(to, ty, result)
        }
        ("match", [to, value]) => {
            let equals = call(WaveOp::Match, step.read(value, ty)?, zero);
            if step.take_any(&["any", "all"]).ok_or(Unknown)? == "any" {
                return step.write(to, WORD, equals);
            }
            let all_equal = builder.equal(equals, ballot(Value::bool(true)));
            step.write_with_predicate(to, WORD, builder.select(all_equal, equals, zero), all_equal)
        }
        _ => Err(Unknown),
    }
}

/// PTX has no masks for 64 lanes.
fn require_warps(step: &Step) -> Result {
    (step.target.wave_width() == WARP).then_some(()).ok_or(Unknown)
}

pub fn query(step: &Step, query: Query, dimension: u32) -> Value {
    step.marker(Type::int(64), "query", &[Value::u32(query as u32), Value::u32(dimension)])
}

/// The lane to read, and whether it is the one asked for. `bounds` has the last lane of a segment in its
/// first byte, and in its second the bits that name the segment.
fn shuffle_source(step: &Step, operand: Value, bounds: Value) -> Result<(Value, Value)> {
    let builder = step.builder;
    let as_lane = |value| builder.and(value, Value::u32(WARP - 1));
    let (lane, operand) = (builder.resize(query(step, Query::Lane, 0), 32), as_lane(operand));
    let segment = as_lane(builder.lshr(bounds, Value::u32(8)));
    let in_own_segment =
        |index| builder.or(builder.and(lane, segment), builder.and(index, builder.not(segment)));
    let (wanted, test) = match step.take_any(&["up", "down", "bfly", "idx"]).ok_or(Unknown)? {
        "up" => (builder.sub(lane, operand), IntTest::LLVMIntSGE),
        "down" => (builder.add(lane, operand), IntTest::LLVMIntSLE),
        "bfly" => (builder.xor(lane, operand), IntTest::LLVMIntSLE),
        _ => (in_own_segment(operand), IntTest::LLVMIntSLE),
    };
    let in_range = builder.compare(test, wanted, in_own_segment(as_lane(bounds)));
    Ok((builder.select(in_range, wanted, lane), in_range))
}

/// Barrier 0 for the whole block is the ordinary barrier, and any other a named one.
fn barrier(step: &Step, operands: &[Operand]) -> Result {
    let builder = step.builder;
    step.take("cta");
    let marker = if step.take("aligned") || step.name == "bar" { "barrier" } else { "unaligned_barrier" };
    let form = step.take_any(&["sync", "arrive", "red"]).ok_or(Unknown)?;
    let (which, vote) = match operands {
        [to, which @ .., holds] if form == "red" => (which, Some((to, step.read(holds, PREDICATE)?))),
        _ => (operands, None),
    };
    let count = |holds: Value| match which {
        [Operand::Bits(0)] if form != "arrive" => {
            let arguments =
                [builder.resize(holds, 32), Value::u32(Spaces::ALL.flags()), Value::u32(Scope::Group as u32)];
            Ok(step.marker(Type::int(32), marker, &arguments))
        }
        _ => named_barrier(step, which, form != "arrive", holds),
    };
    let Some((to, holds)) = vote else { return count(Value::bool(false)).map(drop) };
    let result = match step.take_any(&["popc", "and", "or"]).ok_or(Unknown)? {
        "popc" => count(holds)?,
        "and" => builder.not(builder.nonzero(count(builder.not(holds))?)),
        _ => builder.nonzero(count(holds)?),
    };
    step.write(to, step.take_type()?, result)
}

/// `which` is the barrier's number, and perhaps how many threads meet. Returns for how many `holds` did.
fn named_barrier(step: &Step, which: &[Operand], waits: bool, holds: Value) -> Result<Value> {
    step.native_since((7, 0))?;
    let builder = step.builder;
    let (number, count) = match which {
        [number] if waits => (number, Value::u64(0)),
        [number, count] => (
            number,
            builder.or(builder.shl(step.word(count)?, Value::u64(32)), Value::u64(NamedBarrier::IS_COUNTED)),
        ),
        _ => return Err(Unknown),
    };
    let flags =
        builder.or(builder.resize(holds, 64), Value::u64(if waits { NamedBarrier::WAITS } else { 0 }));
    let [op, masked] = [WaveOp::NamedBarrier as u32, 1].map(Value::u32);
    let arguments =
        [op, masked, Value::u64(u32::MAX.into()), builder.or(count, flags), step.read(number, WORD)?];
    Ok(builder.resize(step.marker(Type::int(64), "wave", &arguments), 32))
}

/// Those that describe the launch. Ones that describe the chip, such as `%smid`, are left to the chip.
pub fn special_register(step: &Step, name: &str) -> Result<Value> {
    let builder = step.builder;
    let along = |which, axis| {
        let dimension = ["x", "y", "z"].iter().position(|each| *each == axis).ok_or(Unknown)?;
        Ok(query(step, which, dimension as u32))
    };
    let high = |both| builder.lshr(both, Value::u64(32));
    match name.split_once('.').unwrap_or((name, "")) {
        ("%tid", axis) => return along(Query::LocalId, axis),
        ("%ntid", axis) => return along(Query::GroupSize, axis),
        ("%ctaid", axis) => return along(Query::GroupId, axis),
        ("%nctaid", axis) => return along(Query::GroupCount, axis),
        ("%clock" | "%clock64", "") => return Ok(query(step, Query::Clock, 0)),
        ("%globaltimer" | "%globaltimer_lo", "") => {
            return Ok(query(step, Query::Clock, Query::IN_NANOSECONDS));
        }
        ("%globaltimer_hi", "") => return Ok(high(query(step, Query::Clock, Query::IN_NANOSECONDS))),
        ("%clock_hi", "") => return Ok(high(query(step, Query::Clock, 0))),
        ("%dynamic_smem_size", "") => return Ok(query(step, Query::DynamicSharedBytes, 0)),
        _ => require_warps(step)?,
    }
    let lane = builder.resize(query(step, Query::Lane, 0), 32);
    let from_lane = |bits: u32| builder.shl(Value::u32(bits), lane);
    Ok(match name {
        "WARP_SZ" => Value::u32(WARP),
        "%laneid" => lane,
        "%lanemask_eq" => from_lane(1),
        "%lanemask_ge" => from_lane(!0),
        "%lanemask_gt" => from_lane(!1),
        "%lanemask_lt" => builder.not(from_lane(!0)),
        "%lanemask_le" => builder.not(from_lane(!1)),
        // The chip may number warps in any way, and programs assume this one.
        "%warpid" => {
            let index = (0..3).rev().fold(Value::u64(0), |outer, axis| {
                let start = builder.mul(outer, query(step, Query::GroupSize, axis));
                builder.add(start, query(step, Query::LocalId, axis))
            });
            builder.lshr(index, Value::u64(WARP.ilog2().into()))
        }
        _ => return Err(Unknown),
    })
}
