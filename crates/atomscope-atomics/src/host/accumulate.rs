//! Atomic updates of whole arrays, as Ascend's copy engines make them.

use super::{portable, stripes};
use crate::Arithmetic;

/// Combines `count` operands with as many cells, each atomically, and returns no old values. It orders
/// no other memory. Add, min and max on f32, f16, bf16, i8, i16 and i32 use AVX2 where there is one.
///
/// It locks a stripe of addresses at a time, so it excludes other calls of this function and of
/// [`perform_among_accumulates`], but not the processor's own atomic instructions.
///
/// # Safety
/// `cells` is aligned to the type's size, and valid for reading and writing `count` elements, which
/// nothing touches concurrently but those two functions. `operands` is valid for reading as many,
/// initialised, constant during the call, and apart from the cells. It need not be aligned.
pub unsafe fn accumulate(arithmetic: Arithmetic, cells: *mut u8, operands: *const u8, count: usize) {
    debug_assert!(cells.addr().is_multiple_of(arithmetic.ty.bytes() as usize));
    let bytes = count * arithmetic.ty.bytes() as usize;
    let mut done = 0;
    while done < bytes {
        let start = cells.addr() + done;
        let length = (stripes::BYTES - start % stripes::BYTES).min(bytes - done);
        let _guard = stripes::lock(start);
        // SAFETY: the caller vouches for both ranges, and the lock makes this part of the cells ours alone.
        unsafe {
            let cells = std::slice::from_raw_parts_mut(cells.add(done), length);
            combine(arithmetic, cells, std::slice::from_raw_parts(operands.add(done), length));
        }
        done += length;
    }
}

/// [`perform`](super::perform), for a cell that [`accumulate`] may be updating.
///
/// # Safety
/// As for `perform`, except that `accumulate` may touch the cell too.
#[inline]
pub unsafe fn perform_among_accumulates(
    arithmetic: Arithmetic,
    cell: *mut u8,
    operand: u128,
    expected: u128,
) -> u128 {
    let _guard = stripes::lock(cell.addr());
    // SAFETY: the lock keeps `accumulate` away, and the caller vouches for the rest.
    unsafe { super::perform(arithmetic, cell, operand, expected) }
}

#[inline]
fn combine(arithmetic: Arithmetic, cells: &mut [u8], operands: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    if super::avx2::is_available() {
        // SAFETY: the processor has the instructions.
        return unsafe { super::avx2::combine(arithmetic, cells, operands) };
    }
    portable::combine(arithmetic, cells, operands);
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU32;

    use half::{bf16, f16};

    use super::*;
    use crate::ascend::DMA_TYPES;
    use crate::{Flavor, Op, Operation, Space, Target, Type};

    fn copy_on(target: Target, op: Op, ty: Type) -> Arithmetic {
        target.arithmetic(Operation { op, ty, flavor: Flavor::Dma }, Space::Global)
    }

    /// Every pair of the type's edge values, then scattered bits, and a length that leaves a tail.
    fn inputs(ty: Type) -> [Vec<u8>; 2] {
        let sign = 1u32 << (ty.bits() - 1);
        let infinity = match ty {
            Type::F16 => 0x7c00,
            Type::Bf16 => 0x7f80,
            Type::F32 => 0x7f80_0000,
            _ => sign / 2,
        };
        let edges = [0, 1, 2, sign / 2, sign / 2 + 1, infinity - 1, infinity, infinity + 1, sign - 1];
        let edges = [edges, edges.map(|edge| edge | sign)].concat();
        let pairs = edges.iter().flat_map(|&old| edges.iter().map(move |&new| [old, new]));
        let scatter = |index: u32, by: u32| index.wrapping_mul(by).rotate_left(15).wrapping_mul(by);
        let scattered = (0..20_001).map(|index| [scatter(index, 0x9e37_79b1), scatter(index, 0x85eb_ca6b)]);
        let all = pairs.chain(scattered);
        let bytes = |bits: u32| bits.to_le_bytes().into_iter().take(ty.bytes() as usize);
        [0, 1].map(|side| all.clone().flat_map(|pair| bytes(pair[side])).collect())
    }

    fn is_nan(ty: Type, bytes: &[u8]) -> bool {
        match ty {
            Type::F16 => f16::from_le_bytes(bytes.try_into().unwrap()).is_nan(),
            Type::Bf16 => bf16::from_le_bytes(bytes.try_into().unwrap()).is_nan(),
            Type::F32 => f32::from_le_bytes(bytes.try_into().unwrap()).is_nan(),
            _ => false,
        }
    }

    #[test]
    fn both_fast_paths_agree_with_the_reference() {
        for &ty in DMA_TYPES {
            let ([old, new], size) = (inputs(ty), ty.bytes() as usize);
            let newest = [Op::Add, Op::Min, Op::Max].map(|op| copy_on(Target::Dav3510, op, ty));
            for arithmetic in newest.into_iter().chain([copy_on(Target::Dav2002, Op::Add, ty)]) {
                let [expected, results @ ..] =
                    [portable::by_reference, portable::combine, combine].map(|path| {
                        let mut cells = old.clone();
                        path(arithmetic, &mut cells, &new);
                        cells
                    });
                for result in results {
                    for (index, (got, expected)) in result.chunks(size).zip(expected.chunks(size)).enumerate()
                    {
                        let both_nan = arithmetic.op == Op::Add && is_nan(ty, got) && is_nan(ty, expected);
                        assert!(
                            got == expected || both_nan,
                            "{arithmetic:?} at {index}: {got:?}, not {expected:?}"
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn overlapping_copies_and_single_atomics_all_land() {
        const ROUNDS: u32 = 2000;
        const TILE: usize = 1500;
        let add = copy_on(Target::Dav3510, Op::Add, Type::F32);
        let cells: Vec<AtomicU32> = (0..TILE + 4).map(|_| AtomicU32::new(0)).collect();
        let at = |index: usize| cells[index..].as_ptr().cast::<u8>().cast_mut();
        std::thread::scope(|threads| {
            for start in 1..4 {
                threads.spawn(move || {
                    for _ in 0..ROUNDS {
                        // SAFETY: the cells are live and writable, and the threads use only these functions.
                        unsafe {
                            accumulate(add, at(start), [1f32; TILE].as_ptr().cast(), TILE);
                            perform_among_accumulates(add, at(700), 1f32.to_bits().into(), 0);
                        }
                    }
                });
            }
        });
        for (index, cell) in cells.into_iter().enumerate() {
            let copies = (1..4).filter(|&start| (start..start + TILE).contains(&index)).count() as u32;
            let singles = if index == 700 { 3 } else { 0 };
            assert_eq!(f32::from_bits(cell.into_inner()), ((copies + singles) * ROUNDS) as f32, "at {index}");
        }
    }
}
