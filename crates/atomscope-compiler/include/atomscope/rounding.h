// Rounding in a chosen direction, for floats of every width: round to nearest, then step if that went
// the wrong way.
#pragma once

#include <atomscope/bits.h>

#define __AS_EACH_MODE(FORM, ...)                \
    FORM(_rn, __atomscope::nearest, __VA_ARGS__) \
    FORM(_rz, __atomscope::to_zero, __VA_ARGS__) \
    FORM(_ru, __atomscope::up, __VA_ARGS__)      \
    FORM(_rd, __atomscope::down, __VA_ARGS__)

namespace __atomscope {
#define __AS_REAL_FUNCTION(name, builtin)                          \
    __AS_BOTH float real_##name(float x) { return builtin##f(x); } \
    __AS_BOTH double real_##name(double x) { return builtin(x); }
__AS_REAL_FUNCTION(rint, __builtin_rint)
__AS_REAL_FUNCTION(trunc, __builtin_trunc)
__AS_REAL_FUNCTION(ceil, __builtin_ceil)
__AS_REAL_FUNCTION(floor, __builtin_floor)
__AS_REAL_FUNCTION(abs, __builtin_fabs)

enum Mode { nearest, to_zero, up, down };

template <Mode Direction, class Floating> __AS_BOTH Floating redirect(Floating rounded, bool too_low, bool too_high) {
    Bits<Floating> bits = bits_of(rounded);
    bool negative = bits >> (sizeof bits * 8 - 1);
    if (too_low && (Direction == up || (Direction == to_zero && negative))) bits += negative ? -1 : 1;
    if (too_high && (Direction == down || (Direction == to_zero && !negative))) bits += negative ? 1 : -1;
    return from_bits<Floating>(bits);
}

// Saturates, and turns NaN into 0.
template <class Integer, Mode Direction, class Floating> __AS_BOTH Integer to_integer(Floating x) {
    constexpr Integer least = Integer(-1) < Integer(0) ? Integer(1ull << (sizeof(Integer) * 8 - 1)) : 0, most = ~least;
    x = Direction == nearest   ? real_rint(x)
        : Direction == to_zero ? real_trunc(x)
        : Direction == up      ? real_ceil(x)
                               : real_floor(x);
    return x != x ? 0 : x <= Floating(least) ? least : x >= Floating(most) ? most : Integer(x);
}

template <class Floating, Mode Direction, class From> __AS_BOTH Floating to_real(From x) {
    Floating rounded = Floating(x);
    if (Direction == nearest) return rounded;
    double wide = double(rounded), near = double(x);
    if (From(0.5) == 0.5 || wide != near) return redirect<Direction>(rounded, wide<near, wide> near);
    // A double cannot hold every 64-bit integer, so compare as integers.
    if (wide >= (From(-1) < From(0) ? 9223372036854775808.0 : 18446744073709551616.0))
        return redirect<Direction>(rounded, false, true);
    return redirect<Direction>(rounded, From(wide) < x, From(wide) > x);
}

__AS_BOTH float saturate(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }

// An _rn operation is never fused with its neighbours.
#pragma float_control(push)
#pragma clang fp contract(off)

template <Mode Direction, class Floating> __AS_BOTH Floating add(Floating x, Floating y) {
    Floating sum = x + y;
    if (Direction == nearest || !__builtin_isfinite(x) || !__builtin_isfinite(y)) return sum;
    if (sum == 0) return Direction == down ? -(-x - y) : sum;
    Floating error = __builtin_isinf(sum)        ? -sum
                     : real_abs(x) > real_abs(y) ? y - (sum - x)
                                                 : x - (sum - y);
    return redirect<Direction>(sum, error > 0, error < 0);
}

template <class Floating> __AS_BOTH Floating multiply(Floating x, Floating y) { return x * y; }

#pragma float_control(pop)
} // namespace __atomscope
