//! Memory orders as types, so that one which an operation cannot have does not compile.
//!
//! ```compile_fail
//! use atomscope_atomics::{AtomicCell, order::Release};
//!
//! AtomicCell::new(0u32).load(Release); // `std` would panic at run time
//! ```

use super::sealed::Sealed;
use crate::Order;

/// Any order: read-modify-writes take them all.
pub trait Any: Copy + Sealed {
    const ORDER: Order;
}

/// The order of a load, or of a compare-exchange that fails.
#[diagnostic::on_unimplemented(
    message = "a read cannot have order `{Self}`",
    note = "use Relaxed, Acquire or SeqCst"
)]
pub trait ForRead: Any {}

/// The order of a store.
#[diagnostic::on_unimplemented(
    message = "a store cannot have order `{Self}`",
    note = "use Relaxed, Release or SeqCst"
)]
pub trait ForStore: Any {}

/// The order of a fence.
#[diagnostic::on_unimplemented(
    message = "a fence cannot have order `{Self}`",
    note = "it would order nothing"
)]
pub trait ForFence: Any {}

macro_rules! orders {
    ($($(#[$meta:meta])* $order:ident: $($use:ident)*;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $order;

        impl Sealed for $order {}

        impl Any for $order {
            const ORDER: Order = Order::$order;
        }

        $(impl $use for $order {})*
    )*};
}

orders! {
    /// Atomic, and orders nothing else.
    Relaxed: ForRead ForStore;
    /// Later accesses follow the release that this reads from.
    Acquire: ForRead ForFence;
    /// Earlier accesses precede the acquire that reads this.
    Release: ForStore ForFence;
    /// Both [`Acquire`] and [`Release`].
    AcqRel: ForFence;
    /// The same, and in one total order with all others like it.
    SeqCst: ForRead ForStore ForFence;
}
