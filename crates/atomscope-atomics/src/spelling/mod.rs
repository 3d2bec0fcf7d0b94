//! How each language writes an atomic or a fence, or why it cannot.
//!
//! In the code, `p` points to the cell, `v` is the operand and `e` holds the expected value.
//!
//! ```
//! use atomscope_atomics::lowering::Occurrence;
//! use atomscope_atomics::{Flavor, Op, Operation, Space, Type, spelling};
//!
//! let increment = Operation { op: Op::Inc, ty: Type::U32, flavor: Flavor::Plain };
//! let increment = Occurrence::relaxed(increment, Space::Global).primitive;
//! assert_eq!(spelling::cuda(&increment).code.as_deref(), Some("atomicInc(p, v)"));
//! assert_eq!(spelling::opencl(&increment).code, None);
//! ```

pub(crate) mod ascend;
mod cuda;
mod hip;
mod opencl;

pub use ascend::ascend;
pub use cuda::cuda;
pub use hip::hip;
pub use opencl::opencl;

use crate::lowering::Primitive;
use crate::{Atomic, Flavor, Op, Operation, Order, Scope};

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spelling {
    /// `None` if the language has no way to write it.
    pub code: Option<String>,
    /// How the code differs from what was asked for, or why there is none. Empty for an exact match.
    pub remarks: Vec<String>,
}

impl Spelling {
    /// `code` gives this order and scope.
    fn new(wanted: &Primitive, code: String, order: Order, scope: Scope) -> Self {
        let mut remarks = Vec::new();
        if wanted.stated_order().is_none() || wanted.stated_scope().is_none() {
            remarks.push("shown for the strongest run-time value".into());
        }
        if order.join(wanted.sufficient_order()) != order {
            remarks.push(format!("{order} only: order it with fences"));
        } else if order != wanted.sufficient_order() {
            remarks.push(format!("{order}, which is stronger"));
        }
        if scope < wanted.sufficient_scope() {
            remarks.push(format!("{scope} scope at most"));
        } else if scope > wanted.sufficient_scope() {
            remarks.push(format!("{scope} scope, which is wider"));
        }
        if matches!(wanted, Primitive::Atomic(atomic) if atomic.operation.flavor == Flavor::Dma) {
            remarks.push("once for each element".into());
        }
        Self { code: Some(code), remarks }
    }

    fn lacking(Operation { op, ty, .. }: Operation) -> Self {
        Self { code: None, remarks: vec![format!("it has no atomic {op} on {ty}")] }
    }

    fn remark_if(mut self, applies: bool, remark: &str) -> Self {
        self.remarks.extend(applies.then(|| remark.into()));
        self
    }

    /// Says so if a float min or max would treat a NaN in the cell otherwise than the original.
    fn compare_nan(self, Operation { op, ty, flavor }: Operation, nan_stays: bool) -> Self {
        let differs = matches!(op, Op::Min | Op::Max) && ty.is_float() && flavor.keeps_nan() != nan_stays;
        self.remark_if(
            differs,
            if nan_stays { "leaves a NaN in the cell" } else { "replaces a NaN in the cell" },
        )
    }
}

/// The order on success and, for a compare-exchange, on failure, each as `write` has it.
fn orders(atomic: &Atomic, write: impl Fn(Order) -> String) -> String {
    if !atomic.operation.op.is_cas() {
        return write(atomic.sufficient_order());
    }
    let failure = atomic.failure_order.unwrap_or(Order::SeqCst).for_read();
    format!("{}, {}", write(atomic.order.unwrap_or(Order::SeqCst)), write(failure))
}

/// C++'s name for the operation, and its arguments between the cell and the order.
fn standard_form(op: Op, expected: &str) -> (String, String) {
    match op {
        Op::Load => ("load".into(), String::new()),
        Op::Store | Op::Exchange => (op.to_string(), "v, ".into()),
        Op::Cas => ("compare_exchange_strong".into(), format!("{expected}, v, ")),
        Op::WeakCas => ("compare_exchange_weak".into(), format!("{expected}, v, ")),
        _ => (format!("fetch_{op}"), "v, ".into()),
    }
}

/// `Add` in `atomicAdd`, for the operations that CUDA's first family of functions has.
fn legacy_name(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Exchange => "Exch",
        Op::Cas => "CAS",
        Op::Add => "Add",
        Op::Sub => "Sub",
        Op::And => "And",
        Op::Or => "Or",
        Op::Xor => "Xor",
        Op::Min => "Min",
        Op::Max => "Max",
        Op::Inc => "Inc",
        Op::Dec => "Dec",
        Op::Load | Op::Store | Op::WeakCas | Op::Nand => return None,
    })
}

fn operands(op: Op) -> &'static str {
    if op.is_cas() { "p, e, v" } else { "p, v" }
}

/// CUDA's and HIP's fence for a scope, with the scope that it has.
fn threadfence(scope: Scope) -> (&'static str, Scope) {
    match scope {
        Scope::Thread | Scope::Wave | Scope::Group => ("__threadfence_block()", Scope::Group),
        Scope::Cluster | Scope::Device => ("__threadfence()", Scope::Device),
        Scope::System => ("__threadfence_system()", Scope::System),
    }
}
