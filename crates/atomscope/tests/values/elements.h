// Random elements of a matrix, of twelve kinds that bring out a tensor core's rounding.
#pragma once

#include <random>

// A format with no exponent is an integer. tf32 is given as any float, whose last bits the chip ignores.
struct Format {
    int width, fraction, exponent;
};
constexpr Format f16{16, 10, 5}, bf16{16, 7, 8}, f32{32, 23, 8}, tf32 = f32, s8{8, 0, 0}, u8 = s8, s32{32, 0, 0};
constexpr Format e4m3{8, 3, 4}, e5m2{8, 2, 5};

inline unsigned element(std::mt19937 &random, Format format, int kind, bool is_sum) {
    const unsigned bits = random(), choice = random(), mask = ~0u >> (32 - format.width);
    // Sums near the limits saturate or wrap.
    if (!format.exponent) return (is_sum && kind % 2 ? 0x80000000 + int(bits) / 65536 : bits) & mask;
    const int top = (1 << format.exponent) - 1, one = top / 2, step = choice >> 8;
    auto number = [&](int exponent, unsigned fraction) {
        return (choice & 1) << (format.width - 1) | exponent << format.fraction | (fraction & ((1 << format.fraction) - 1));
    };
    switch (kind % 12) {
    case 0: return number(one - 1 + step % 3, bits);
    case 1: return number(one - 8 + step % 12, bits);
    // Few bits, so that sums cancel and tie.
    case 2: return number(one - 6 + step % 8, bits << (format.fraction - 1));
    case 3: return step % 4 ? number(0, 0) : number(one - 14 + step / 4 % 20, bits);
    // Products at and below the least normal number, the second time with nothing to add them to.
    case 4: return is_sum ? number(step % 3, bits) * (kind < 12) : number(one / 2 - 6 + step % (kind < 12 ? 8 : 3), bits);
    case 5: return number(is_sum ? top - 1 - step % 3 : one + one / 2 - 2 + step % 3, bits);
    case 6: return step % 40 ? number(one, bits) : number(step / 40 % 3 ? top : 0, step / 120 % 3 ? 0 : bits >> step % 32);
    case 7: return step % 16 ? number(0, 0) | 1u << (format.width - 1) * is_sum : number(0, bits);
    case 8: return is_sum ? number(0, step % 2 * bits) : number(step % 8 ? 0 : one + step / 8 % 4, bits >> step % 9);
    case 9: return number(is_sum ? one + 10 : one - 3 + step % 3, bits);
    case 10: return number(one, ~(bits & 3)) & mask >> 1;
    default: return bits & mask;
    }
}
