//! Where an atomic or fence gives other values, or has another effect, than its source suggests.

use super::{Flags, Occurrence, Primitive, amd};
use crate::{Atomic, Flavor, Op, Operation, Order, Scope, Space, Support, Target, Type, Vendor};

named_enum! {
    TrapKind {
        Denormals = 0 "denormals-flushed",
        Nan = 1 "nan",
        /// The hardware instruction silently does nothing on coherent host and managed memory.
        FineGrained = 2 "no-effect-on-fine-grained-memory",
        /// It is native only because the compiler assumes that the memory is the device's own.
        RemoteMemory = 3 "assumes-device-memory",
        WaveWidth = 4 "wave-width",
        Saturates = 5 "saturates",
        NoOldValue = 6 "no-old-value",
        NoOrder = 7 "no-order",
        NoSystemScope = 8 "no-system-scope",
        BypassesCache = 9 "bypasses-cache",
        FailsSilently = 10 "fails-silently",
        NeverFails = 11 "weak-is-strong",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trap {
    pub kind: TrapKind,
    pub message: String,
}

#[derive(Default)]
struct Traps(Vec<Trap>);

impl Traps {
    fn add_if(&mut self, applies: bool, kind: TrapKind, message: &str) {
        self.0.extend(applies.then(|| Trap { kind, message: message.into() }));
    }
}

pub fn find(target: Target, occurrence: &Occurrence, flags: Flags, support: Support) -> Vec<Trap> {
    let mut traps = Traps::default();
    let primitive = &occurrence.primitive;
    if support == Support::Unsupported {
        let is_copy =
            matches!(primitive, Primitive::Atomic(atomic) if atomic.operation.flavor == Flavor::Dma);
        let is_unchecked = target.ascend().is_some_and(|chip| !chip.has_scalar_atomics);
        let message = "Huawei's compiler accepts it, and the device reports no error";
        traps.add_if(is_copy && is_unchecked, TrapKind::FailsSilently, message);
        return traps.0;
    }
    if let Primitive::Atomic(atomic) = primitive {
        match target.vendor() {
            Some(Vendor::Nvidia) => on_nvidia(&mut traps, target, atomic),
            Some(Vendor::Amd) => on_amd(&mut traps, target, atomic, occurrence.result_used, flags),
            Some(Vendor::Huawei) => on_ascend(&mut traps, target, atomic, occurrence.result_used),
            None => {}
        }
    }
    let scope = primitive.stated_scope();
    let message = "there is no system scope, so it reaches this device only";
    traps.add_if(target.is_ascend() && scope == Some(Scope::System), TrapKind::NoSystemScope, message);

    let is_amd = target.vendor() == Some(Vendor::Amd);
    let lanes = if is_amd && flags.wave64 { 64 } else { target.wave_width() };
    let others = if lanes == 64 { "32 on most chips" } else { "64 on gfx908, gfx90a and gfx942" };
    if scope == Some(Scope::Wave) && is_amd {
        traps.add_if(true, TrapKind::WaveWidth, &format!("the scope covers {lanes} lanes, but {others}"));
    } else if occurrence.among_wave_calls && is_amd {
        let message = format!("the kernel's wave functions span {lanes} lanes, but {others}");
        traps.add_if(true, TrapKind::WaveWidth, &message);
    }
    traps.0
}

fn is_float_extreme(Operation { op, ty, .. }: Operation) -> bool {
    matches!(op, Op::Min | Op::Max) && ty.is_float()
}

fn on_nvidia(traps: &mut Traps, target: Target, atomic: &Atomic) {
    let operation = atomic.operation;
    let flushes = target.arithmetic(operation, atomic.space).flushes_denormals;
    let message = match atomic.space {
        Space::Generic => "flushes denormals to zero in global memory, and keeps them in shared memory",
        _ => "flushes denormals to zero",
    };
    traps.add_if(flushes, TrapKind::Denormals, message);
    let message = "cuda::atomic_ref leaves a NaN in the cell, where HIP and OpenCL replace it";
    traps.add_if(is_float_extreme(operation) && operation.ty.elements() == 1, TrapKind::Nan, message);
    let message = "it never fails spuriously here, which hides a missing retry";
    traps.add_if(operation.op == Op::WeakCas, TrapKind::NeverFails, message);
}

fn on_amd(traps: &mut Traps, target: Target, atomic: &Atomic, result_used: bool, flags: Flags) {
    let operation @ Operation { op, ty, .. } = atomic.operation;
    if amd::support(target, atomic, result_used, flags) == Support::Native && atomic.space != Space::Shared {
        let is_early_float = target.spec().has_unsafe_float_atomics && ty.is_float() && !op.moves_bits();
        traps.add_if(is_early_float && ty == Type::F32, TrapKind::Denormals, "flushes denormals to zero");
        let message = "silently does nothing on fine-grained memory (managed, or coherent host memory)";
        traps.add_if(is_early_float, TrapKind::FineGrained, message);

        let cautious = Flags { fine_grained_memory: true, remote_memory: true, ..flags };
        let relies_on_flags = !amd::suits_memory(target, atomic, cautious);
        let message = "can be wrong on fine-grained memory of the host or another GPU";
        traps.add_if(relies_on_flags && !is_early_float, TrapKind::RemoteMemory, message);
    }
    let message = if target.arithmetic(operation, atomic.space).nan_stays {
        "leaves a NaN in the cell, where HIP's atomicMin and atomicMax replace it"
    } else {
        "replaces a NaN in the cell, where CUDA leaves it"
    };
    traps.add_if(is_float_extreme(operation), TrapKind::Nan, message);
}

fn on_ascend(traps: &mut Traps, target: Target, atomic: &Atomic, result_used: bool) {
    let operation @ Operation { op, ty, flavor } = atomic.operation;
    let always = target.arithmetic(operation, atomic.space).saturates;
    traps.add_if(always, TrapKind::Saturates, "clamps an infinity to 65504 and turns a NaN into 0");
    traps.add_if(is_float_extreme(operation), TrapKind::Nan, "what it does with a NaN is not documented");
    let is_forbidden =
        result_used && op.reads() && flavor != Flavor::Dma && !target.returns_old_value(operation);
    traps.add_if(is_forbidden, TrapKind::NoOldValue, &format!("the {ty} result must not be used, and it is"));
    let message = "it takes no order: put asc_threadfence() before a release and after an acquire";
    traps.add_if(atomic.sufficient_order() != Order::Relaxed, TrapKind::NoOrder, message);
    let message = "it skips the data cache, which GetValue and SetValue use";
    traps.add_if(matches!(flavor, Flavor::Scalar | Flavor::ScalarC), TrapKind::BypassesCache, message);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(target: Target, op: Op, ty: Type, flavor: Flavor, space: Space) -> Vec<TrapKind> {
        let lowering =
            target.lower(&Occurrence::relaxed(Operation { op, ty, flavor }, space), Flags::default());
        lowering.traps.iter().map(|trap| trap.kind).collect()
    }

    #[test]
    fn traps_follow_chip_space_and_flavour() {
        use {Flavor::*, Space::*, Target::*, TrapKind::*};
        assert_eq!(kinds(Sm90, Op::Add, Type::F32, Plain, Global), [Denormals]);
        assert_eq!(kinds(Sm90, Op::Add, Type::F32, Plain, Shared), []);
        assert_eq!(kinds(Gfx90a, Op::Add, Type::F32, Plain, Global), []);
        assert_eq!(kinds(Gfx90a, Op::Max, Type::F64, Plain, Global), [FineGrained, Nan]);
        assert_eq!(kinds(Gfx90a, Op::Inc, Type::U32, Plain, Global), [RemoteMemory]);
        assert_eq!(kinds(Gfx942, Op::Inc, Type::U32, Plain, Global), []);
        assert_eq!(kinds(Dav2002, Op::Add, Type::F16, Dma, Global), [Saturates]);
        assert_eq!(kinds(Dav2002, Op::Add, Type::I32, Dma, Global), [FailsSilently]);
        assert_eq!(kinds(Dav3510, Op::Add, Type::F16, Plain, Global), [NoOldValue]);
    }

    #[test]
    fn the_checker_reports_what_has_no_effect_on_fine_grained_memory() {
        for (&op, &ty) in Op::ALL.iter().flat_map(|op| Type::ALL.iter().map(move |ty| (op, ty))) {
            for &flavor in Target::Gfx90a.flavors() {
                let is_trap =
                    kinds(Target::Gfx90a, op, ty, flavor, Space::Global).contains(&TrapKind::FineGrained);
                assert_ne!(
                    Target::Gfx90a.works_on_fine_grained_memory(Operation { op, ty, flavor }),
                    is_trap
                );
            }
        }
    }
}
