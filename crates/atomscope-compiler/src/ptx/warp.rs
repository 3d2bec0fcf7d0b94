//! Combining operands within a warp.

use super::resident::{place_in_block, query};
use crate::analysis::flow::dependents;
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

/// For a sum whose operand is the same in every lane: the lanes with the first lane's cell make one
/// atomic. A hot cell is likely to be that one, and finding all equal cells would cost spread ones much more.
pub fn aggregate(call: AtomicCall, Candidate { written, update, .. }: Candidate, stand_in: StandIn) {
    let (builder, int32) = (&Builder::before(call.call), Type::int(32));
    let operand = update.operand(builder, written, call.operand);
    let times_lanes = |mask| {
        let count = builder.intrinsic("llvm.ctpop", &[int32], &[mask]);
        builder.mul(operand, builder.resize(count, update.ty.bits()))
    };
    let active = nvvm(builder, "activemask", &[]);
    let first = builder.intrinsic("llvm.cttz", &[int32], &[active, Value::bool(true)]);
    let address = builder.address(call.cell);
    let joins = builder.equal(address, shuffle(builder, active, address, first));
    let joined = nvvm(builder, "vote.ballot.sync", &[active, joins]);

    let acts = builder.or(builder.not(joins), builder.equal(query(builder, Query::Lane, 0), first));
    let amount = builder.select(joins, times_lanes(joined), operand);
    let mut old =
        builder.choose(acts, |builder| stand_in.emit(builder, call.cell, amount), |_| update.bits().zero());
    if !dependents(call.call).consumers.is_empty() {
        let earlier = builder.and(joined, nvvm(builder, "read.ptx.sreg.lanemask.lt", &[]));
        old = builder.select(
            joins,
            builder.add(shuffle(builder, active, old, first), times_lanes(earlier)),
            old,
        );
    }
    call.call.replace_with(builder.pair(old, Value::bool(false)));
}
