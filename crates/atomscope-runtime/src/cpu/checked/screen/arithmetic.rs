//! What an atomic does to its cell: the commonest operations written out, and the reference arithmetic for the rest.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use atomscope_atomics::{Arithmetic, Op, Type};

use super::Doubt;
use crate::Address;
use crate::cpu::checked::memory::raw::{low_bytes, read_bits, write_bits};

/// Whether the bits are those of a denormal `float`. No chip's atomics flush a `double`.
#[inline(always)]
pub fn is_denormal(bytes: usize, bits: u64) -> bool {
    // Zero wraps round, so one comparison is enough.
    bytes == size_of::<f32>() && (bits as u32 & !(1 << 31)).wrapping_sub(1) < f32::MIN_POSITIVE.to_bits() - 1
}

/// Whether the processor's own add gives the reference's bits, unless a denormal is in the cell before or after. Of two
/// NaNs it might keep either.
#[inline(always)]
pub fn is_ordinary_addend(bytes: usize, bits: u64) -> bool {
    let is_nan = if bytes == size_of::<f32>() {
        f32::from_bits(bits as u32).is_nan()
    } else {
        f64::from_bits(bits).is_nan()
    };
    !is_nan && !is_denormal(bytes, bits)
}

/// For 4 or 8 bytes. What is known here spares the arithmetic its branches and its 128 bits.
#[inline(always)]
pub fn on_integers(Arithmetic { op, ty, .. }: Arithmetic, bytes: usize, old: u64, operand: u64) -> u64 {
    let (old, operand) = (old.into(), operand.into());
    (match (bytes, ty.is_signed()) {
        (4, false) => Arithmetic::plain(op, Type::U32).apply(old, operand, 0),
        (4, true) => Arithmetic::plain(op, Type::I32).apply(old, operand, 0),
        (_, false) => Arithmetic::plain(op, Type::U64).apply(old, operand, 0),
        (_, true) => Arithmetic::plain(op, Type::I64).apply(old, operand, 0),
    }) as u64
}

/// What an atomic writes, if it does. `None` if that takes the reference arithmetic.
#[inline(always)]
pub fn outcome_of(
    arithmetic: Arithmetic,
    bytes: usize,
    old: u64,
    [operand, expected]: [u64; 2],
) -> Option<Option<u64>> {
    Some(match (arithmetic.op, arithmetic.ty) {
        (Op::Load, _) => None,
        (Op::Cas | Op::WeakCas, _) => (old == low_bytes(expected, bytes)).then_some(operand),
        (Op::Add, Type::U32 | Type::I32 | Type::U64 | Type::I64) => Some(old.wrapping_add(operand)),
        (Op::Add, Type::F32) => {
            let sum = u64::from((f32::from_bits(old as u32) + f32::from_bits(operand as u32)).to_bits());
            let is_denormal = |bits| is_denormal(size_of::<f32>(), bits);
            (is_ordinary_addend(size_of::<f32>(), operand) && !(is_denormal(old) | is_denormal(sum)))
                .then_some(())?;
            Some(sum)
        }
        (Op::Add, Type::F64) if is_ordinary_addend(size_of::<f64>(), operand) => {
            Some((f64::from_bits(old) + f64::from_bits(operand)).to_bits())
        }
        (_, Type::U32 | Type::I32 | Type::U64 | Type::I64) => {
            Some(on_integers(arithmetic, bytes, old, operand))
        }
        _ => return None,
    })
}

/// The same for any atomic.
#[inline(never)]
pub fn reference_outcome(
    arithmetic: Arithmetic,
    old: u64,
    [operand, expected]: [u64; 2],
) -> Result<Option<u64>, Doubt> {
    if arithmetic.loses_denormal(old.into(), operand.into()) {
        return Err(Doubt::DENORMAL);
    }
    let fails = arithmetic.op.is_cas() && old != low_bytes(expected, arithmetic.ty.bytes() as usize);
    Ok((arithmetic.op.writes() && !fails)
        .then(|| arithmetic.apply(old.into(), operand.into(), expected.into()) as u64))
}

/// # Safety
/// The cell is valid, and no other thread applies an atomic to it.
#[inline(always)]
pub unsafe fn update(arithmetic: Arithmetic, address: Address, operand: u64) -> Result<(), Doubt> {
    let bytes = arithmetic.ty.bytes() as usize;
    // SAFETY: the caller vouches for the cell.
    unsafe {
        let (old, values) = (read_bits(address, bytes), [operand, 0]);
        let new = outcome_of(arithmetic, bytes, old, values)
            .map_or_else(|| reference_outcome(arithmetic, old, values), Ok)?;
        write_bits(address, bytes, new.unwrap_or(old));
    }
    Ok(())
}

/// Adds [ordinary](is_ordinary_addend) floats of so many bytes, one by one.
///
/// # Safety
/// As for [`update`].
#[inline(always)]
pub unsafe fn add_all(address: Address, bytes: usize, addends: &[u64]) -> Result<(), Doubt> {
    // SAFETY: the caller vouches for the cell.
    let old = unsafe { read_bits(address, bytes) };
    let mut has_denormal = is_denormal(bytes, old);
    let new = if bytes == size_of::<f64>() {
        addends.iter().fold(f64::from_bits(old), |sum, &addend| sum + f64::from_bits(addend)).to_bits()
    } else {
        let add = |sum: f32, &addend: &u64| {
            let sum = sum + f32::from_bits(addend as u32);
            has_denormal |= is_denormal(size_of::<f32>(), sum.to_bits().into());
            sum
        };
        addends.iter().fold(f32::from_bits(old as u32), add).to_bits().into()
    };
    // SAFETY: as above.
    unsafe { write_bits(address, bytes, new) };
    if has_denormal { Err(Doubt::DENORMAL) } else { Ok(()) }
}

#[inline(always)]
pub fn prefetch(address: Address) {
    // SAFETY: a prefetch never faults, and changes nothing.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) };
}
