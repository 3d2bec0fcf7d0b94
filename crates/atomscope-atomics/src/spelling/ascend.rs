use super::{Spelling, legacy_name, operands};
use crate::lowering::Primitive;
use crate::{Flavor, Operation, Order, Scope, Space, Support, Target, Type};

/// What dav-3510 has: a SIMT atomic, or else a copy in an atomic mode.
pub fn ascend(primitive: &Primitive) -> Spelling {
    let Primitive::Atomic(atomic) = primitive else {
        let scope = if primitive.sufficient_scope() <= Scope::Group { Scope::Group } else { Scope::Device };
        let code = format!("{}()", fence_name(scope));
        return Spelling::new(primitive, code, Order::SeqCst, scope);
    };
    let mut candidates = [atomic.operation.flavor, Flavor::Dma]
        .into_iter()
        .map(|flavor| Operation { flavor, ..atomic.operation });
    let has = |operation, space| Target::Dav3510.support(operation, space) == Support::Native;
    let Some(operation) = candidates.find(|&operation| has(operation, atomic.space)) else {
        let spelling = Spelling::lacking(atomic.operation);
        return spelling.remark_if(has(atomic.operation, Space::Global), "except in global memory");
    };
    let name = function_name(operation);
    if operation.flavor == Flavor::Dma {
        let code = format!("{name}(); AscendC::DataCopy(global, local, count); AscendC::SetAtomicNone()");
        return Spelling { code: Some(code), remarks: vec!["for whole tensors, with no old value".into()] };
    }
    // The memory decides how far it reaches.
    let scope = match atomic.space {
        Space::Shared => primitive.sufficient_scope().max(Scope::Group),
        _ => Scope::Device,
    };
    Spelling::new(primitive, format!("{name}({})", operands(operation.op)), Order::Relaxed, scope)
        .remark_if(!Target::Dav3510.returns_old_value(operation), "the result must not be used")
}

pub(crate) fn fence_name(scope: Scope) -> &'static str {
    if scope <= Scope::Group { "asc_threadfence_block" } else { "asc_threadfence" }
}

/// For an operation that some Ascend chip has.
pub(crate) fn function_name(Operation { op, ty, flavor }: Operation) -> String {
    let name = if op.is_cas() { "Cas" } else { legacy_name(op).unwrap_or(op.name()) };
    match flavor {
        Flavor::Dma => format!("AscendC::SetAtomic{name}<{}>", dma_type_name(ty)),
        Flavor::Scalar => format!("AscendC::Atomic{name}"),
        _ => format!("asc_atomic_{}", name.to_lowercase()),
    }
}

fn dma_type_name(ty: Type) -> String {
    match ty {
        Type::F32 => "float".into(),
        Type::F16 => "half".into(),
        Type::Bf16 => "bfloat16_t".into(),
        _ => format!("int{}_t", ty.bits()),
    }
}
