//! NVIDIA chips, by the mapping of NVIDIA's atomics ABI: sequential consistency is `fence.sc` and then
//! an acquire. `tests/nvidia_rows.rs` holds every answer against `ptxas` and `nvdisasm`.

use super::{Lowering, Occurrence, Primitive};
use crate::{Atomic, Op, Operation, Order, Scope, Space, Support, Target, Type};

pub fn lower(target: Target, occurrence: &Occurrence) -> Lowering {
    let primitive = &occurrence.primitive;
    let Primitive::Atomic(atomic) = primitive else {
        let scope = primitive.sufficient_scope();
        if !target.has_scope(scope) {
            return Lowering::new(Support::Unsupported, None);
        }
        return Lowering::new(Support::Native, fence(primitive.sufficient_order(), scope));
    };
    if !target.has(atomic) {
        return Lowering::new(Support::Unsupported, None);
    }
    let support = target.support(atomic.operation, atomic.space);
    let direct = direct_suffix(target, atomic);
    let suffix = direct.clone().unwrap_or_else(|| format!("cas.b{}", atomic.operation.ty.bits().max(32)));
    let steps: Vec<String> = leading_fence(atomic).into_iter().chain([opcode(atomic, &suffix)]).collect();
    let mut lowering = Lowering::new(support, Some(steps.join("; ")));
    match (support, atomic.space) {
        (Support::CasLoop, _) if direct.is_some() => lowering.notes.push("ptxas makes a loop of it".into()),
        (Support::Native, Space::Generic) => match target.support(atomic.operation, Space::Shared) {
            Support::Native => {}
            Support::CasLoop => lowering.notes.push("a CAS loop if the pointer is to shared memory".into()),
            Support::Unsupported => lowering.notes.push("the pointer must be to global memory".into()),
        },
        _ => {}
    }
    lowering
}

/// PTX has nothing narrower than a block.
fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Thread | Scope::Wave | Scope::Group => "cta",
        Scope::Cluster => "cluster",
        Scope::Device => "gpu",
        Scope::System => "sys",
    }
}

pub fn fence(order: Order, scope: Scope) -> Option<String> {
    let strength = if order == Order::SeqCst { "sc" } else { "acq_rel" };
    (order != Order::Relaxed && scope != Scope::Thread)
        .then(|| format!("fence.{strength}.{}", scope_name(scope)))
}

pub fn leading_fence(atomic: &Atomic) -> Option<String> {
    let scope = atomic.scope.unwrap_or(Scope::System).max(Scope::Group);
    fence(Order::SeqCst, scope).filter(|_| atomic.sufficient_order() == Order::SeqCst)
}

/// `atom.order.scope.space.suffix`, or the same of `ld` or `st`.
pub fn opcode(atomic: &Atomic, suffix: &str) -> String {
    let op = atomic.operation.op;
    let name = match op {
        Op::Load => "ld",
        Op::Store => "st",
        _ => "atom",
    };
    let order = match atomic.sufficient_order() {
        Order::SeqCst if op.reads() => Order::Acquire,
        Order::SeqCst => Order::Relaxed,
        order => order,
    };
    let space = match atomic.space {
        Space::Global => ".global",
        Space::Shared => ".shared",
        Space::Generic | Space::Private => "",
    };
    format!("{name}.{order}.{}{space}.{suffix}", scope_name(atomic.scope.unwrap_or(Scope::System)))
}

/// The end of the one PTX instruction that does the operation, if there is one. A subtraction adds the
/// negated operand.
pub fn direct_suffix(target: Target, atomic: &Atomic) -> Option<String> {
    let Operation { op, ty, .. } = atomic.operation;
    let (bits, hopper) = (ty.bits(), target.version().0 >= 9);
    let has_vectors = hopper && atomic.space != Space::Shared;
    Some(match (op, ty) {
        (Op::Load | Op::Store, _) => format!("b{bits}"),
        (Op::Cas | Op::WeakCas, _) if bits >= 16 => format!("cas.b{bits}"),
        (Op::Exchange, _) if bits >= 32 => format!("exch.b{bits}"),
        (Op::Add | Op::Sub, Type::F32 | Type::F64) => format!("add.{ty}"),
        (Op::Add | Op::Sub, Type::F16 | Type::F16x2) => format!("add.noftz.{ty}"),
        (Op::Add | Op::Sub, Type::Bf16 | Type::Bf16x2) if hopper => format!("add.noftz.{ty}"),
        (Op::Add | Op::Sub, Type::F32x2 | Type::F32x4) if has_vectors => {
            format!("add.v{}.f32", ty.elements())
        }
        (Op::Min | Op::Max, Type::F16x2 | Type::Bf16x2) if has_vectors => {
            format!("{op}.noftz.v2.{}", ty.element())
        }
        _ if !ty.is_integer() || bits < 32 => return None,
        (Op::Add | Op::Sub, _) => format!("add.u{bits}"),
        (Op::And | Op::Or | Op::Xor, _) => format!("{op}.b{bits}"),
        (Op::Min | Op::Max, _) => format!("{op}.{}{bits}", if ty.is_signed() { "s" } else { "u" }),
        (Op::Inc | Op::Dec, _) if bits == 32 => format!("{op}.u32"),
        _ => return None,
    })
}
