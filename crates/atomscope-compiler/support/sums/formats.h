// A float as a long fixed-point number, and back.
//
// Such a number is a sum of *limbs*: signed 64-bit integers, each of which weighs 2^32 times as much as the one before.
// So limbs overlap, and an addend's mantissa fits in one of them, or in two for a double. Integer addition is exact,
// which is why the order of the addends does not matter.
#pragma once

#include "machine.h"

// The compiler's `Format` has the same numbers.
typedef enum { F16, SATURATING_F16, BF16, F32, F64 } Format;

INLINE u32 log_bytes(Format format) { return format <= BF16 ? 1 : format - 1; }
INLINE u32 fraction_bits(Format format) { return format == F64 ? 52 : format == F32 ? 23 : format == BF16 ? 7 : 10; }
INLINE u64 sign_bit(Format format) { return 1ull << ((8 << log_bytes(format)) - 1); }
INLINE u64 infinity(Format format) { return sign_bit(format) - (1ull << fraction_bits(format)); }
INLINE u64 magnitude(Format format, u64 bits) { return bits & (sign_bit(format) - 1); }
INLINE bool is_finite(Format format, u64 bits) { return magnitude(format, bits) < infinity(format); }
INLINE bool is_nan(Format format, u64 bits) { return magnitude(format, bits) > infinity(format); }

// Whether it is finite and not zero. A GPU would compare 64 bits in two steps.
INLINE bool has_limbs(Format format, u64 bits) {
    u64 size = magnitude(format, bits) - 1, bound = infinity(format) - 1;
    return format == F64 ? size < bound : (u32)size < (u32)bound;
}

// Added to an exponent, so that all the floats from 2^-20 to 2^12 share a limb. Most data then needs only that one.
INLINE u32 exponent_offset(Format format) { return format <= SATURATING_F16 ? 0 : 21; }

// A finite float: `low` in this limb, and `high`, which only a double has, in the next.
typedef struct {
    u32 limb;
    i64 low, high;
} Parts;

INLINE Parts split(Format format, u64 bits) {
    u32 fraction = fraction_bits(format);
    u32 exponent = format == F64 ? magnitude(format, bits) >> fraction : (u32)magnitude(format, bits) >> fraction;
    // A denormal has the scale of the smallest exponent, and no hidden bit.
    exponent = exponent ? exponent : 1;
    u32 position = exponent + exponent_offset(format), shift = position % 32;
    if (format != F64) {
        u32 mantissa = (u32)magnitude(format, bits) - ((exponent - 1) << fraction);
        int sign = (int)((u32)bits << (32 - (8 << log_bytes(format)))) >> 31;
        return (Parts){position / 32, (i64)((u64)(i64)(int)((mantissa ^ sign) - sign) << shift), 0};
    }
    u64 mantissa = magnitude(format, bits) - ((u64)(exponent - 1) << fraction);
    i64 low = (u32)(mantissa << shift), high = mantissa >> (32 - shift);
    bool is_negative = bits & sign_bit(format);
    return (Parts){position / 32, is_negative ? -low : low, is_negative ? -high : high};
}

// The same in few instructions, if it returns true, as it does for nearly all addends but zeros. The float gets the
// exponent that makes it its limb's integer, and the hardware converts it.
INLINE bool split_quickly(Format format, u64 bits, Parts *parts) {
    if (format != F32 && format != BF16) return *parts = split(format, bits), has_limbs(format, bits);
    u32 single = format == F32 ? bits : bits << 16, placed = single + (exponent_offset(format) << 23);
    u32 scaled = (placed & ~(7u << 28)) + ((127 + fraction_bits(format)) << 23);
    *parts = (Parts){placed >> 28 & 7, (i64) __builtin_bit_cast(float, scaled), 0};
    // It is normal, and its exponent has not run into its sign.
    return 2 * single - (1u << 24) < (255 - exponent_offset(format)) << 24;
}

// A double's limbs, those that carries reach, and the digits that the last of them spans.
#define MOST_DIGITS 76

// The float that is nearest to a number, or on a tie the even one. The number is in two's complement, and has 32-bit
// digits with the weights of the limbs from `first` to `last`. It does not keep them.
INLINE u64 round_digits(Format format, u32 *digits, int first, int last) {
    bool is_negative = digits[last] >> 31, carry = true;
#pragma nounroll
    for (int limb = first; is_negative && limb <= last; limb++)
        digits[limb] = ~digits[limb] + carry, carry &= !digits[limb];
#pragma nounroll
    while (last >= first && !digits[last]) last--;
    if (last < first) return 0;
#pragma nounroll
    while (!digits[first]) first++;

    u32 zeros = __builtin_clz(digits[last]), fraction = fraction_bits(format);
    u64 third = (u64)(last - 2 >= first ? digits[last - 2] : 0) << zeros;
    u64 leading = ((u64)digits[last] << 32 | (last - 1 >= first ? digits[last - 1] : 0)) << zeros | third >> 32;
    // Of the bits below these 64, it only matters whether there are any.
    leading |= last - 2 > first || (u32)third;

    int exponent = 32 * last + 31 - zeros - fraction - exponent_offset(format);
    u64 sign = is_negative ? sign_bit(format) : 0, largest = infinity(format) - (format == SATURATING_F16);
    if (exponent >= (int)(infinity(format) >> fraction)) return sign | largest;
    int denormal_shift = exponent < 1 ? 1 - exponent : 0;
    u32 dropped_bits = 63 - fraction + denormal_shift;
    u64 mantissa = leading >> dropped_bits, dropped = leading << (64 - dropped_bits);
    bool rounds_up = (dropped | (mantissa & 1)) > 1ull << 63;
    // The hidden bit, and a carry out of the mantissa, go into the exponent.
    u64 bits = ((u64)(exponent + denormal_shift - 1) << fraction) + mantissa + rounds_up;
    return sign | (bits < largest ? bits : largest);
}
