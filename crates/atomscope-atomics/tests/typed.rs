//! The typed atomics against the reference arithmetic.

use atomscope_atomics::order::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use atomscope_atomics::scope::{self, Group, System, Thread};
use atomscope_atomics::{
    Arithmetic, AtomicCell, Integer, Number, Op, Scalar, SharedSlice, Type, Value, bf16, f16,
};
use zerocopy::{FromBytes, Immutable, IntoBytes};

trait Tested: Value + FromBytes + IntoBytes + Immutable {}
impl<T: Value + FromBytes + IntoBytes + Immutable> Tested for T {}

fn from_bits<T: Tested>(bits: u128) -> T {
    T::read_from_prefix(&bits.to_le_bytes()).unwrap().0
}

fn to_bits<T: Tested>(value: T) -> u128 {
    value.as_bytes().iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

fn infinity(element: Type) -> Option<u128> {
    match element {
        Type::F16 => Some(0x7c00),
        Type::Bf16 => Some(0x7f80),
        Type::F32 => Some(0x7f80_0000),
        Type::F64 => Some(0x7ff << 52),
        _ => None,
    }
}

/// Zeros, denormals, ties, extremes and NaNs, which differ from one element to the next.
fn edges(ty: Type) -> Vec<u128> {
    let width = ty.element().bits();
    let sign = 1 << (width - 1);
    let top = infinity(ty.element()).unwrap_or(sign / 3);
    let magnitudes = [0, 1, 5, sign / 2, sign / 2 + 1, top - 1, top, sign - 1];
    let edges = [magnitudes, magnitudes.map(|bits| bits | sign)].concat();
    let packed = |first: usize| {
        (0..ty.elements())
            .map(|index| edges[(first + 3 * index as usize) % edges.len()] << (index * width))
            .sum()
    };
    (0..edges.len()).map(packed).collect()
}

/// Which NaN a sum gives is not specified.
fn with_one_nan(ty: Type, bits: u128) -> u128 {
    let (width, Some(infinity)) = (ty.element().bits(), infinity(ty.element())) else { return bits };
    let magnitude = (1 << (width - 1)) - 1;
    let nans =
        (0..ty.elements()).map(|index| index * width).filter(|shift| (bits >> shift) & magnitude > infinity);
    nans.fold(bits, |bits, shift| bits | (2 * magnitude + 1) << shift)
}

/// `perform` gives the old and the new value.
fn agrees<T: Tested>(op: Op, perform: impl Fn(T, T) -> (T, T)) {
    let ty = T::TYPE;
    for old in edges(ty) {
        for operand in edges(ty) {
            let (found, left) = perform(from_bits(old), from_bits(operand));
            let mut values = [to_bits(left), Arithmetic::plain(op, ty).apply(old, operand, edges(ty)[7])];
            if matches!(op, Op::Add | Op::Sub) {
                values = values.map(|bits| with_one_nan(ty, bits));
            }
            assert_eq!((to_bits(found), values[0]), (old, values[1]), "{op} on {ty}: {old:#x}, {operand:#x}");
        }
    }
}

fn cell_agrees<T: Tested, S: scope::Any>(op: Op, method: impl Fn(&AtomicCell<T, S>, T) -> T) {
    agrees(op, |old, operand| {
        let cell = AtomicCell::scoped(old);
        (method(&cell, operand), cell.into_inner())
    });
}

fn values<T: Tested, S: scope::Any>() {
    assert_eq!(
        [size_of::<AtomicCell<T, S>>(), align_of::<AtomicCell<T, S>>()],
        [T::TYPE.bytes() as usize; 2]
    );
    cell_agrees::<T, S>(Op::Load, |cell, _| cell.load(Acquire));
    cell_agrees::<T, S>(Op::Store, |cell, value| (cell.load(Relaxed), cell.store(value, Release)).0);
    cell_agrees::<T, S>(Op::Exchange, |cell, value| cell.swap(value, AcqRel));
    cell_agrees::<T, S>(Op::Cas, |cell, value| {
        let expected = edges(T::TYPE)[7];
        let outcome = cell.compare_exchange(from_bits(expected), value, Release, Acquire);
        let (Ok(old) | Err(old)) = outcome;
        assert_eq!(outcome.is_ok(), to_bits(old) == expected);
        old
    });
}

fn numbers<T: Tested + Number, S: scope::Any>() {
    values::<T, S>();
    cell_agrees::<T, S>(Op::Add, |cell, value| cell.fetch_add(value, Relaxed));
    cell_agrees::<T, S>(Op::Sub, |cell, value| cell.fetch_sub(value, Release));
    cell_agrees::<T, S>(Op::Min, |cell, value| cell.fetch_min(value, AcqRel));
    cell_agrees::<T, S>(Op::Max, |cell, value| cell.fetch_max(value, SeqCst));
}

fn scalars<T: Tested + Scalar, S: scope::Any>() {
    numbers::<T, S>();
    let slice_agrees = |op, method: fn(&SharedSlice<T>, T)| {
        agrees(op, |old: T, operand| {
            let mut cells = [old; 2];
            method(&SharedSlice::new(&mut cells), operand);
            cells.into()
        })
    };
    slice_agrees(Op::Add, |slice, value| slice.add(1, &[value]));
    slice_agrees(Op::Min, |slice, value| slice.min(1, &[value]));
    slice_agrees(Op::Max, |slice, value| slice.max(1, &[value]));
    slice_agrees(Op::Add, |slice, value| _ = slice.fetch_add(1, value));
    slice_agrees(Op::Min, |slice, value| _ = slice.fetch_min(1, value));
    slice_agrees(Op::Max, |slice, value| _ = slice.fetch_max(1, value));
    slice_agrees(Op::Exchange, |slice, value| _ = slice.swap(1, value));
}

fn integers<T: Tested + Integer, S: scope::Any>() {
    scalars::<T, S>();
    cell_agrees::<T, S>(Op::And, |cell, value| cell.fetch_and(value, Relaxed));
    cell_agrees::<T, S>(Op::Or, |cell, value| cell.fetch_or(value, Relaxed));
    cell_agrees::<T, S>(Op::Xor, |cell, value| cell.fetch_xor(value, Relaxed));
    cell_agrees::<T, S>(Op::Nand, |cell, value| cell.fetch_nand(value, Relaxed));
    cell_agrees::<T, S>(Op::Inc, |cell, value| cell.fetch_inc(value, Relaxed));
    cell_agrees::<T, S>(Op::Dec, |cell, value| cell.fetch_dec(value, Relaxed));
}

#[test]
fn every_operation_on_every_type_agrees_with_the_reference() {
    let mut tested = Vec::new();
    macro_rules! test {
        ($($suite:ident: $($ty:ty),*;)*) => {$($(
            $suite::<$ty, System>();
            tested.push(<$ty>::TYPE);
        )*)*};
    }
    test! {
        integers: i8, u8, i16, u16, i32, u32, i64, u64;
        values: u128;
        scalars: f16, bf16, f32, f64;
        numbers: [f16; 2], [bf16; 2], [f32; 2], [f32; 4];
    }
    assert_eq!(tested, Type::ALL);
    integers::<isize, Thread>();
    numbers::<[f16; 2], Thread>();
}

#[test]
fn contended_updates_all_land() {
    const EACH: u32 = 50_000;
    let (sums, ticket) = (AtomicCell::new([0f32; 4]), AtomicCell::<u16, Group>::default());
    let mut totals = [0f64; 3];
    let shared = SharedSlice::new(&mut totals);
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                for _ in 0..EACH {
                    sums.fetch_add([1.0, 2.0, 3.0, 4.0], Relaxed);
                    ticket.fetch_inc(996, Relaxed);
                    shared.add(0, &[1.0; 3]);
                    shared.fetch_add(1, 1.0);
                }
            });
        }
    });
    assert_eq!(sums.into_inner(), [1, 2, 3, 4].map(|step| (4 * EACH * step) as f32));
    assert_eq!(u32::from(ticket.into_inner()), 4 * EACH % 997);
    assert_eq!(totals, [1, 2, 1].map(|step| f64::from(4 * EACH * step)));
}

#[test]
#[should_panic = "2 elements at 3 leave a slice of 4"]
fn accumulating_past_the_end_panics() {
    SharedSlice::new(&mut [0u8; 4]).add(3, &[1, 1]);
}
