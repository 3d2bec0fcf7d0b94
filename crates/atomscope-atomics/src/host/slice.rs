//! A safe face for accumulation.

use std::marker::PhantomData;
use std::ptr::NonNull;

use super::{accumulate, stripes};
use crate::{Arithmetic, Op, Scalar};

/// A slice into which many threads accumulate whole arrays, with vector instructions.
///
/// Every method is atomic element by element against every other. None orders other memory: join the
/// threads, or synchronise otherwise, before relying on a total. Values are as for
/// [`AtomicCell`](crate::AtomicCell), which suits single elements better. Each method panics if it would
/// leave the slice.
///
/// It holds a spin lock over at most 2 KiB at a time, so it must not be used in a signal handler.
///
/// ```
/// use atomscope_atomics::SharedSlice;
///
/// let mut gradient = vec![0f32; 2048];
/// let shared = SharedSlice::new(&mut gradient);
/// std::thread::scope(|threads| {
///     for _ in 0..4 {
///         threads.spawn(|| shared.add(1024, &[0.25; 1024]));
///     }
/// });
/// assert_eq!(gradient[1023..1025], [0.0, 1.0]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct SharedSlice<'a, T: Scalar> {
    cells: NonNull<[T]>,
    borrow: PhantomData<&'a std::cell::Cell<T>>,
}

// SAFETY: the elements are plain numbers, which nothing else can reach, and each access holds their lock.
unsafe impl<T: Scalar> Send for SharedSlice<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Scalar> Sync for SharedSlice<'_, T> {}

impl<'a, T: Scalar> SharedSlice<'a, T> {
    pub fn new(cells: &'a mut [T]) -> Self {
        // Otherwise an element could lie under two locks.
        const { assert!(align_of::<T>() == size_of::<T>(), "this target aligns the type too loosely") };
        Self { cells: cells.into(), borrow: PhantomData }
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds the values to the elements from `start` on.
    #[track_caller]
    pub fn add(&self, start: usize, values: &[T]) {
        self.accumulate(Op::Add, start, values);
    }

    /// Lowers the elements from `start` on to the values.
    #[track_caller]
    pub fn min(&self, start: usize, values: &[T]) {
        self.accumulate(Op::Min, start, values);
    }

    /// Raises the elements from `start` on to the values.
    #[track_caller]
    pub fn max(&self, start: usize, values: &[T]) {
        self.accumulate(Op::Max, start, values);
    }

    #[track_caller]
    pub fn load(&self, index: usize) -> T {
        self.update(index, |old| old)
    }

    #[track_caller]
    pub fn swap(&self, index: usize, value: T) -> T {
        self.update(index, |_| value)
    }

    #[track_caller]
    pub fn fetch_add(&self, index: usize, value: T) -> T {
        self.update(index, |old| old.combine(Op::Add, value))
    }

    #[track_caller]
    pub fn fetch_min(&self, index: usize, value: T) -> T {
        self.update(index, |old| old.combine(Op::Min, value))
    }

    #[track_caller]
    pub fn fetch_max(&self, index: usize, value: T) -> T {
        self.update(index, |old| old.combine(Op::Max, value))
    }

    #[track_caller]
    fn range(&self, start: usize, count: usize) -> *mut T {
        let length = self.len();
        assert!(
            start <= length && count <= length - start,
            "{count} elements at {start} leave a slice of {length}"
        );
        self.cells.cast::<T>().as_ptr().wrapping_add(start)
    }

    #[track_caller]
    fn accumulate(&self, op: Op, start: usize, values: &[T]) {
        let cells = self.range(start, values.len()).cast();
        // SAFETY: the range is in the slice, which we borrow exclusively, so `values` cannot overlap it.
        unsafe { accumulate(Arithmetic::plain(op, T::TYPE), cells, values.as_ptr().cast(), values.len()) }
    }

    /// Private, because `change` runs under the lock.
    #[track_caller]
    fn update(&self, index: usize, change: impl FnOnce(T) -> T) -> T {
        let cell = self.range(index, 1);
        let _guard = stripes::lock(cell.addr());
        // SAFETY: the element is in the slice, and the lock makes it ours alone.
        unsafe { cell.replace(change(*cell)) }
    }
}
