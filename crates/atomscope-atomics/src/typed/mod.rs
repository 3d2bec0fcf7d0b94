//! Atomics on host memory, whose type, order and scope are checked by the compiler.

mod cell;
pub mod order;
pub mod scope;
mod value;

pub use cell::{AtomicCell, fence};
pub use value::{Integer, Number, Scalar, Value};

/// Keeps other crates from implementing our traits, on which unsafe code relies.
mod sealed {
    pub trait Sealed {}
}
