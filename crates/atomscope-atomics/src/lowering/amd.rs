//! AMD chips, as LLVM 22 compiles for them. `tests/amd_rows.rs` holds every answer against LLVM.

use super::{Fence, Flags, Lowering, Occurrence, Primitive};
use crate::Target::{Gfx90a, Gfx908, Gfx942, Gfx1100, Gfx1201};
use crate::{Atomic, Flavor, Op, Operation, Order, Scope, Space, Spaces, Support, Target, Type};

pub fn lower(target: Target, occurrence: &Occurrence, flags: Flags) -> Lowering {
    let atomic = match occurrence.primitive {
        Primitive::Atomic(atomic) => atomic,
        Primitive::Fence(fence) => return Lowering::new(Support::Native, fence_instructions(target, fence)),
    };
    let used = occurrence.result_used;
    let support = support(target, &atomic, used, flags);
    let Operation { op, ty, .. } = atomic.operation;
    let instruction = match support {
        Support::Native => Some(mnemonic(target, op, ty, atomic.space, used)),
        Support::CasLoop => Some(mnemonic(target, Op::Cas, ty, atomic.space, true)),
        Support::Unsupported => None,
    };
    let mut lowering = Lowering::new(support, instruction);
    if support == Support::CasLoop {
        lowering.notes.extend(way_to_native(target, &atomic, used, flags));
    }
    lowering
}

/// HIP's `unsafeAtomic*` functions, and the builtins behind `atomicInc` and `atomicDec`, grant themselves
/// what the flags would.
pub fn effective_flags(Operation { op, flavor, .. }: Operation, flags: Flags) -> Flags {
    match (op, flavor) {
        (Op::Inc | Op::Dec, _) => Flags { fine_grained_memory: false, remote_memory: true, ..flags },
        (_, Flavor::Unsafe) => Flags { ignore_denormals: true, fine_grained_memory: false, ..flags },
        _ => flags,
    }
}

/// Whether the chip's instruction works on every kind of global memory that the flags allow for.
pub fn suits_memory(target: Target, atomic: &Atomic, flags: Flags) -> bool {
    let Operation { op, ty, .. } = atomic.operation;
    let crosses_pcie = op.moves_bits() || op == Op::Add && ty.is_integer();
    let reaches_any_memory = matches!(target, Gfx942 | Gfx1201);
    let within_device = atomic.scope.is_some_and(|scope| scope != Scope::System);
    crosses_pcie
        || !flags.fine_grained_memory
        || reaches_any_memory && within_device
        || !flags.remote_memory && (reaches_any_memory || ty.is_integer())
}

/// Whether the function is a loop in its header, so that the compiler never sees the operation.
pub fn is_written_as_loop(target: Target, Operation { op, ty, flavor }: Operation) -> bool {
    ty.is_float()
        && !op.moves_bits()
        && (flavor == Flavor::Compared || flavor == Flavor::Safe && target.spec().has_unsafe_float_atomics)
}

pub fn support(target: Target, atomic: &Atomic, result_used: bool, flags: Flags) -> Support {
    let operation @ Operation { op, ty, .. } = atomic.operation;
    if atomic.space == Space::Shared {
        return target.support(operation, Space::Shared);
    }
    let by_default = target.support(operation, Space::Global);
    if by_default == Support::Unsupported || is_written_as_loop(target, operation) {
        return by_default;
    }
    let flags = effective_flags(operation, flags);
    let early = target.spec().has_unsafe_float_atomics;
    // gfx908's float adds return nothing.
    let can_add = target != Gfx908 || !result_used;
    let has_instruction = match (op, ty) {
        (Op::Add, Type::F32) if early => can_add && (flags.ignore_denormals || flags.flush_denormals),
        (Op::Add, Type::F16x2) if early => can_add && atomic.space == Space::Global,
        _ => by_default == Support::Native,
    };
    if has_instruction && suits_memory(target, atomic, flags) { Support::Native } else { Support::CasLoop }
}

/// The fewest changes that turn a loop into one instruction.
fn way_to_native(target: Target, atomic: &Atomic, result_used: bool, flags: Flags) -> Option<String> {
    const CHANGES: [&str; 4] = [
        "with -munsafe-fp-atomics",
        "without -fatomic-fine-grained-memory",
        "if the result is unused",
        "if the compiler can see that the pointer is global",
    ];
    let has = |set: u32, change: usize| set & 1 << change != 0;
    let helps = |&set: &u32| {
        let flags = Flags {
            ignore_denormals: flags.ignore_denormals || has(set, 0),
            fine_grained_memory: flags.fine_grained_memory && !has(set, 1),
            ..flags
        };
        let space = if has(set, 3) && atomic.space == Space::Generic { Space::Global } else { atomic.space };
        support(target, &Atomic { space, ..*atomic }, result_used && !has(set, 2), flags) == Support::Native
    };
    let set = (1..1 << CHANGES.len()).filter(helps).min_by_key(|set| set.count_ones())?;
    let changes: Vec<&str> =
        (0..CHANGES.len()).filter(|&change| has(set, change)).map(|at| CHANGES[at]).collect();
    Some(format!("native {}", changes.join(", ")))
}

/// gfx11 renamed most instructions.
fn has_new_names(target: Target) -> bool {
    target.version().0 >= 11
}

fn mnemonic(target: Target, op: Op, ty: Type, space: Space, result_used: bool) -> String {
    let segment = match space {
        Space::Shared => "ds",
        Space::Global => "global",
        // With no flat form, the code tests the address and then takes this or the `ds` form.
        _ if target.spec().has_unsafe_float_atomics && (op, ty) == (Op::Add, Type::F32) => "global",
        Space::Generic | Space::Private => "flat",
    };
    if matches!(op, Op::Load | Op::Store) {
        return transfer(target, op, ty, segment);
    }
    let (shared, new_names) = (space == Space::Shared, has_new_names(target));
    let is_extreme = matches!(op, Op::Min | Op::Max);
    let is_arithmetic_float = ty.is_float() && !op.moves_bits();
    let stem = match op {
        Op::Exchange if shared => if new_names { "storexchg" } else { "wrxchg" }.into(),
        Op::Cas | Op::WeakCas if shared => if new_names { "cmpstore" } else { "cmpst" }.into(),
        Op::Exchange => "swap".into(),
        Op::Cas | Op::WeakCas => "cmpswap".into(),
        _ if ty.elements() > 1 => format!("pk_{op}"),
        _ if is_extreme && is_arithmetic_float && target == Gfx1201 => format!("{op}_num"),
        _ => op.to_string(),
    };
    // Narrower cells are updated inside their word.
    let bits = ty.bits().max(32);
    let suffix = match op {
        _ if is_arithmetic_float => ty.element().to_string(),
        Op::Min | Op::Max if ty.is_signed() => format!("i{bits}"),
        Op::Add | Op::Sub | Op::Min | Op::Max | Op::Inc | Op::Dec => format!("u{bits}"),
        _ => format!("b{bits}"),
    };
    if shared {
        let returns = if result_used || op == Op::Exchange { "_rtn" } else { "" };
        format!("ds_{stem}{returns}_{suffix}")
    } else if new_names || is_arithmetic_float {
        format!("{segment}_atomic_{stem}_{suffix}")
    } else {
        let sign = match (is_extreme, ty.is_signed()) {
            (false, _) => "",
            (true, true) => "s",
            (true, false) => "u",
        };
        format!("{segment}_atomic_{sign}{stem}{}", if bits == 64 { "_x2" } else { "" })
    }
}

fn transfer(target: Target, op: Op, ty: Type, segment: &str) -> String {
    let (bits, loads) = (ty.bits(), op == Op::Load);
    let size = format!("{}{bits}", if loads && bits < 32 { "u" } else { "b" });
    if has_new_names(target) {
        format!("{segment}_{op}_{size}")
    } else if segment == "ds" {
        format!("ds_{}_{size}", if loads { "read" } else { "write" })
    } else {
        let size = match bits {
            8 => "byte",
            16 => "short",
            32 => "dword",
            _ => "dwordx2",
        };
        format!("{segment}_{op}_{}{size}", if loads && bits < 32 { "u" } else { "" })
    }
}

/// The cache write-backs and invalidations, or else the wait that is all there is to do.
fn fence_instructions(target: Target, fence: Fence) -> Option<String> {
    let primitive = Primitive::Fence(fence);
    let (order, scope) = (primitive.sufficient_order(), primitive.sufficient_scope());
    if order == Order::Relaxed || scope < Scope::Group || fence.spaces == Spaces::NONE {
        return None;
    }
    let (write_back, invalidate): (&[&str], &[&str]) = match (target, scope) {
        _ if !fence.spaces.contains(Spaces::GLOBAL) => (&[], &[]),
        (Gfx1100, Scope::Group) => (&[], &["buffer_gl0_inv"]),
        (Gfx1100, _) => (&[], &["buffer_gl1_inv", "buffer_gl0_inv"]),
        (Gfx1201, Scope::System) => (&["global_wb"], &["global_inv"]),
        (Gfx1201, _) => (&[], &["global_inv"]),
        (_, Scope::Group) => (&[], &[]),
        (Gfx942, _) => (&["buffer_wbl2"], &["buffer_inv"]),
        (Gfx90a, Scope::System) => (&["buffer_wbl2"], &["buffer_invl2", "buffer_wbinvl1_vol"]),
        _ => (&[], &["buffer_wbinvl1_vol"]),
    };
    let steps = [(order.releases(), write_back), (order.acquires(), invalidate)];
    let steps: Vec<&str> = steps.iter().filter(|step| step.0).flat_map(|step| step.1).copied().collect();
    let wait = if target == Gfx1201 { "s_wait_loadcnt_dscnt" } else { "s_waitcnt" };
    Some(if steps.is_empty() { wait.into() } else { steps.join("; ") })
}
