//! Combining operands within a warp.

use super::resident::{place_in_block, query};
use crate::analysis::flow::is_consumed;
use crate::combine::{Candidate, StandIn, Update};
use crate::form::{AtomicCall, Query};
use crate::ir::{Builder, Type, Value};

const LANES: u32 = 32;

fn nvvm(builder: &Builder, name: &str, arguments: &[Value]) -> Value {
    builder.intrinsic(&format!("llvm.nvvm.{name}"), &[], arguments)
}

/// A 32- or 64-bit value of another lane.
fn shuffle(builder: &Builder, mask: Value, value: Value, lane: Value) -> Value {
    let half = |part| {
        nvvm(builder, "shfl.sync.idx.i32", &[mask, builder.resize(part, 32), lane, Value::u32(LANES - 1)])
    };
    if value.ty() == Type::int(32) {
        return half(value);
    }
    let shift = Value::u64(32);
    let [low, high] = [value, builder.lshr(value, shift)].map(|part| builder.resize(half(part), 64));
    builder.or(low, builder.shl(high, shift))
}

/// Folds the operands of a warp, all of whose lanes come here. Its first lane then runs `finish`.
pub fn reduce(builder: &Builder, update: Update, operand: Value, finish: impl FnOnce(&Builder, Value)) {
    let ((thread, threads), lane) = (place_in_block(builder), query(builder, Query::Lane, 0));
    // A block's last warp may be short.
    let after_start = builder.sub(threads, builder.sub(thread, lane));
    let lanes = builder.intrinsic("llvm.umin", &[Type::int(32)], &[after_start, Value::u32(LANES)]);
    let mask = builder.lshr(Type::int(32).all_ones(), builder.sub(Value::u32(LANES), lanes));
    let total = [16, 8, 4, 2, 1].into_iter().fold(operand, |own, distance| {
        let source = builder.add(lane, Value::u32(distance));
        let exists = builder.below(source, lanes);
        let other = shuffle(builder, mask, own, builder.select(exists, source, lane));
        builder.select(exists, update.apply(builder, own, other), own)
    });
    builder.when(builder.equal(lane, Value::u32(0)), |builder| finish(builder, total));
}

/// The active lanes with the same address, or only this one if it is far from the first lane's.
/// Matching takes as long for each half of an address.
fn peers(builder: &Builder, active: Value, address: Value) -> Value {
    let [low, high] = [address, builder.lshr(address, Value::u64(32))].map(|half| builder.resize(half, 32));
    let is_near = builder.equal(high, shuffle(builder, active, high, first_of(builder, active)));
    let near = nvvm(builder, "vote.ballot.sync", &[active, is_near]);
    let alike = nvvm(builder, "match.any.sync.i32", &[active, low]);
    builder.select(is_near, builder.and(alike, near), nvvm(builder, "read.ptx.sreg.lanemask.eq", &[]))
}

fn first_of(builder: &Builder, lanes: Value) -> Value {
    builder.intrinsic("llvm.cttz", &[Type::int(32)], &[lanes, Value::bool(true)])
}

/// For a sum whose operand is the same in every lane: the lanes that have the same cell make one atomic.
pub fn aggregate(call: AtomicCall, Candidate { written, update, .. }: Candidate, stand_in: StandIn) {
    let (builder, int32) = (&Builder::before(call.call), Type::int(32));
    let operand = update.operand(builder, written, call.operand);
    let times_lanes = |mask| {
        let count = builder.intrinsic("llvm.ctpop", &[int32], &[mask]);
        builder.mul(operand, builder.resize(count, update.ty.bits()))
    };
    let active = nvvm(builder, "activemask", &[]);
    let peers = peers(builder, active, builder.address(call.cell));
    let first = first_of(builder, peers);
    let leads = builder.equal(query(builder, Query::Lane, 0), first);
    let amount = times_lanes(peers);
    let mut old =
        builder.choose(leads, |builder| stand_in.emit(builder, call.cell, amount), |_| update.bits().zero());
    if is_consumed(call.call) {
        let earlier = builder.and(peers, nvvm(builder, "read.ptx.sreg.lanemask.lt", &[]));
        old = builder.add(shuffle(builder, active, old, first), times_lanes(earlier));
    }
    call.call.replace_with(builder.pair(old, Value::bool(false)));
}
