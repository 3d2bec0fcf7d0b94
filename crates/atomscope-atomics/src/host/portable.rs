//! Combining two arrays on any processor.

use half::{bf16, f16};

use crate::arithmetic::saturate;
use crate::{Arithmetic, Op, Type};

/// Replaces each whole element of `cells` by the operation's result.
pub fn combine(arithmetic: Arithmetic, cells: &mut [u8], operands: &[u8]) {
    macro_rules! each {
        ($ty:ty, $update:expr) => {{
            const SIZE: usize = size_of::<$ty>();
            for (cell, operand) in cells.as_chunks_mut::<SIZE>().0.iter_mut().zip(operands.as_chunks().0) {
                let update: fn($ty, $ty) -> $ty = $update;
                *cell = update(<$ty>::from_ne_bytes(*cell), <$ty>::from_ne_bytes(*operand)).to_ne_bytes();
            }
        }};
    }
    macro_rules! integers {
        ($ty:ty) => {
            match arithmetic.op {
                Op::Add => each!($ty, <$ty>::wrapping_add),
                Op::Min => each!($ty, Ord::min),
                _ => each!($ty, Ord::max),
            }
        };
    }
    macro_rules! floats {
        ($ty:ty) => {
            match arithmetic.op {
                Op::Add => each!($ty, |old, new| old + new),
                Op::Min => {
                    each!($ty, |old, new| if new < old || old.is_nan() && !new.is_nan() { new } else { old })
                }
                _ => {
                    each!($ty, |old, new| if new > old || old.is_nan() && !new.is_nan() { new } else { old })
                }
            }
        };
    }
    match arithmetic.ty {
        _ if !is_common(arithmetic) => by_reference(arithmetic, cells, operands),
        Type::I8 => integers!(i8),
        Type::I16 => integers!(i16),
        Type::I32 => integers!(i32),
        Type::F16 if arithmetic.saturates && arithmetic.op == Op::Add => {
            each!(f16, |old, new| saturate(old + new))
        }
        Type::F16 => floats!(f16),
        Type::Bf16 => floats!(bf16),
        _ => floats!(f32),
    }
}

/// Whether an atomic copy can have this arithmetic. Only those have loops of their own.
pub fn is_common(arithmetic: Arithmetic) -> bool {
    matches!(arithmetic.op, Op::Add | Op::Min | Op::Max)
        && crate::ascend::DMA_TYPES.contains(&arithmetic.ty)
        && !(arithmetic.flushes_denormals || arithmetic.nan_stays)
}

pub fn by_reference(arithmetic: Arithmetic, cells: &mut [u8], operands: &[u8]) {
    let size = arithmetic.ty.bytes() as usize;
    let low = if cfg!(target_endian = "little") { 0..size } else { 16 - size..16 };
    let bits = |bytes: &[u8]| {
        let mut wide = [0; 16];
        wide[low.clone()].copy_from_slice(bytes);
        u128::from_ne_bytes(wide)
    };
    for (cell, operand) in cells.chunks_exact_mut(size).zip(operands.chunks_exact(size)) {
        let new = arithmetic.apply(bits(cell), bits(operand), 0);
        cell.copy_from_slice(&new.to_ne_bytes()[low.clone()]);
    }
}
