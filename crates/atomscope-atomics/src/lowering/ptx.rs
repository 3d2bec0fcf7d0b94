//! The opcode of each atomic and fence in PTX.
//!
//! This is the only such table: [`Target::lower`] explains by it, and atomscope's NVIDIA back end emits by
//! it. The mapping is that of NVIDIA's atomics ABI, in which sequential consistency is `fence.sc` and then
//! an acquire, or a relaxed store.
//!
//! ```
//! use atomscope_atomics::lowering::ptx::{self, Extensions, Qualifiers};
//! use atomscope_atomics::{Op, Order, Scope, Space, Type};
//!
//! let suffix = ptx::suffix(Op::Max, Type::I64, Extensions::default()).unwrap();
//! let qualifiers = Qualifiers { order: Order::Relaxed, scope: Scope::Device, space: Space::Global };
//! assert_eq!(qualifiers.opcode(ptx::mnemonic(Op::Max), &suffix), "atom.relaxed.gpu.global.max.s64");
//! ```

use crate::{Atomic, Op, Order, Scope, Space, Target, Type};

/// The instructions beyond those of `sm_70` that may be used. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extensions {
    pub bfloat_add: bool,
    /// The `.v2` and `.v4` forms, which update several floats at once.
    pub vectors: bool,
}

impl Extensions {
    /// All that the chip has in this space.
    pub fn of(target: Target, space: Space) -> Self {
        let has_them = target.spec().has_sm90_atomics;
        Self { bfloat_add: has_them, vectors: has_them && space != Space::Shared }
    }
}

/// What stands between an opcode's mnemonic and its suffix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Qualifiers {
    /// Never `SeqCst`, which PTX has only for fences.
    pub order: Order,
    pub scope: Scope,
    pub space: Space,
}

impl Qualifiers {
    /// Those of the instruction that follows the atomic's [`leading_fence`]. An order or scope that is a
    /// run-time value counts as the strongest.
    pub fn of(atomic: &Atomic) -> Self {
        let order = match atomic.sufficient_order() {
            Order::SeqCst if atomic.operation.op.reads() => Order::Acquire,
            Order::SeqCst => Order::Relaxed,
            order => order,
        };
        Self { order, scope: atomic.scope.unwrap_or(Scope::System), space: atomic.space }
    }

    /// `mnemonic.order.scope.space.suffix`
    pub fn opcode(self, mnemonic: &str, suffix: &str) -> String {
        let space = match self.space {
            Space::Global => ".global",
            Space::Shared => ".shared",
            Space::Generic | Space::Private => "",
        };
        format!("{mnemonic}.{}.{}{space}.{suffix}", self.order, scope_name(self.scope))
    }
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

/// `None` if the fence orders nothing between threads.
pub fn fence(order: Order, scope: Scope) -> Option<String> {
    let strength = if order == Order::SeqCst { "sc" } else { "acq_rel" };
    (order != Order::Relaxed && scope != Scope::Thread)
        .then(|| format!("fence.{strength}.{}", scope_name(scope)))
}

/// The fence that goes before a sequentially consistent atomic.
pub fn leading_fence(atomic: &Atomic) -> Option<String> {
    let scope = atomic.scope.unwrap_or(Scope::System).max(Scope::Group);
    fence(Order::SeqCst, scope).filter(|_| atomic.sufficient_order() == Order::SeqCst)
}

/// The start of the opcode.
pub fn mnemonic(op: Op) -> &'static str {
    match op {
        Op::Load => "ld",
        Op::Store => "st",
        _ => "atom",
    }
}

/// The start of the opcode that returns nothing, which only operations that compute a value have.
pub fn reduction_mnemonic(op: Op) -> Option<&'static str> {
    (!op.moves_bits()).then_some("red")
}

/// The end of the opcode of the one instruction that does the operation, if there is one. A subtraction
/// adds the negated operand.
pub fn suffix(op: Op, ty: Type, extensions: Extensions) -> Option<String> {
    let bits = ty.bits();
    Some(match (op, ty) {
        (Op::Load | Op::Store, _) => transfer_suffix(bits),
        (Op::Cas | Op::WeakCas, _) if bits >= 16 => compare_exchange_suffix(bits),
        (Op::Exchange, _) if bits >= 32 => format!("exch.b{bits}"),
        (Op::Add | Op::Sub, Type::F32 | Type::F64) => format!("add.{ty}"),
        (Op::Add | Op::Sub, Type::F16 | Type::F16x2) => format!("add.noftz.{ty}"),
        (Op::Add | Op::Sub, Type::Bf16 | Type::Bf16x2) if extensions.bfloat_add => format!("add.noftz.{ty}"),
        (Op::Add | Op::Sub, Type::F32x2 | Type::F32x4) if extensions.vectors => {
            format!("add.v{}.f32", ty.elements())
        }
        (Op::Min | Op::Max, Type::F16x2 | Type::Bf16x2) if extensions.vectors => {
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

/// The suffix of a load or store of this width.
pub fn transfer_suffix(bits: u32) -> String {
    format!("b{bits}")
}

/// The suffix of a compare-exchange of this width, which a loop repeats for an operation with no [`suffix`].
pub fn compare_exchange_suffix(bits: u32) -> String {
    format!("cas.b{bits}")
}
