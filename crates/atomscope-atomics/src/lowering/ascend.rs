//! Ascend chips. Their machine code is not public, so the API's call stands for the instruction.

use super::{Lowering, Occurrence, Primitive};
use crate::spelling::ascend::{fence_name, function_name};
use crate::{Flavor, Operation, Order, Scope, Space, Support, Target};

pub fn lower(target: Target, occurrence: &Occurrence) -> Lowering {
    let primitive = &occurrence.primitive;
    let Primitive::Atomic(atomic) = primitive else {
        let scope = primitive.sufficient_scope();
        return if primitive.sufficient_order() == Order::Relaxed || scope == Scope::Thread {
            Lowering::new(Support::Native, None)
        } else if target.ascend().is_some_and(|chip| chip.has_simt) {
            Lowering::new(Support::Native, Some(fence_name(scope).into()))
        } else {
            Lowering::new(Support::Unsupported, None)
        };
    };
    if target.has(atomic) {
        let mut lowering = Lowering::new(Support::Native, Some(function_name(atomic.operation)));
        let is_simt = !matches!(atomic.operation.flavor, Flavor::Dma | Flavor::Scalar | Flavor::ScalarC);
        let is_global_only = target.support(atomic.operation, Space::Shared) == Support::Unsupported;
        if is_simt && is_global_only && atomic.space == Space::Generic {
            lowering.notes.push("the pointer must be to global memory".into());
        }
        return lowering;
    }
    let mut lowering = Lowering::new(Support::Unsupported, None);
    let others = [Flavor::Plain, Flavor::Scalar, Flavor::ScalarC, Flavor::Dma];
    let mut others = others.into_iter().map(|flavor| Operation { flavor, ..atomic.operation });
    if let Some(other) = others.find(|&other| target.support(other, atomic.space) == Support::Native) {
        let name = function_name(other);
        lowering.notes.push(match other.flavor {
            Flavor::Dma => format!("a copy under {name} does it, but returns no old value"),
            Flavor::Plain => format!("{name} does it in SIMT code"),
            _ => format!("{name} does it on the scalar unit"),
        });
    }
    lowering
}
