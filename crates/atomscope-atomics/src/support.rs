//! What each operation becomes on each chip.
//!
//! The NVIDIA rows follow `ptxas` 12.9. The AMD rows follow clang 22 at agent scope with its
//! defaults, which assume neither fine-grained nor remote memory, and with the result used.

use crate::{Atomic, Flavor, Op, Operation, Scope, Space, Target, Type, Vendor};

named_enum! {
    /// From best to worst.
    Support {
        Native = 0 "native",
        CasLoop = 1 "cas-loop",
        Unsupported = 2 "unsupported",
    }
}

impl Target {
    /// For a generic pointer, the better of global and shared memory.
    pub fn support(self, operation: Operation, space: Space) -> Support {
        if !operation.op.applies_to(operation.ty) {
            return Support::Unsupported;
        }
        let shared = match space {
            Space::Global | Space::Private => false,
            Space::Shared => true,
            Space::Generic => {
                return self.support(operation, Space::Global).min(self.support(operation, Space::Shared));
            }
        };
        match self.vendor() {
            Some(Vendor::Huawei) => {
                native_or_absent(self.ascend().is_some_and(|chip| chip.has(operation, shared)))
            }
            Some(Vendor::Nvidia) => self.nvidia_support(operation, shared),
            Some(Vendor::Amd) => self.amd_support(operation, shared),
            None => native_if(operation.op.moves_bits() || operation.ty.is_integer()),
        }
    }

    /// The flavours that have tables of their own on this chip.
    pub const fn flavors(self) -> &'static [Flavor] {
        self.spec().flavors
    }

    /// The chips that have the atomic, among Ascend's if this is one of them, and otherwise among GPUs.
    pub fn alternatives(self, atomic: &Atomic) -> impl Iterator<Item = Self> + use<> {
        let atomic = *atomic;
        let is_kin = move |other: &Self| other.vendor().is_some() && other.is_ascend() == self.is_ascend();
        Self::ALL.iter().copied().filter(is_kin).filter(move |other| other.has(&atomic))
    }

    pub fn has_scope(self, scope: Scope) -> bool {
        scope != Scope::Cluster || self.spec().has_cluster_scope
    }

    /// Whether the chip can do this atomic at all, natively or by a loop.
    pub fn has(self, atomic: &Atomic) -> bool {
        self.support(atomic.operation, atomic.space) != Support::Unsupported
            && atomic.scope.is_none_or(|scope| self.has_scope(scope))
    }

    /// Whether the operation takes effect on fine-grained memory (coherent host and managed
    /// allocations). The hardware float atomics of gfx908 and gfx90a silently do nothing there.
    pub fn works_on_fine_grained_memory(self, operation: Operation) -> bool {
        let hardware_float = operation.ty.is_float()
            && !operation.op.moves_bits()
            && (self.uses_unsafe_float_add(operation) && operation.ty == Type::F32
                || self.support(operation, Space::Global) == Support::Native);
        !(self.spec().has_unsafe_float_atomics && hardware_float)
    }

    fn nvidia_support(self, Operation { op, ty, .. }: Operation, shared: bool) -> Support {
        let hopper = self.spec().has_sm90_atomics;
        let sum = matches!(op, Op::Add | Op::Sub);
        match ty {
            _ if matches!(op, Op::Load | Op::Store) => Support::Native,
            _ if op.moves_bits() && ty.bytes() == 16 => native_or_absent(hopper),
            _ if op.moves_bits() => native_if(ty.bytes() >= 4),
            Type::B128 => Support::Unsupported,
            Type::I32 | Type::U32 => native_if(op != Op::Nand),
            Type::I64 | Type::U64 => native_if(!shared && !matches!(op, Op::Nand | Op::Inc | Op::Dec)),
            Type::F32 | Type::F64 => native_if(sum && !shared),
            Type::F16x2 => native_if((sum || hopper) && !shared),
            Type::Bf16 | Type::Bf16x2 if self == Self::Sm70 => Support::Unsupported,
            Type::Bf16x2 => native_if(hopper && !shared),
            Type::F32x2 | Type::F32x4 => native_or_absent(hopper && sum && !shared),
            Type::I8 | Type::U8 | Type::I16 | Type::U16 | Type::F16 | Type::Bf16 => Support::CasLoop,
        }
    }

    fn amd_support(self, Operation { op, ty, flavor }: Operation, shared: bool) -> Support {
        use Target::{Gfx90a, Gfx908, Gfx942, Gfx1100, Gfx1201};
        let on = |chips: &[Target]| native_if(chips.contains(&self));
        match (op, ty) {
            (_, Type::B128 | Type::F32x4) => Support::Unsupported,
            // On a narrow cell, one wide instruction does these and leaves the other bytes alone.
            (Op::Load | Op::Store | Op::WeakCas | Op::And | Op::Or | Op::Xor, _) => Support::Native,
            _ if op.moves_bits() || ty.is_integer() => native_if(ty.bytes() >= 4 && op != Op::Nand),
            _ if flavor == Flavor::Compared => Support::CasLoop,
            _ if flavor == Flavor::Safe && self.spec().has_unsafe_float_atomics => Support::CasLoop,
            (Op::Add, Type::F32) if shared => Support::Native,
            (Op::Add, Type::F32) if flavor == Flavor::Unsafe => native_if(self != Gfx908),
            (Op::Add, Type::F32) => on(&[Gfx942, Gfx1100, Gfx1201]),
            (Op::Min | Op::Max, Type::F32 | Type::F64) if shared => Support::Native,
            (Op::Min | Op::Max, Type::F32) => on(&[Gfx1100, Gfx1201]),
            (Op::Add | Op::Min | Op::Max, Type::F64) => on(&[Gfx90a, Gfx942]),
            (Op::Add, Type::F16x2) if !shared => on(&[Gfx90a, Gfx942, Gfx1201]),
            (Op::Add, Type::F16x2 | Type::Bf16x2) => on(&[Gfx942, Gfx1201]),
            _ => Support::CasLoop,
        }
    }
}

fn native_if(native: bool) -> Support {
    if native { Support::Native } else { Support::CasLoop }
}

fn native_or_absent(native: bool) -> Support {
    if native { Support::Native } else { Support::Unsupported }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn operation(op: Op, ty: Type, flavor: Flavor) -> Operation {
        Operation { op, ty, flavor }
    }

    #[test]
    fn support_depends_on_chip_and_space() {
        let add = |ty| operation(Op::Add, ty, Flavor::Plain);
        assert_eq!(Target::Sm90.support(add(Type::U64), Space::Global), Support::Native);
        assert_eq!(Target::Sm90.support(add(Type::U64), Space::Shared), Support::CasLoop);
        assert_eq!(Target::Sm80.support(add(Type::F32x4), Space::Global), Support::Unsupported);
        assert_eq!(Target::Sm90.support(add(Type::F32x4), Space::Generic), Support::Native);
        assert_eq!(Target::Gfx90a.support(add(Type::F32), Space::Global), Support::CasLoop);
        assert_eq!(Target::Gfx942.support(add(Type::F32), Space::Global), Support::Native);
    }

    #[test]
    fn only_hardware_float_atomics_fail_on_fine_grained_memory() {
        let works =
            |target: Target, ty, flavor| target.works_on_fine_grained_memory(operation(Op::Add, ty, flavor));
        assert!(!works(Target::Gfx90a, Type::F32, Flavor::Unsafe));
        assert!(works(Target::Gfx90a, Type::F32, Flavor::Safe));
        assert!(works(Target::Gfx90a, Type::F32, Flavor::Plain));
        assert!(works(Target::Gfx90a, Type::U32, Flavor::Plain));
        assert!(works(Target::Gfx942, Type::F32, Flavor::Unsafe));
    }
}
