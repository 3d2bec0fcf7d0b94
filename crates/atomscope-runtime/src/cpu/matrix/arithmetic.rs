//! D = A * B + C, with a tensor core's rounding. `docs/tensor-cores.md` describes it.

use atomscope_atomics::TensorCores;
use atomscope_image::matrix::{Element, Fragment, Product, Shape, Unit};
use half::f16;

/// The most elements of a matrix, and the number of columns that are computed side by side.
pub const MAX_ELEMENTS: usize = 512;
const COLUMNS: usize = 8;

/// A factor's significand has this many bits of fraction, whatever its type, and so a product's has twice as many.
const FACTOR_BITS: u32 = 10;
/// What is kept of the terms and the sum, if the factors are 8-bit floats.
const FRACTION_BITS_OF_BYTES: u32 = 13;
/// Below any other, also when added to one.
const EXPONENT_OF_ZERO: i32 = -1000;
/// Above any other, also when added to a zero's.
const EXPONENT_OF_NOT_FINITE: i32 = 1 << 16;

/// Each slice has its elements' bits, by rows. `sums` holds C, and then D.
pub fn multiply(product: &Product, chip: TensorCores, a: &[u32], b: &[u32], sums: &mut [u32]) {
    #[target_feature(enable = "avx2")]
    fn with_avx2(product: &Product, chip: TensorCores, a: &[u32], b: &[u32], sums: &mut [u32]) {
        multiply_anywhere(product, chip, a, b, sums);
    }
    if std::arch::is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has the feature.
        unsafe { with_avx2(product, chip, a, b, sums) }
    } else {
        multiply_anywhere(product, chip, a, b, sums);
    }
}

#[inline(always)]
fn multiply_anywhere(product: &Product, chip: TensorCores, a: &[u32], b: &[u32], sums: &mut [u32]) {
    let Shape { m, n, k } = product.d.shape;
    // Several products may follow each other.
    let each = a.chunks(m * k).zip(b.chunks(k * n)).zip(sums.chunks_mut(m * n));
    for ((a, b), sums) in each {
        match product.d.element {
            Element::S32 => multiply_integers(product, a, b, sums),
            _ if product.d.shape == Shape::QUADS && !chip.has_quads => multiply_singly(product, a, b, sums),
            _ if product.unit == Unit::Mma && product.a.element.bytes() == 1 => {
                multiply_as_halves(product, chip, a, b, sums)
            }
            _ => multiply_fused(product, chip, a, b, sums),
        }
    }
}

#[inline(always)]
fn multiply_integers(product: &Product, a: &[u32], b: &[u32], sums: &mut [u32]) {
    let Shape { n, k, .. } = product.d.shape;
    let number =
        |bits: u32, element| if element == Element::S8 { i32::from(bits as i8) } else { bits as i32 };
    for (row, sums) in a.chunks(k).zip(sums.chunks_mut(n)) {
        let mut totals = [0; 32];
        for (&left, rights) in row.iter().zip(b.chunks(n)) {
            for (total, &right) in totals.iter_mut().zip(rights) {
                *total += number(left, product.a.element) * number(right, product.b.element);
            }
        }
        for (sum, total) in sums.iter_mut().zip(totals) {
            let add = if product.saturates { i32::saturating_add } else { i32::wrapping_add };
            *sum = add(*sum as i32, total) as u32;
        }
    }
}

/// What NVIDIA's assembler puts in the place of Volta's instruction on later chips: `float` arithmetic, in this order.
fn multiply_singly(product: &Product, a: &[u32], b: &[u32], sums: &mut [u32]) {
    for (index, sum) in sums.iter_mut().enumerate() {
        let term =
            |k: usize| value(a[index / 8 * 4 + k], Element::F16) * value(b[k * 8 + index % 8], Element::F16);
        let ([p, q, r, s], c) = ([0, 1, 2, 3].map(term), value(*sum, product.c.element));
        let total =
            if product.d.element == Element::F16 { c + (p + q) + (r + s) } else { 0.0 + p + q + r + s + c };
        *sum = nearest(total, product.d.element);
    }
}

/// What NVIDIA's assembler puts in the place of `mma` on 8-bit floats for an H100: a product of halves for the lower
/// two elements of each register, then one for the higher two, and last an ordinary sum with C.
fn multiply_as_halves(product: &Product, chip: TensorCores, a: &[u32], b: &[u32], sums: &mut [u32]) {
    let (Shape { m, n, k }, element) = (product.d.shape, product.d.element);
    let shape = Shape { m, n, k: k / 2 };
    let [left, right] =
        [product.a, product.b].map(|factor| Fragment { shape, element: Element::F16, ..factor });
    let d = Fragment { shape, ..product.d };
    let mut totals = vec![0; sums.len()];
    for first in [0, 2] {
        // The steps along k lie so many elements apart.
        let halves = |all: &[u32], apart: usize, element| -> Vec<u32> {
            let taken = all.iter().enumerate().filter(|(index, _)| (index / apart) & 2 == first);
            taken.map(|(_, &bits)| nearest(value(bits, element), Element::F16)).collect()
        };
        let (a, b) = (halves(a, 1, product.a.element), halves(b, n, product.b.element));
        multiply_fused(&Product { a: left, b: right, c: d, d, ..*product }, chip, &a, &b, &mut totals);
    }
    for (sum, total) in sums.iter_mut().zip(totals) {
        *sum = nearest(value(*sum, element) + value(total, element), element);
    }
}

/// The elements of a factor, taken apart.
struct Factor {
    magnitudes: [u32; MAX_ELEMENTS],
    exponents: [i32; MAX_ELEMENTS],
    /// 0 or -1.
    signs: [i32; MAX_ELEMENTS],
}

impl Factor {
    #[inline(always)]
    fn new(all: &[u32], element: Element) -> Self {
        let mut factor =
            Self { magnitudes: [0; MAX_ELEMENTS], exponents: [0; MAX_ELEMENTS], signs: [0; MAX_ELEMENTS] };
        for (index, &bits) in all.iter().enumerate().take(MAX_ELEMENTS) {
            let (magnitude, exponent, sign) = take_apart(bits, element);
            (factor.magnitudes[index], factor.exponents[index], factor.signs[index]) =
                (magnitude >> (23 - FACTOR_BITS), exponent, sign);
        }
        factor
    }
}

/// The significand with 23 bits of fraction, the exponent and the sign. A denormal keeps its format's least exponent.
#[inline(always)]
fn take_apart(bits: u32, element: Element) -> (u32, i32, i32) {
    let (fraction, biased, bias, sign) = match element {
        Element::F16 => ((bits & 0x3ff) << 13, bits >> 10 & 0x1f, 15, bits >> 15),
        Element::Bf16 => ((bits & 0x7f) << 16, bits >> 7 & 0xff, 127, bits >> 15),
        Element::E5M2 => ((bits & 3) << 21, bits >> 2 & 0x1f, 15, bits >> 7),
        Element::E4M3 => ((bits & 7) << 20, bits >> 3 & 0xf, 7, bits >> 7),
        Element::Tf32 => (bits & 0x7f_e000, bits >> 23 & 0xff, 127, bits >> 31),
        _ => (bits & 0x7f_ffff, bits >> 23 & 0xff, 127, bits >> 31),
    };
    let magnitude = fraction | u32::from(biased != 0) << 23;
    let exponent = match biased as i32 {
        _ if magnitude == 0 => EXPONENT_OF_ZERO,
        biased if biased == 2 * bias + 1 && (element != Element::E4M3 || bits & 7 == 7) => {
            EXPONENT_OF_NOT_FINITE
        }
        biased => biased.max(1) - bias,
    };
    (magnitude, exponent, -(sign as i32))
}

fn value(bits: u32, element: Element) -> f32 {
    match element {
        Element::F16 => f16::from_bits(bits as u16).to_f32(),
        Element::E5M2 => f16::from_bits((bits << 8) as u16).to_f32(),
        Element::E4M3 if bits & 0x7f == 0x7f => f32::NAN,
        // In a half's fields, whose bias is greater by 8.
        Element::E4M3 => f16::from_bits(((bits & 0x80) << 8 | (bits & 0x7f) << 7) as u16).to_f32() * 256.0,
        Element::Bf16 => f32::from_bits(bits << 16),
        Element::Tf32 => f32::from_bits(bits & !0x1fff),
        _ => f32::from_bits(bits),
    }
}

/// The chip has one NaN of each type.
fn nearest(number: f32, element: Element) -> u32 {
    match element {
        Element::F16 if number.is_nan() => 0x7fff,
        Element::F16 => f16::from_f32(number).to_bits().into(),
        _ if number.is_nan() => 0x7fff_ffff,
        _ => number.to_bits(),
    }
}

/// A `float` sum is cut off, and a half one is rounded to nearest. Neither is ever a negative zero.
#[inline(always)]
fn round_sum(exact: f64, element: Element) -> u32 {
    let near = exact as f32;
    let overshoots = f64::from(near).abs() > exact.abs() && exact.abs() < 2f64.powi(128);
    let cut = near.to_bits() - u32::from(overshoots);
    let (bits, sign) = match element {
        // With its last bit set for what was cut off, rounding twice gives what rounding once would.
        Element::F16 => {
            (nearest(f32::from_bits(cut | u32::from(f64::from(near) != exact)), element), 1 << 15)
        }
        _ => (cut, 1 << 31),
    };
    if bits == sign { 0 } else { bits }
}

#[inline(always)]
fn multiply_fused(product: &Product, chip: TensorCores, a: &[u32], b: &[u32], sums: &mut [u32]) {
    let (Shape { n, k, .. }, factor) = (product.d.shape, product.a.element);
    // Where C and D differ in type, the chip adds floats and converts.
    let element = if product.c.element == product.d.element { product.d.element } else { Element::F32 };
    if product.c.element != element {
        sums.iter_mut().for_each(|sum| *sum = value(*sum, product.c.element).to_bits());
    }
    let at_once = match factor {
        Element::Tf32 if product.unit == Unit::Wmma => 4,
        _ => (chip.bytes_at_once as usize / factor.bytes()).min(k),
    };
    let (left, right, bits) = (Factor::new(a, factor), Factor::new(b, product.b.element), chip.fraction_bits);
    // With 8-bit floats, terms and sums are cut off as if the largest exponent were greater by so much.
    let coarseness = if factor.bytes() == 1 { bits - FRACTION_BITS_OF_BYTES } else { 0 } as i32;
    // Terms are never aligned to less, so that even a sum of very small ones loses bits.
    let least_exponent = if element == Element::F16 { 4 } else { -108 } - bits as i32;

    for (index, sums) in sums.as_chunks_mut::<COLUMNS>().0.iter_mut().enumerate() {
        let (row, column) = (index * COLUMNS / n, index * COLUMNS % n);
        for first in (0..k).step_by(at_once) {
            let terms = || (first..first + at_once).map(|step| (row * k + step, step * n + column));
            let addends = sums.map(|sum| take_apart(sum, element));
            let mut tops = addends.map(|(_, exponent, _)| exponent.max(least_exponent));
            for (from_a, from_b) in terms() {
                for (top, exponent) in tops.iter_mut().zip(&right.exponents[from_b..from_b + COLUMNS]) {
                    *top = (*top).max(left.exponents[from_a] + exponent);
                }
            }
            let tops = tops.map(|top| top + coarseness);
            // Sixteen products, each less than 4 and with 25 bits of fraction, just fit.
            let mut totals = [0i32; COLUMNS];
            for (from_a, from_b) in terms() {
                let (magnitude, exponent, sign) = (
                    left.magnitudes[from_a] << (bits - 2 * FACTOR_BITS),
                    left.exponents[from_a],
                    left.signs[from_a],
                );
                let others = from_b..from_b + COLUMNS;
                let (magnitudes, exponents, signs) = (
                    &right.magnitudes[others.clone()],
                    &right.exponents[others.clone()],
                    &right.signs[others],
                );
                for at in 0..COLUMNS {
                    let distance = (tops[at] - exponent - exponents[at]) as u32;
                    let (term, sign) =
                        (((magnitude * magnitudes[at]) >> distance.min(31)) as i32, sign ^ signs[at]);
                    totals[at] += (term ^ sign) - sign;
                }
            }
            for (at, sum) in sums.iter_mut().enumerate() {
                *sum = if tops[at] > EXPONENT_OF_NOT_FINITE / 2 {
                    let wide = |bits, element| f64::from(value(bits, element));
                    let products = terms().map(|(from_a, from_b)| {
                        wide(a[from_a], factor) * wide(b[from_b + at], product.b.element)
                    });
                    nearest((products.sum::<f64>() + wide(*sum, element)) as f32, element)
                } else {
                    let (magnitude, exponent, sign) = addends[at];
                    let addend = ((magnitude << (bits - 23)) >> (tops[at] - exponent).min(31)) as i32;
                    let unit = f64::from_bits(((tops[at] - bits as i32 + 1023) as u64) << 52);
                    let exact = (f64::from(totals[at]) + f64::from((addend ^ sign) - sign)) * unit;
                    let is_cut = coarseness != 0 && element == Element::F32;
                    round_sum(exact, element) & if is_cut { !0 << (23 - FRACTION_BITS_OF_BYTES) } else { !0 }
                };
            }
        }
    }
    if product.d.element != element {
        sums.iter_mut().for_each(|sum| *sum = nearest(f32::from_bits(*sum), product.d.element));
    }
}
