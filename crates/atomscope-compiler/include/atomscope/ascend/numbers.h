// The 16-bit floats, and the model's number for each type.
#pragma once

#include <atomscope/half/narrow.h>

typedef _Float16 half;
typedef half float16_t;

// Not `__bf16`, whose conversions the host's C library may lack.
struct bfloat16_t {
    unsigned short __bits;
    bfloat16_t() = default;
    bfloat16_t(float x) : __bits(__atomscope::narrow_bf16(x)) {}
    template <class Number, __AS_IF_SCALAR(Number)> bfloat16_t(Number x) : bfloat16_t(__atomscope::to_odd(+x)) {}
    operator float() const { return __atomscope::widen_bf16(__bits); }
};

struct alignas(4) half2 {
    half x, y;
};
struct alignas(4) bfloat16x2_t {
    bfloat16_t x, y;
};

namespace __atomscope {
template <class Value, class Bare = Plain<Value>>
constexpr int type_number = __is_same(Bare, float)          ? __AS_TYPE_F32
                            : __is_same(Bare, double)       ? __AS_TYPE_F64
                            : __is_same(Bare, half)         ? __AS_TYPE_F16
                            : __is_same(Bare, bfloat16_t)   ? __AS_TYPE_BF16
                            : __is_same(Bare, half2)        ? __AS_TYPE_F16X2
                            : __is_same(Bare, bfloat16x2_t) ? __AS_TYPE_BF16X2
                            : sizeof(Bare) > 8              ? __AS_TYPE_B128
                                                            : 2 * __builtin_ctz(sizeof(Bare)) + !__is_signed(Bare);
} // namespace __atomscope

// Kernels use these unqualified, often on two types.
template <class Left, class Right> constexpr auto min(Left left, Right right) -> decltype(+left + +right) {
    return right < left ? right : left;
}
template <class Left, class Right> constexpr auto max(Left left, Right right) -> decltype(+left + +right) {
    return left < right ? right : left;
}
