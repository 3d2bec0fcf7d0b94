//! Atomics and fences in unchecked CPU code. An atomic in global memory is always atomic for the whole
//! machine, whatever its scope, as it mostly is on a GPU.

use atomscope_atomics::{Arithmetic, Atomic, Op, Order, Scope, Space, Target};

use super::cluster;
use super::lower::is_shared;
use crate::arithmetic::{self, retry_loop, seldom_writes, unless_unchanged};
use crate::form::AtomicCall;
use crate::ir::{Builder, Opcode, Ordering, RmwOp, Value};
use crate::shared_layout::Layout;

fn ordering(order: Order) -> Ordering {
    match order {
        Order::Relaxed => Ordering::LLVMAtomicOrderingMonotonic,
        Order::Acquire => Ordering::LLVMAtomicOrderingAcquire,
        Order::Release => Ordering::LLVMAtomicOrderingRelease,
        Order::AcqRel => Ordering::LLVMAtomicOrderingAcquireRelease,
        Order::SeqCst => Ordering::LLVMAtomicOrderingSequentiallyConsistent,
    }
}

pub fn fence(builder: &Builder, order: Order, scope: Scope) {
    if order != Order::Relaxed {
        builder.fence(ordering(order), scope < Scope::Cluster);
    }
}

pub fn lower(builder: &Builder, call: AtomicCall, atomic: Atomic, target: Target, layout: &Layout) -> Value {
    let order = atomic.sufficient_order();
    let arithmetic_in = |space| target.arithmetic(atomic.operation, space);
    // Only this thread can reach a cluster's memory, and it changes work-items only where they wait.
    let unshared = |builder: &Builder| arithmetic::plain_update(builder, arithmetic_in(Space::Shared), call);
    let global = |builder: &Builder| in_global_memory(builder, arithmetic_in(Space::Global), call, order);
    let old = match atomic.space {
        Space::Shared | Space::Private => unshared(builder),
        Space::Generic if arithmetic_in(Space::Shared) != arithmetic_in(Space::Global) => {
            let in_shared =
                builder.or(is_shared(builder, call.cell, layout), cluster::holds(builder, call.cell));
            builder.choose(in_shared, unshared, global)
        }
        Space::Generic | Space::Global => global(builder),
    };
    call.result(builder, old)
}

/// As in a claim on a slot of a hash table, or in a retry loop that learns the cell's value by failing.
fn starts_from_guess(expected: Value) -> bool {
    expected.is_constant()
        || expected.is_op(Opcode::LLVMPHI) && expected.operands().into_iter().any(Value::is_constant)
}

fn in_global_memory(builder: &Builder, arithmetic: Arithmetic, call: AtomicCall, order: Order) -> Value {
    let AtomicCall { cell, operand, expected, .. } = call;
    let bytes = arithmetic.ty.bytes();
    let load = |order| builder.load(operand.ty(), cell).aligned(bytes).ordered(ordering(order));
    let exchange = |builder: &Builder, expected, new| {
        let orderings = (ordering(order), ordering(order.for_read()));
        builder.extract(builder.compare_exchange(cell, expected, new, orderings), 0)
    };
    let native = match arithmetic.op {
        Op::Load => return load(order),
        Op::Store => {
            builder.store(operand, cell).aligned(bytes).ordered(ordering(order));
            return operand;
        }
        // One that fails is only a read, and a locked instruction costs far more.
        Op::Cas | Op::WeakCas if starts_from_guess(expected) => {
            let held = load(order.for_read());
            return builder.choose(
                builder.equal(held, expected),
                |builder| exchange(builder, expected, operand),
                |_| held,
            );
        }
        Op::Cas | Op::WeakCas => return exchange(builder, expected, operand),
        Op::Exchange => Some(RmwOp::LLVMAtomicRMWBinOpXchg),
        _ if arithmetic.ty.is_float() => None,
        Op::Add => Some(RmwOp::LLVMAtomicRMWBinOpAdd),
        Op::Sub => Some(RmwOp::LLVMAtomicRMWBinOpSub),
        Op::And => Some(RmwOp::LLVMAtomicRMWBinOpAnd),
        Op::Or => Some(RmwOp::LLVMAtomicRMWBinOpOr),
        Op::Xor => Some(RmwOp::LLVMAtomicRMWBinOpXor),
        Op::Nand | Op::Min | Op::Max | Op::Inc | Op::Dec => None,
    };
    match native {
        Some(op) => builder.read_modify_write(op, cell, operand, ordering(order)),
        None => {
            let update =
                |builder: &Builder, old| arithmetic::apply(builder, arithmetic, old, operand, expected);
            let may_only_read = order == Order::Relaxed && seldom_writes(arithmetic.op);
            retry_loop(builder, load(Order::Relaxed), update, |builder, expected, new| match may_only_read {
                true => unless_unchanged(builder, expected, new, |builder| exchange(builder, expected, new)),
                false => exchange(builder, expected, new),
            })
        }
    }
}
