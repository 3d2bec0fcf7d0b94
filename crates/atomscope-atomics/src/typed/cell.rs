//! One atomic value.

use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::atomic::{self, Ordering};

use super::order::{self, ForFence, ForRead, ForStore, Relaxed};
use super::scope::{self, System};
use super::value::{Bits, Integer, Number, Raw, Scalar, Value};
use crate::{Op, Scope};

/// An atomic `T`, for the threads of scope `S`. It has the size of `T`, and is aligned to that size.
///
/// An operation that `std` has compiles to the same instructions; the others are compare-exchange
/// loops. Each `fetch_` method returns the old value. Integers wrap, and floats round to nearest even.
///
/// ```
/// use atomscope_atomics::{AtomicCell, f16, order::Relaxed};
///
/// static HOTTEST: AtomicCell<f32> = AtomicCell::new(f32::NAN);
/// HOTTEST.fetch_max(36.6, Relaxed);
/// assert_eq!(HOTTEST.load(Relaxed), 36.6);
///
/// let pair = AtomicCell::new([f16::ONE, f16::ZERO]);
/// pair.fetch_add([f16::ONE; 2], Relaxed);
/// assert_eq!(pair.into_inner().map(f32::from), [2.0, 1.0]);
/// ```
///
/// An operation that means nothing for the type does not compile:
///
/// ```compile_fail
/// use atomscope_atomics::{AtomicCell, order::Relaxed};
///
/// AtomicCell::new(1f32).fetch_xor(1.0, Relaxed);
/// ```
#[repr(transparent)]
pub struct AtomicCell<T: Value, S: scope::Any = System> {
    raw: T::Raw,
    scope: PhantomData<S>,
}

impl<T: Value> AtomicCell<T> {
    /// A cell that every thread can share.
    #[inline]
    pub const fn new(value: T) -> Self {
        Self::scoped(value)
    }
}

impl<T: Value, S: scope::Any> AtomicCell<T, S> {
    const IS_UNSHARED: bool = matches!(S::SCOPE, Scope::Thread);

    /// A cell of any scope.
    #[inline]
    pub const fn scoped(value: T) -> Self {
        // Trait methods cannot be called in a constant.
        union Both<T: Value> {
            value: T,
            raw: ManuallyDrop<T::Raw>,
        }
        // SAFETY: every `Value` has no padding and the size of its atomic integer, which takes any bits.
        let raw = unsafe { Both { value }.raw };
        Self { raw: ManuallyDrop::into_inner(raw), scope: PhantomData }
    }

    /// A view of memory that Rust does not own, such as a buffer that a device has mapped.
    ///
    /// # Safety
    /// The pointer is aligned to the size of `T`, and valid for reading and writing throughout `'a`.
    /// Whatever touches it concurrently does so atomically, at the same size, and `S` is not `Thread` if
    /// anything does.
    #[inline]
    pub const unsafe fn from_ptr<'a>(pointer: *mut T) -> &'a Self {
        // SAFETY: the layouts are equal, and the caller vouches for the rest.
        unsafe { &*pointer.cast() }
    }

    #[inline]
    pub const fn as_ptr(&self) -> *mut T {
        std::ptr::from_ref(self).cast::<T>().cast_mut()
    }

    #[inline]
    pub const fn get_mut(&mut self) -> &mut T {
        // SAFETY: the cell is a `T` that is at least as aligned, and we borrow it exclusively.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }

    #[inline]
    pub fn into_inner(mut self) -> T {
        *self.get_mut()
    }

    /// No other thread can see an unshared cell, so it can order nothing.
    #[inline(always)]
    fn ordering(order: crate::Order) -> Ordering {
        if Self::IS_UNSHARED { Ordering::Relaxed } else { order.into() }
    }

    #[inline]
    pub fn load<O: ForRead>(&self, _order: O) -> T {
        T::from_raw(self.raw.load(Self::ordering(O::ORDER)))
    }

    #[inline]
    pub fn store<O: ForStore>(&self, value: T, _order: O) {
        self.raw.store(value.into_raw(), Self::ordering(O::ORDER));
    }

    #[inline]
    pub fn swap<O: order::Any>(&self, value: T, order: O) -> T {
        if Self::IS_UNSHARED {
            return self.update(order, |_| value);
        }
        T::from_raw(self.raw.swap(value.into_raw(), O::ORDER.into()))
    }

    /// Stores `new` if the cell has the bits of `expected`: a NaN can match, and -0 is not +0. Either
    /// variant of the result holds the old value.
    #[inline]
    pub fn compare_exchange<O: order::Any, F: ForRead>(
        &self,
        expected: T,
        new: T,
        _success: O,
        _failure: F,
    ) -> Result<T, T> {
        let outcome = self.exchange::<false>(expected.into_raw(), new.into_raw(), [O::ORDER, F::ORDER]);
        outcome.map(T::from_raw).map_err(T::from_raw)
    }

    /// [`Self::compare_exchange`], but it may fail although the bits match.
    #[inline]
    pub fn compare_exchange_weak<O: order::Any, F: ForRead>(
        &self,
        expected: T,
        new: T,
        _success: O,
        _failure: F,
    ) -> Result<T, T> {
        let outcome = self.exchange::<true>(expected.into_raw(), new.into_raw(), [O::ORDER, F::ORDER]);
        outcome.map(T::from_raw).map_err(T::from_raw)
    }

    /// Replaces the value by a function of it, which may be called more than once. Returns the old value.
    #[inline]
    pub fn update<O: order::Any>(&self, _order: O, mut change: impl FnMut(T) -> T) -> T {
        // The function must see what the value was published with, on every try.
        let reading = O::ORDER.for_read();
        let mut old = self.raw.load(Self::ordering(reading));
        while let Err(found) =
            self.exchange::<true>(old, change(T::from_raw(old)).into_raw(), [O::ORDER, reading])
        {
            old = found;
        }
        T::from_raw(old)
    }

    #[inline(always)]
    fn exchange<const WEAK: bool>(
        &self,
        expected: Bits<T>,
        new: Bits<T>,
        [success, failure]: [crate::Order; 2],
    ) -> Result<Bits<T>, Bits<T>> {
        if !Self::IS_UNSHARED {
            return self.raw.exchange::<WEAK>(expected, new, [success.into(), failure.into()]);
        }
        // SAFETY: the cell is not `Sync`, so nothing else can touch it during these two lines.
        let bits = unsafe { &mut *self.as_ptr().cast::<Bits<T>>() };
        if *bits == expected { Ok(std::mem::replace(bits, new)) } else { Err(*bits) }
    }
}

macro_rules! read_modify_writes {
    ($($(#[$meta:meta])* $name:ident($operand:ident) => $op:ident, $bound:ident;)*) => {$(
        $(#[$meta])*
        #[inline]
        pub fn $name<O: order::Any>(&self, $operand: T, order: O) -> T
        where
            T: $bound,
        {
            self.modify(Op::$op, $operand, order)
        }
    )*};
}

impl<T: Value, S: scope::Any> AtomicCell<T, S> {
    read_modify_writes! {
        fetch_add(value) => Add, Number;
        fetch_sub(value) => Sub, Number;
        /// A number beats a NaN. Between -0 and +0 the cell's stays.
        fetch_min(value) => Min, Number;
        /// A number beats a NaN. Between -0 and +0 the cell's stays.
        fetch_max(value) => Max, Number;
        fetch_and(value) => And, Integer;
        fetch_or(value) => Or, Integer;
        fetch_xor(value) => Xor, Integer;
        fetch_nand(value) => Nand, Integer;
        /// CUDA's `atomicInc`: counts from 0 to `bound` and starts again. It compares as unsigned.
        fetch_inc(bound) => Inc, Integer;
        /// CUDA's `atomicDec`: counts from `bound` to 0 and starts again. It compares as unsigned.
        fetch_dec(bound) => Dec, Integer;
    }

    #[inline(always)]
    fn modify<O: order::Any>(&self, op: Op, operand: T, order: O) -> T
    where
        T: Number,
    {
        let direct =
            if Self::IS_UNSHARED { None } else { T::with_std(&self.raw, op, operand, O::ORDER.into()) };
        direct.unwrap_or_else(|| self.update(order, |old| old.combine(op, operand)))
    }
}

impl<T: Scalar> AtomicCell<T> {
    /// Lends ordinary memory to threads that update single elements.
    ///
    /// ```
    /// use atomscope_atomics::{AtomicCell, order::Relaxed};
    ///
    /// let mut weights = [0f32; 4];
    /// let cells = AtomicCell::from_mut_slice(&mut weights);
    /// std::thread::scope(|threads| {
    ///     for _ in 0..3 {
    ///         threads.spawn(|| cells[1].fetch_add(0.5, Relaxed));
    ///     }
    /// });
    /// assert_eq!(weights, [0.0, 1.5, 0.0, 0.0]);
    /// ```
    #[inline]
    pub const fn from_mut_slice(values: &mut [T]) -> &[Self] {
        const { assert!(align_of::<T>() == align_of::<Self>(), "this target aligns the type too loosely") };
        // SAFETY: the layouts are equal, and the exclusive borrow lasts as long as the cells.
        unsafe { std::slice::from_raw_parts(values.as_mut_ptr().cast(), values.len()) }
    }

    #[inline]
    pub const fn from_mut(value: &mut T) -> &Self {
        &Self::from_mut_slice(std::slice::from_mut(value))[0]
    }
}

impl<T: Value + Default, S: scope::Any> Default for AtomicCell<T, S> {
    fn default() -> Self {
        Self::scoped(T::default())
    }
}

impl<T: Value, S: scope::Any> From<T> for AtomicCell<T, S> {
    fn from(value: T) -> Self {
        Self::scoped(value)
    }
}

impl<T: Value + fmt::Debug, S: scope::Any> fmt::Debug for AtomicCell<T, S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load(Relaxed).fmt(formatter)
    }
}

/// A fence for the threads of scope `S`. For `Thread` it restrains only the compiler.
///
/// ```
/// use atomscope_atomics::{fence, order::Release, scope::Device};
///
/// fence::<Device>(Release);
/// ```
#[inline]
pub fn fence<S: scope::Any>(order: impl ForFence) {
    #[inline(always)]
    fn ordering<O: ForFence>(_: O) -> Ordering {
        O::ORDER.into()
    }
    match S::SCOPE {
        Scope::Thread => atomic::compiler_fence(ordering(order)),
        _ => atomic::fence(ordering(order)),
    }
}
