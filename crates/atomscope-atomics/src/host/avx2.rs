//! Combining two arrays 32 bytes at a time, with the results of the reference arithmetic.

use std::arch::x86_64::*;

use half::f16;

use super::portable;
use crate::ascend::DMA_TYPES;
use crate::{Arithmetic, Op, Type};

const VECTOR_BYTES: usize = size_of::<__m256i>();

pub fn is_available() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c")
}

/// Replaces each whole element of `cells`, which is as long as `operands`, by the operation's result.
#[target_feature(enable = "avx2,f16c")]
pub fn combine(arithmetic: Arithmetic, cells: &mut [u8], operands: &[u8]) {
    if !portable::is_common(arithmetic) || !DMA_TYPES.contains(&arithmetic.ty) {
        return portable::combine(arithmetic, cells, operands);
    }
    let ((cells, last_cells), (operands, last_operands)) = (cells.as_chunks_mut(), operands.as_chunks());
    macro_rules! each {
        ($update:expr) => {
            for (cell, operand) in cells.iter_mut().zip(operands) {
                *cell = to_bytes($update(from_bytes(*cell), from_bytes(*operand)));
            }
        };
    }
    match (arithmetic.ty, arithmetic.op) {
        (Type::I8, Op::Add) => each!(_mm256_add_epi8),
        (Type::I8, Op::Min) => each!(_mm256_min_epi8),
        (Type::I8, _) => each!(_mm256_max_epi8),
        (Type::I16, Op::Add) => each!(_mm256_add_epi16),
        (Type::I16, Op::Min) => each!(_mm256_min_epi16),
        (Type::I16, _) => each!(_mm256_max_epi16),
        (Type::I32, Op::Add) => each!(_mm256_add_epi32),
        (Type::I32, Op::Min) => each!(_mm256_min_epi32),
        (Type::I32, _) => each!(_mm256_max_epi32),
        (Type::F16, Op::Add) if arithmetic.saturates => each!(add_f16::<true>),
        (Type::F16, Op::Add) => each!(add_f16::<false>),
        (Type::F16, Op::Min) => each!(extreme_16::<F16_INFINITY, false>),
        (Type::F16, _) => each!(extreme_16::<F16_INFINITY, true>),
        (Type::Bf16, Op::Add) => each!(add_bf16),
        (Type::Bf16, Op::Min) => each!(extreme_16::<BF16_INFINITY, false>),
        (Type::Bf16, _) => each!(extreme_16::<BF16_INFINITY, true>),
        (_, Op::Add) => each!(add_f32),
        (_, Op::Min) => each!(extreme_f32::<_CMP_NGE_UQ>),
        (_, _) => each!(extreme_f32::<_CMP_NLE_UQ>),
    }
    if !last_cells.is_empty() {
        portable::combine(arithmetic, last_cells, last_operands);
    }
}

#[inline(always)]
fn from_bytes(bytes: [u8; VECTOR_BYTES]) -> __m256i {
    // SAFETY: both are 32 bytes with no invalid values.
    unsafe { std::mem::transmute(bytes) }
}

#[inline(always)]
fn to_bytes(vector: __m256i) -> [u8; VECTOR_BYTES] {
    // SAFETY: both are 32 bytes with no invalid values.
    unsafe { std::mem::transmute(vector) }
}

#[inline]
#[target_feature(enable = "avx2")]
fn add_f32(old: __m256i, new: __m256i) -> __m256i {
    _mm256_castps_si256(_mm256_add_ps(_mm256_castsi256_ps(old), _mm256_castsi256_ps(new)))
}

/// `BEATS` holds if the new value is beyond the old, or either is a NaN.
#[inline]
#[target_feature(enable = "avx2")]
fn extreme_f32<const BEATS: i32>(old: __m256i, new: __m256i) -> __m256i {
    let (old, new) = (_mm256_castsi256_ps(old), _mm256_castsi256_ps(new));
    let wins = _mm256_and_ps(_mm256_cmp_ps::<BEATS>(new, old), _mm256_cmp_ps::<_CMP_ORD_Q>(new, new));
    _mm256_castps_si256(_mm256_blendv_ps(old, new, wins))
}

const F16_INFINITY: i16 = 0x7c00;
const BF16_INFINITY: i16 = 0x7f80;

/// Compares as integers: a float's magnitude, negated if its sign is set, has the float's order.
#[inline]
#[target_feature(enable = "avx2")]
fn extreme_16<const INFINITY: i16, const IS_MAX: bool>(old: __m256i, new: __m256i) -> __m256i {
    let magnitude = |bits| _mm256_and_si256(bits, _mm256_set1_epi16(i16::MAX));
    let is_nan = |bits| _mm256_cmpgt_epi16(magnitude(bits), _mm256_set1_epi16(INFINITY));
    let rank = |bits| _mm256_sign_epi16(magnitude(bits), bits);
    let (high, low) = if IS_MAX { (new, old) } else { (old, new) };
    let beats = _mm256_or_si256(_mm256_cmpgt_epi16(rank(high), rank(low)), is_nan(old));
    _mm256_blendv_epi8(old, new, _mm256_andnot_si256(is_nan(new), beats))
}

#[inline]
#[target_feature(enable = "avx2,f16c")]
fn add_f16<const SATURATES: bool>(old: __m256i, new: __m256i) -> __m256i {
    let add = |old, new| {
        let mut sum = _mm256_add_ps(_mm256_cvtph_ps(old), _mm256_cvtph_ps(new));
        if SATURATES {
            let limit = const { f16::MAX.to_f32_const() };
            sum = _mm256_and_ps(sum, _mm256_cmp_ps::<_CMP_ORD_Q>(sum, sum));
            sum = _mm256_max_ps(_mm256_min_ps(sum, _mm256_set1_ps(limit)), _mm256_set1_ps(-limit));
        }
        _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(sum)
    };
    _mm256_set_m128i(
        add(_mm256_extracti128_si256::<1>(old), _mm256_extracti128_si256::<1>(new)),
        add(_mm256_castsi256_si128(old), _mm256_castsi256_si128(new)),
    )
}

/// A bf16 is the high half of an f32, so the odd elements are in place and the even ones one shift away.
#[inline]
#[target_feature(enable = "avx2")]
fn add_bf16(old: __m256i, new: __m256i) -> __m256i {
    let high_half = |bits| _mm256_and_si256(bits, _mm256_set1_epi32(!0xffff));
    // To nearest even. A NaN here has a low half of zeros, so nothing carries out of it.
    let round = |bits| {
        let is_odd = _mm256_and_si256(_mm256_srli_epi32::<16>(bits), _mm256_set1_epi32(1));
        high_half(_mm256_add_epi32(bits, _mm256_add_epi32(is_odd, _mm256_set1_epi32(0x7fff))))
    };
    let even = round(add_f32(_mm256_slli_epi32::<16>(old), _mm256_slli_epi32::<16>(new)));
    _mm256_or_si256(round(add_f32(high_half(old), high_half(new))), _mm256_srli_epi32::<16>(even))
}
