//! Scopes as types: the threads for which a cell is atomic.
//!
//! A [`Thread`] cell takes plain instructions, and cannot be shared. A host has no waves, groups or
//! devices, so every wider scope acts as [`System`], and records only what the code needs.
//!
//! ```compile_fail
//! use atomscope_atomics::{AtomicCell, order::Relaxed, scope::Thread};
//!
//! let cell = AtomicCell::<u32, Thread>::scoped(0);
//! std::thread::scope(|threads| drop(threads.spawn(|| cell.load(Relaxed))));
//! ```

use std::cell::Cell;
use std::marker::PhantomData;

use super::sealed::Sealed;
use crate::Scope;

/// Any scope.
pub trait Any: Sealed {
    const SCOPE: Scope;
}

macro_rules! scopes {
    ($($(#[$meta:meta])* $scope:ident($shares_like:ty);)*) => {$(
        $(#[$meta])*
        #[derive(Debug)]
        pub struct $scope(PhantomData<$shares_like>);

        impl Sealed for $scope {}

        impl Any for $scope {
            const SCOPE: Scope = Scope::$scope;
        }
    )*};
}

scopes! {
    /// One thread.
    Thread(Cell<()>);
    /// A warp, wavefront or sub-group.
    Wave(());
    /// A block or work-group.
    Group(());
    /// A cluster of groups.
    Cluster(());
    /// One device.
    Device(());
    /// The host and every device.
    System(());
}
