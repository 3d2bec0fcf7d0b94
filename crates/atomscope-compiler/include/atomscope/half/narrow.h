// Rounding to 16 bits by way of float, without rounding twice.
#pragma once

#include <atomscope/rounding.h>
#include <atomscope/vectors.h>

namespace __atomscope {
// An inexact result gets an odd last bit, so that a later rounding to fewer bits still sees a remainder.
template <class Number> __AS_BOTH float to_odd(Number x) {
    bool inexact = bits_of(to_real<float, up>(x)) != bits_of(to_real<float, down>(x));
    return from_bits<float>(bits_of(to_real<float, to_zero>(x)) | inexact);
}

// For factors of at most 12 bits, whose product is exact in a double.
__AS_BOTH float fma_to_odd(float x, float y, float z) {
    double product = double(x) * y, below = add<down, double>(product, z), above = add<up, double>(product, z);
    return to_odd(below != above && bits_of(below) & 1 ? below : above);
}

template <class Narrow, Mode Direction, class Number> __AS_BOTH Narrow to_narrow(Number x) {
    if (Direction == nearest) return Narrow(x);
    float wide = to_real<float, Direction>(x);
    Narrow rounded(wide);
    return redirect<Direction>(rounded, float(rounded) < wide, float(rounded) > wide);
}

__AS_BOTH float widen_f16(unsigned short bits) { return from_bits<_Float16>(bits); }
__AS_BOTH unsigned short narrow_f16(float x) { return bits_of(_Float16(x)); }

__AS_BOTH float widen_bf16(unsigned short bits) { return from_bits<float>(unsigned(bits) << 16); }
__AS_BOTH unsigned short narrow_bf16(float x) {
    return x != x ? 0x7fff : (bits_of(x) + 0x7fff + (bits_of(x) >> 16 & 1)) >> 16;
}
} // namespace __atomscope
