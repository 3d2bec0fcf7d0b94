//! The model's operations on host memory, for when the operation and type are run-time values.

mod accumulate;
#[cfg(target_arch = "x86_64")]
mod avx2;
mod portable;
mod slice;
mod stripes;

use portable_atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicU128, Ordering::SeqCst};

pub use self::accumulate::{accumulate, perform_among_accumulates};
pub use self::slice::SharedSlice;
use crate::{Arithmetic, Op};

/// Performs one sequentially consistent atomic and returns the cell's old bits.
///
/// # Safety
/// `cell` is aligned to the type's size and valid for it (for writing, unless this is a load of at
/// most 8 bytes), and whatever touches it concurrently does so atomically.
#[inline]
pub unsafe fn perform(arithmetic: Arithmetic, cell: *mut u8, operand: u128, expected: u128) -> u128 {
    macro_rules! update {
        ($atomic:ty) => {{
            // SAFETY: the caller vouches for the cell, whose size selected this type.
            let cell = unsafe { <$atomic>::from_ptr(cell.cast()) };
            let step = |old| {
                (arithmetic.op != Op::Load).then(|| arithmetic.apply(u128::from(old), operand, expected) as _)
            };
            let (Ok(old) | Err(old)) = cell.fetch_update(SeqCst, SeqCst, step);
            u128::from(old)
        }};
    }
    match arithmetic.ty.bytes() {
        1 => update!(AtomicU8),
        2 => update!(AtomicU16),
        4 => update!(AtomicU32),
        8 => update!(AtomicU64),
        _ => update!(AtomicU128),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Flavor, Operation, Space, Target, Type};

    #[test]
    fn contended_float_adds_all_land() {
        let operation = Operation { op: Op::Add, ty: Type::F32, flavor: Flavor::Plain };
        let add = Target::Generic.arithmetic(operation, Space::Global);
        let cell = AtomicU32::new(0);
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| {
                    for _ in 0..10_000 {
                        // SAFETY: the cell is a live atomic of the type's size.
                        unsafe { perform(add, cell.as_ptr().cast(), 1f32.to_bits().into(), 0) };
                    }
                });
            }
        });
        assert_eq!(f32::from_bits(cell.into_inner()), 40_000.0);
    }
}
