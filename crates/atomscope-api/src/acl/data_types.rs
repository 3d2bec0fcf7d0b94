//! The conversions that hosts use to prepare half-precision data.

use atomscope_atomics::f16;

#[unsafe(no_mangle)]
extern "C" fn aclFloat16ToFloat(bits: u16) -> f32 {
    f16::from_bits(bits).to_f32()
}

#[unsafe(no_mangle)]
extern "C" fn aclFloatToFloat16(value: f32) -> u16 {
    f16::from_f32(value).to_bits()
}
