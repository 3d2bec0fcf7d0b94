//! NVIDIA chips, in the opcodes of [`ptx`]. `tests/nvidia_rows.rs` holds every answer against `ptxas`
//! and `nvdisasm`.

use super::ptx::{self, Extensions, Qualifiers};
use super::{Lowering, Occurrence, Primitive};
use crate::{Atomic, Space, Support, Target};

pub fn lower(target: Target, occurrence: &Occurrence) -> Lowering {
    let primitive = &occurrence.primitive;
    let Primitive::Atomic(atomic) = primitive else {
        let scope = primitive.sufficient_scope();
        if !target.has_scope(scope) {
            return Lowering::new(Support::Unsupported, None);
        }
        return Lowering::new(Support::Native, ptx::fence(primitive.sufficient_order(), scope));
    };
    if !target.has(atomic) {
        return Lowering::new(Support::Unsupported, None);
    }
    let support = target.support(atomic.operation, atomic.space);
    let direct = direct_suffix(target, atomic);
    let suffix =
        direct.clone().unwrap_or_else(|| ptx::compare_exchange_suffix(atomic.operation.ty.bits().max(32)));
    let steps: Vec<String> =
        ptx::leading_fence(atomic).into_iter().chain([opcode(atomic, &suffix)]).collect();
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

/// The atomic's whole opcode, given its end.
pub fn opcode(atomic: &Atomic, suffix: &str) -> String {
    Qualifiers::of(atomic).opcode(ptx::mnemonic(atomic.operation.op), suffix)
}

/// The end of the one instruction that does the operation on this chip, if there is one.
pub fn direct_suffix(target: Target, atomic: &Atomic) -> Option<String> {
    ptx::suffix(atomic.operation.op, atomic.operation.ty, Extensions::of(target, atomic.space))
}
