// Scalar atomics, conversions and small utilities.
#pragma once

#define ASSERT(condition) assert(condition)
#define ASCENDC_ASSERT(condition, otherwise) assert(condition)
#define ascendc_assert(condition, ...) assert(condition)

namespace AscendC {
enum class RoundMode : uint8_t { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };
}

namespace __atomscope {
template <class Number> constexpr bool is_narrow_float = __is_same(Number, half) || __is_same(Number, bfloat16_t);

// What arithmetic on a number is done in.
template <class Number> inline auto widened(Number x) {
    if constexpr (is_narrow_float<Number>)
        return float(x);
    else
        return x;
}

template <class To, Mode Direction, class From> inline To rounded(From x) {
    if constexpr (__is_integral(To))
        return to_integer<To, Direction>(x);
    else if constexpr (__is_same(To, From))
        return Direction == nearest   ? __builtin_elementwise_rint(x)
               : Direction == to_zero ? __builtin_elementwise_trunc(x)
               : Direction == up      ? __builtin_elementwise_ceil(x)
                                      : __builtin_elementwise_floor(x);
    else if constexpr (is_narrow_float<To>)
        return to_narrow<To, Direction>(x);
    else
        return to_real<To, Direction>(x);
}

// A float cast to its own type rounds to a whole number. Integers saturate.
template <class To, class From> inline To converted(From from, AscendC::RoundMode mode) {
    using AscendC::RoundMode;
    auto x = widened(from);
    if constexpr (__is_integral(To) && __is_integral(From)) {
        constexpr To least = __is_signed(To) ? To(1ull << (sizeof(To) * 8 - 1)) : 0, most = ~least;
        return __int128(x) < least ? least : __int128(x) > most ? most : To(x);
    } else if constexpr (is_narrow_float<From> && __is_same(To, float)) {
        return x;
    } else {
        if (mode == RoundMode::CAST_NONE && __is_same(To, From)) return x;
        if (mode == RoundMode::CAST_NONE || mode == RoundMode::CAST_RINT) return rounded<To, nearest>(x);
        if (mode == RoundMode::CAST_TRUNC) return rounded<To, to_zero>(x);
        To below = rounded<To, down>(x), above = rounded<To, up>(x);
        if (mode == RoundMode::CAST_FLOOR) return below;
        if (mode == RoundMode::CAST_CEIL) return above;
        if (mode == RoundMode::CAST_ODD) return bits_of(below) & 1 ? below : above;
        bool is_tie = double(x) - double(below) == double(above) - double(x);
        return is_tie ? (x < 0 ? below : above) : rounded<To, nearest>(x);
    }
}
} // namespace __atomscope

namespace AscendC {
#define __AS_SCALAR_ATOMIC(name, op)                                            \
    template <class T> inline T name(T *address, __atomscope::Plain<T> value) { \
        return __atomscope::atomic<op, __AS_FLAVOR_SCALAR>(address, value);     \
    }
__AS_SCALAR_ATOMIC(AtomicAdd, __AS_OP_ADD)
__AS_SCALAR_ATOMIC(AtomicMin, __AS_OP_MIN)
__AS_SCALAR_ATOMIC(AtomicMax, __AS_OP_MAX)
__AS_SCALAR_ATOMIC(AtomicExch, __AS_OP_EXCHANGE)
template <class T> inline T AtomicCas(T *address, __atomscope::Plain<T> expected, __atomscope::Plain<T> desired) {
    return __atomscope::atomic<__AS_OP_CAS, __AS_FLAVOR_SCALAR>(address, desired, expected);
}

template <class From, class To, RoundMode Mode> inline To ScalarCast(From value) {
    return __atomscope::converted<To>(value, Mode);
}
inline float ToFloat(bfloat16_t value) { return value; }
inline bfloat16_t ToBfloat16(float value) { return value; }

template <class One, class Other> struct IsSameType {
    static constexpr bool value = __is_same(One, Other);
};

constexpr uint32_t ONE_BLK_SIZE = __atomscope::block_bytes, ONE_REPEAT_BYTE_SIZE = 256, DEFAULT_REPEAT_STRIDE = 8;
constexpr uint32_t DEFAULT_BLK_STRIDE = 1, MAX_REPEAT_TIMES = 255, TOTAL_UB_SIZE = __atomscope::local_bytes;
constexpr uint32_t B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4, B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_BLOCK = 8;
constexpr uint32_t B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64;
constexpr uint32_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }

// Programs often define their own, which must win. So these take their arguments by a conversion.
struct __Count {
    int64_t value;
    template <class Integer> constexpr __Count(Integer value) : value(value) {}
};
constexpr int64_t CeilDiv(__Count total, __Count part) {
    return part.value ? (total.value + part.value - 1) / part.value : 0;
}
constexpr uint32_t DivCeil(__Count total, __Count part) { return CeilDiv(total, part); }
constexpr uint32_t Ceil(__Count total, __Count part) { return CeilDiv(total, part); }
constexpr int32_t CeilDivision(__Count total, __Count part) { return CeilDiv(total, part); }
constexpr uint32_t AlignUp(__Count total, __Count part) { return CeilDiv(total, part) * part.value; }

using ::printf;
#define PRINTF printf
} // namespace AscendC
