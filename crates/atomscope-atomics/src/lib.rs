//! One model of an atomic, shared by every front end and back end of atomscope.
//!
//! ```
//! use atomscope_atomics::{Flavor, Op, Operation, Space, Target, Type};
//!
//! let increment = Operation { op: Op::Inc, ty: Type::U32, flavor: Flavor::Plain };
//! let arithmetic = Target::Sm90.arithmetic(increment, Space::Global);
//! assert_eq!(arithmetic.apply(17, 17, 0), 0); // wraps at its bound
//! ```

#[macro_use]
mod named;

pub mod acl;
mod arithmetic;
pub mod ascend;
pub mod host;
mod model;
mod numbering;
mod support;
mod target;

pub use arithmetic::Arithmetic;
pub use half::{bf16, f16};
pub use model::{Atomic, Flavor, Op, Operation, Order, Scope, Space, Spaces, Type};
pub use numbering::ScopeFamily;
pub use support::Support;
pub use target::{Target, Vendor};
