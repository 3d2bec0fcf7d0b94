use super::{Spelling, legacy_name, operands, orders, standard_form, threadfence};
use crate::lowering::{Fence, Primitive};
use crate::{Atomic, Flavor, Op, Operation, Order, Scope, Spaces, Type};

/// The `atomicAdd` family where it is exact, and otherwise clang's builtins.
pub fn hip(primitive: &Primitive) -> Spelling {
    let atomic = match primitive {
        Primitive::Atomic(atomic) => atomic,
        Primitive::Fence(fence) => return self::fence(primitive, fence),
    };
    let is_exact = |_: &Spelling| {
        atomic.sufficient_order() == Order::Relaxed && primitive.sufficient_scope() >= Scope::Device
    };
    let legacy = legacy(primitive, atomic);
    let best = legacy.clone().filter(is_exact).or_else(|| builtin(primitive, atomic)).or(legacy);
    best.unwrap_or_else(|| Spelling::lacking(atomic.operation))
}

fn fence(primitive: &Primitive, fence: &Fence) -> Spelling {
    let (order, scope) = (primitive.sufficient_order(), primitive.sufficient_scope());
    let space = match fence.spaces {
        Spaces::SHARED => r#", "local""#,
        Spaces::GLOBAL => r#", "global""#,
        _ => "",
    };
    let (legacy, reach) = threadfence(scope);
    let code = match order {
        Order::Relaxed => {
            return Spelling { code: None, remarks: vec!["a relaxed fence does nothing".into()] };
        }
        Order::SeqCst if reach == scope && space.is_empty() => legacy.into(),
        _ => format!(r#"__builtin_amdgcn_fence({}, "{}"{space})"#, order_name(order), scope.amdgcn_name()),
    };
    Spelling::new(primitive, code, order, scope)
}

fn legacy(primitive: &Primitive, atomic: &Atomic) -> Option<Spelling> {
    let Operation { op, ty, flavor } = atomic.operation;
    let is_narrow_float = matches!(ty.element(), Type::F16 | Type::Bf16);
    let negates = op == Op::Sub && is_narrow_float;
    let exists = match (op, ty) {
        (Op::Inc | Op::Dec, _) => ty == Type::U32,
        (_, Type::I32 | Type::U32 | Type::U64 | Type::F32 | Type::F64) | (Op::Min | Op::Max, Type::I64) => {
            true
        }
        (Op::Add | Op::Sub, _) => is_narrow_float,
        _ => false,
    };
    let name = legacy_name(if negates { Op::Add } else { op }).filter(|_| exists)?;
    let family = match flavor {
        _ if is_narrow_float => "unsafeAtomic",
        Flavor::Unsafe => "unsafeAtomic",
        Flavor::Safe => "safeAtomic",
        _ => "atomic",
    };
    let has_system_form = family == "atomic" && !matches!(op, Op::Inc | Op::Dec);
    let (suffix, scope) = match primitive.sufficient_scope() {
        Scope::System if has_system_form => ("_system", Scope::System),
        _ => ("", Scope::Device),
    };
    let code = format!("{family}{name}{suffix}({})", if negates { "p, -v" } else { operands(op) });
    let spelling = Spelling::new(primitive, code, Order::Relaxed, scope);
    let is_short = scope < primitive.sufficient_scope();
    (!is_short || is_narrow_float).then(|| spelling.compare_nan(atomic.operation, family != "atomic"))
}

fn builtin(primitive: &Primitive, atomic: &Atomic) -> Option<Spelling> {
    let (Operation { op, ty, .. }, scope) = (atomic.operation, primitive.sufficient_scope());
    let (orders, text, (hip, scoped)) = (orders(atomic, order_name), scope.amdgcn_name(), scope_names(scope));
    let code = match op {
        _ if !ty.is_integer() && !matches!(ty, Type::F32 | Type::F64) => return None,
        Op::Inc | Op::Dec if !matches!(ty, Type::U32 | Type::U64) => return None,
        Op::Inc | Op::Dec => {
            let cell = if ty == Type::U64 { "(uint64_t *)p" } else { "p" };
            format!(r#"__builtin_amdgcn_atomic_{op}{}({cell}, v, {orders}, "{text}")"#, ty.bits())
        }
        Op::Nand => format!("__scoped_atomic_fetch_nand(p, v, {orders}, __MEMORY_SCOPE_{scoped})"),
        _ => {
            let (name, arguments) = standard_form(op, "&e");
            format!("__hip_atomic_{name}(p, {arguments}{orders}, __HIP_MEMORY_SCOPE_{hip})")
        }
    };
    Some(
        Spelling::new(primitive, code, atomic.sufficient_order(), scope).compare_nan(atomic.operation, false),
    )
}

fn order_name(order: Order) -> String {
    format!("__ATOMIC_{}", order.name().to_uppercase())
}

/// After `__HIP_MEMORY_SCOPE_`, and after `__MEMORY_SCOPE_`.
fn scope_names(scope: Scope) -> (&'static str, &'static str) {
    match scope {
        Scope::Thread => ("SINGLETHREAD", "SINGLE"),
        Scope::Wave => ("WAVEFRONT", "WVFRNT"),
        Scope::Group => ("WORKGROUP", "WRKGRP"),
        Scope::Cluster => ("CLUSTER", "CLUSTR"),
        Scope::Device => ("AGENT", "DEVICE"),
        Scope::System => ("SYSTEM", "SYSTEM"),
    }
}
