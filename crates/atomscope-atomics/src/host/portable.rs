//! Combining two arrays on any processor.

use half::{bf16, f16};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::arithmetic::saturate;
use crate::{Arithmetic, Op, Scalar, Type};

/// Replaces each whole element of `cells` by the operation's result.
pub fn combine(arithmetic: Arithmetic, cells: &mut [u8], operands: &[u8]) {
    let typed = match arithmetic.ty {
        _ if !is_common(arithmetic) => return by_reference(arithmetic, cells, operands),
        Type::F16 if arithmetic.saturates && arithmetic.op == Op::Add => {
            return each(cells, operands, |old: f16, new| saturate(old + new));
        }
        Type::I8 => typed::<i8>,
        Type::U8 => typed::<u8>,
        Type::I16 => typed::<i16>,
        Type::U16 => typed::<u16>,
        Type::I32 => typed::<i32>,
        Type::U32 => typed::<u32>,
        Type::I64 => typed::<i64>,
        Type::U64 => typed::<u64>,
        Type::F16 => typed::<f16>,
        Type::Bf16 => typed::<bf16>,
        Type::F32 => typed::<f32>,
        Type::F64 => typed::<f64>,
        _ => return by_reference(arithmetic, cells, operands),
    };
    typed(arithmetic.op, cells, operands);
}

/// Only these have loops of their own.
pub fn is_common(arithmetic: Arithmetic) -> bool {
    matches!(arithmetic.op, Op::Add | Op::Min | Op::Max)
        && !(arithmetic.flushes_denormals || arithmetic.nan_stays)
}

fn typed<T: Scalar + FromBytes + IntoBytes + Immutable>(op: Op, cells: &mut [u8], operands: &[u8]) {
    match op {
        Op::Add => each(cells, operands, |old: T, new| old.combine(Op::Add, new)),
        Op::Min => each(cells, operands, |old: T, new| old.combine(Op::Min, new)),
        _ => each(cells, operands, |old: T, new| old.combine(Op::Max, new)),
    }
}

#[inline(always)]
fn each<T: FromBytes + IntoBytes + Immutable>(cells: &mut [u8], operands: &[u8], update: impl Fn(T, T) -> T) {
    for (cell, operand) in cells.chunks_exact_mut(size_of::<T>()).zip(operands.chunks_exact(size_of::<T>())) {
        if let (Ok(old), Ok(new)) = (T::read_from_bytes(cell), T::read_from_bytes(operand)) {
            cell.copy_from_slice(update(old, new).as_bytes());
        }
    }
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
