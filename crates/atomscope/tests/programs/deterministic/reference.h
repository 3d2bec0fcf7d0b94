// Exact sums worked out bit by bit, and addends that are hard to sum.
#pragma once
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <random>
#include <vector>

using Bits = std::vector<uint64_t>;

struct Format {
    int exponent_bits, fraction_bits;
    bool saturates = false;

    int bytes() const { return (1 + exponent_bits + fraction_bits) / 8; }
    int top_exponent() const { return (1 << exponent_bits) - 1; }
    int bias() const { return top_exponent() / 2; }
    uint64_t unit() const { return uint64_t(1) << fraction_bits; }
    uint64_t sign() const { return unit() << exponent_bits; }
    uint64_t infinity() const { return sign() - unit(); }
    uint64_t make(bool is_negative, int exponent, uint64_t fraction) const {
        return is_negative * sign() + exponent * unit() + fraction % unit();
    }
};
constexpr Format F16{5, 10}, BF16{8, 7}, F32{8, 23}, F64{11, 52};

// The first term is the cell's old value.
inline uint64_t exact_sum(Format format, const Bits &terms) {
    if ((terms[0] & ~format.sign()) > format.infinity()) return terms[0];
    std::vector<__int128> by_exponent(format.top_exponent() + 128);
    bool has_nan = false, has_infinity[2] = {}, is_all_negative_zeros = true;
    for (uint64_t term : terms) {
        uint64_t size = term & ~format.sign();
        bool is_negative = term != size;
        if (format.saturates && size > format.infinity()) term = size = 0;
        if (format.saturates && size == format.infinity()) size--;
        is_all_negative_zeros &= term == format.sign();
        has_nan |= size > format.infinity(), has_infinity[is_negative] |= size == format.infinity();
        int exponent = size / format.unit();
        __int128 mantissa = size % format.unit() + (exponent ? format.unit() : 0);
        by_exponent[std::max(exponent, 1) - 1] += is_negative ? -mantissa : mantissa;
    }
    if (has_nan || (has_infinity[0] && has_infinity[1])) return format.infinity() + format.unit() / 2;
    if (has_infinity[0] || has_infinity[1]) return format.make(has_infinity[1], format.top_exponent(), 0);
    if (is_all_negative_zeros) return format.sign();

    // The total's binary digits, in units of the smallest denormal.
    std::vector<bool> digits;
    auto spell = [&](int sign) {
        __int128 carry = 0;
        digits.clear();
        for (__int128 part : by_exponent) carry += sign * part, digits.push_back(carry & 1), carry >>= 1;
        return carry == 0;
    };
    bool is_negative = !spell(1) && spell(-1);
    while (!digits.empty() && !digits.back()) digits.pop_back();
    int length = digits.size(), dropped = std::max(0, length - 1 - format.fraction_bits);
    uint64_t kept = 0;
    for (int digit = length - 1; digit >= dropped; digit--) kept = 2 * kept + digits[digit];
    if (dropped && digits[dropped - 1])
        kept += kept % 2 || std::count(digits.begin(), digits.begin() + dropped - 1, true);
    uint64_t size = std::min(dropped, format.top_exponent()) * format.unit() + kept;
    return is_negative * format.sign() + std::min(size, format.infinity() - format.saturates);
}

inline std::mt19937_64 draw(1);

constexpr int KINDS = 14;

// A cell's old value and `count` addends, which is an even number.
inline Bits hard_terms(Format format, int kind, int count) {
    int top = format.top_exponent(), precision = format.fraction_bits + 1;
    auto between = [&](int least, int most) {
        return format.make(draw() % 2, least + draw() % (most - least + 1), draw());
    };
    Bits terms(1 + count);
    auto fill = [&](auto make) { std::generate(terms.begin(), terms.end(), make); };
    auto cancel = [&] {
        for (int i = 1; i < count; i += 2) terms[i] = between(0, top - 1), terms[i + 1] = terms[i] ^ format.sign();
    };
    bool is_negative = draw() % 2;
    int exponent = precision + 1 + draw() % (top - precision - 1);
    switch (kind % KINDS) {
    case 0: fill([&] { return between(format.bias() - 3, format.bias() + 1); }); break;
    case 1: fill([&] { return between(0, exponent); }); break;
    case 2: fill([&] { return between(0, 1); }); break;
    // Far past the largest float and back, or not back.
    case 3: fill([&] { return between(top - 2, top - 1); }); break;
    case 4: cancel(), terms[0] = between(0, 2); break;
    // Half of the last place, exactly or but for the smallest denormal.
    case 5:
    case 6:
        cancel(), terms[0] = format.make(is_negative, exponent, draw() % 2 ? draw() : ~0ull);
        terms[1] = format.make(draw() % 2, exponent - precision, 0);
        terms[2] = kind % KINDS == 6 ? format.make(draw() % 2, 0, 1) : 0;
        break;
    // Full mantissas of one sign, at the top of a limb, so that it overflows again and again.
    case 7: fill([&] { return format.make(is_negative, format.bias() + (top > 31 ? 11 : 0), ~0ull); }); break;
    case 8: cancel(), terms[0] = format.sign(); break;
    case 9: fill([&] { return format.sign(); }), terms[draw() % 2 * count] = draw() % 2 * format.sign(); break;
    case 10: cancel(), terms[1 + draw() % count] = format.make(is_negative, top, 0); break;
    case 11: cancel(), terms[1] = format.infinity(), terms[count] = format.make(is_negative, top, 0); break;
    case 12:
        cancel(), terms[!format.saturates && is_negative ? 0 : 1] = format.make(draw() % 2, top, draw() | 1);
        break;
    case 13: cancel(), terms[0] = format.make(is_negative, top - !!format.saturates, 0); break;
    }
    std::shuffle(terms.begin() + 1, terms.end(), draw);
    return terms;
}

// `rounds` addends for each cell: addend `i` is for cell `i % cells`.
struct Problem {
    Format format;
    int cells, rounds;
    std::vector<char> old, addends, sums;

    Problem(Format format, int cells, int rounds, bool subtracts = false)
        : format(format), cells(cells), rounds(rounds) {
        int bytes = format.bytes();
        old.resize(cells * bytes), sums.resize(cells * bytes), addends.resize(size_t(cells) * rounds * bytes);
        for (int cell = 0; cell < cells; cell++) {
            Bits terms = hard_terms(format, cell, rounds);
            uint64_t sum = exact_sum(format, terms);
            memcpy(&old[cell * bytes], &terms[0], bytes), memcpy(&sums[cell * bytes], &sum, bytes);
            for (size_t round = 0; round < size_t(rounds); round++) {
                uint64_t operand = terms[1 + round] ^ subtracts * format.sign();
                memcpy(&addends[(round * cells + cell) * bytes], &operand, bytes);
            }
        }
    }

    // Prints the first few cells that are wrong.
    bool is_solved_by(const void *found, const char *name) const {
        int wrong = 0, bytes = format.bytes();
        for (int cell = 0; cell < cells; cell++) {
            unsigned long long got = 0, wanted = 0;
            memcpy(&got, (const char *)found + cell * bytes, bytes), memcpy(&wanted, &sums[cell * bytes], bytes);
            if (got != wanted && wrong++ < 3)
                printf("%s: cell %d of kind %d is %llx, not %llx\n", name, cell, cell % KINDS, got, wanted);
        }
        return !wrong;
    }
};
