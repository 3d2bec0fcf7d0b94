// The built-in functions of cl_khr_fp16. Arithmetic goes through float, whose result rounds to half
// within every bound that the extension sets; the rest goes through the bits.

// Defining one overload of a name would hide those that clang declares on demand.
#include <opencl-c.h>

#include "common.h"

#define WIDEN(N, x) convert_float##N(x)
#define NARROW(N, x) convert_half##N(x)
#define BITS(N, x) as_ushort##N(x)

// Conversions. Widening is exact, and two roundings in one direction are as good as one.
BUILTIN float convert_float(half x) { return x; }
BUILTIN half convert_half(float x) { return x; }
#define VECTOR_CASTS(N)                                                                          \
    BUILTIN float##N convert_float##N(half##N x) { return __builtin_convertvector(x, float##N); } \
    BUILTIN half##N convert_half##N(float##N x) { return __builtin_convertvector(x, half##N); }

#define FROM_HALF(N, T, mode) BUILTIN T##N convert_##T##N##mode(half##N x) { return convert_##T##N##mode(WIDEN(N, x)); }
#define TO_HALF(N, T, mode) \
    BUILTIN half##N convert_half##N##mode(T##N x) { return convert_half##N##mode(convert_float##N##mode(x)); }
#define ROUND_TO_HALF(N, T, mode)                      \
    BUILTIN half##N convert_half##N##mode(T##N x) {    \
        half##N rounded;                               \
        vstore_half##N##mode(x, 0, (half *)&rounded);  \
        return rounded;                                \
    }
#define SAME(N, T, mode) BUILTIN half##N convert_half##N##mode(half##N x) { return x; }
#define SATURATED(N, T, mode) FROM_HALF(N, T, _sat##mode)
#define NAMED_MODES(F, N, T) F(N, T, _rte) F(N, T, _rtz) F(N, T, _rtp) F(N, T, _rtn)
#define ALL_MODES(F, N, T) F(N, T, ) NAMED_MODES(F, N, T)
#define WITH_INTEGER(N, T) ALL_MODES(FROM_HALF, N, T) ALL_MODES(SATURATED, N, T) ALL_MODES(TO_HALF, N, T)
#define CONVERSIONS(N)                                                                             \
    NAMED_MODES(FROM_HALF, N, float) NAMED_MODES(ROUND_TO_HALF, N, float)                          \
    ALL_MODES(FROM_HALF, N, double) ALL_MODES(ROUND_TO_HALF, N, double) ALL_MODES(SAME, N, half)   \
    WITH_INTEGER(N, char) WITH_INTEGER(N, uchar) WITH_INTEGER(N, short) WITH_INTEGER(N, ushort)    \
    WITH_INTEGER(N, int) WITH_INTEGER(N, uint) WITH_INTEGER(N, long) WITH_INTEGER(N, ulong)

#define UNARY(N, f) BUILTIN half##N f(half##N x) { return NARROW(N, f(WIDEN(N, x))); }
#define BINARY(N, f) BUILTIN half##N f(half##N x, half##N y) { return NARROW(N, f(WIDEN(N, x), WIDEN(N, y))); }
#define TERNARY(N, f) \
    BUILTIN half##N f(half##N x, half##N y, half##N z) { return NARROW(N, f(WIDEN(N, x), WIDEN(N, y), WIDEN(N, z))); }
#define WITH_INT(N, f) BUILTIN half##N f(half##N x, int##N n) { return NARROW(N, f(WIDEN(N, x), n)); }

#define STORES_HALF(N, f, space, most)                    \
    BUILTIN half##N f(half##N x, space half##N *second) { \
        float##N wide;                                    \
        half##N first = NARROW(N, f(WIDEN(N, x), &wide)); \
        *second = NARROW(N, wide);                        \
        return first > (half)most ? (half)most : first;   \
    }
#define STORES_INT(N, f, space) \
    BUILTIN half##N f(half##N x, space int##N *second) { return NARROW(N, f(WIDEN(N, x), (int##N *)second)); }
#define TWO_RESULTS(N, space)                                                                     \
    STORES_HALF(N, fract, space, 0x1.ffcp-1f) STORES_HALF(N, modf, space, 1) STORES_HALF(N, sincos, space, 1) \
    STORES_INT(N, frexp, space) STORES_INT(N, lgamma_r, space)                                    \
    BUILTIN half##N remquo(half##N x, half##N y, space int##N *quotient) {                        \
        return NARROW(N, remquo(WIDEN(N, x), WIDEN(N, y), (int##N *)quotient));                   \
    }

#define MATH(N)                                                                                                   \
    UNARY(N, acos) UNARY(N, acosh) UNARY(N, acospi) UNARY(N, asin) UNARY(N, asinh) UNARY(N, asinpi)               \
    UNARY(N, atan) UNARY(N, atanh) UNARY(N, atanpi) UNARY(N, cbrt) UNARY(N, ceil) UNARY(N, cos) UNARY(N, cosh)    \
    UNARY(N, cospi) UNARY(N, degrees) UNARY(N, erf) UNARY(N, erfc) UNARY(N, exp) UNARY(N, exp2) UNARY(N, exp10)   \
    UNARY(N, expm1) UNARY(N, fabs) UNARY(N, floor) UNARY(N, lgamma) UNARY(N, log) UNARY(N, log2) UNARY(N, log10)  \
    UNARY(N, log1p) UNARY(N, logb) UNARY(N, radians) UNARY(N, rint) UNARY(N, round) UNARY(N, rsqrt)               \
    UNARY(N, sign) UNARY(N, sin) UNARY(N, sinh) UNARY(N, sinpi) UNARY(N, sqrt) UNARY(N, tan) UNARY(N, tanh)       \
    UNARY(N, tanpi) UNARY(N, tgamma) UNARY(N, trunc)                                                              \
    BINARY(N, atan2) BINARY(N, atan2pi) BINARY(N, copysign) BINARY(N, fdim) BINARY(N, fmax) BINARY(N, fmin)       \
    BINARY(N, fmod) BINARY(N, hypot) BINARY(N, max) BINARY(N, maxmag) BINARY(N, min) BINARY(N, minmag)            \
    BINARY(N, pow) BINARY(N, powr) BINARY(N, remainder) BINARY(N, step)                                           \
    TERNARY(N, clamp) TERNARY(N, mad) TERNARY(N, mix) TERNARY(N, smoothstep)                                      \
    WITH_INT(N, ldexp) WITH_INT(N, pown) WITH_INT(N, rootn)                                                       \
    TWO_RESULTS(N, generic) TWO_RESULTS(N, global) TWO_RESULTS(N, local)                                          \
    BUILTIN int##N ilogb(half##N x) { return ilogb(WIDEN(N, x)); }                                                \
    BUILTIN half##N fma(half##N x, half##N y, half##N z) { return __builtin_elementwise_fma(x, y, z); }           \
    BUILTIN half##N nan(ushort##N code) { return as_half##N((ushort##N)(code & (ushort)0x1ff | (ushort)0x7e00)); } \
    BUILTIN half##N nextafter(half##N x, half##N y) {                                                             \
        ushort##N away = BITS(N, x) + (ushort)1, back = BITS(N, x) - (ushort)1;                                   \
        half##N moved = (x < y) == (x > (half)0) ? as_half##N(away) : as_half##N(back);                           \
        moved = x == (half)0 ? copysign((half##N)0x1p-24f, y) : moved;                                            \
        return x != x || y != y ? x + y : x == y ? y : moved;                                                     \
    }                                                                                                             \
    BUILTIN half##N bitselect(half##N x, half##N y, half##N mask) {                                               \
        return as_half##N(bitselect(BITS(N, x), BITS(N, y), BITS(N, mask)));                                      \
    }                                                                                                             \
    BUILTIN half##N select(half##N x, half##N y, ushort##N which) {                                               \
        return as_half##N(select(BITS(N, x), BITS(N, y), which));                                                 \
    }                                                                                                             \
    BUILTIN half##N select(half##N x, half##N y, short##N which) { return select(x, y, BITS(N, which)); }

// A scalar test gives an int, and a vector one shorts.
#define TEST(N, R, f) BUILTIN R##N f(half##N x) { return convert_##R##N(f(WIDEN(N, x))); }
#define COMPARISON(N, R, f) BUILTIN R##N f(half##N x, half##N y) { return convert_##R##N(f(WIDEN(N, x), WIDEN(N, y))); }
#define TESTS(N, R)                                                                                     \
    TEST(N, R, isfinite) TEST(N, R, isinf) TEST(N, R, isnan) TEST(N, R, signbit)                        \
    COMPARISON(N, R, isequal) COMPARISON(N, R, isnotequal) COMPARISON(N, R, isgreater)                  \
    COMPARISON(N, R, isgreaterequal) COMPARISON(N, R, isless) COMPARISON(N, R, islessequal)             \
    COMPARISON(N, R, islessgreater) COMPARISON(N, R, isordered) COMPARISON(N, R, isunordered)           \
    BUILTIN R##N isnormal(half##N x) { return isfinite(x) && fabs(x) >= HALF_MIN; }

#define WITH_SCALAR(N, f) BUILTIN half##N f(half##N x, half y) { return f(x, (half##N)y); }
#define LOAD(N, space) \
    BUILTIN half##N vload##N(size_t index, const space half *from) { \
        return as_half##N(vload##N(index, (const space ushort *)from)); \
    }
#define LOAD_AND_STORE(N, space) \
    LOAD(N, space) \
    BUILTIN void vstore##N(half##N x, size_t index, space half *to) { \
        vstore##N(BITS(N, x), index, (space ushort *)to); \
    }
#define VECTOR(N)                                                                                                \
    VECTOR_CASTS(N) CONVERSIONS(N) MATH(N) TESTS(N, short)                                                       \
    WITH_SCALAR(N, fmax) WITH_SCALAR(N, fmin) WITH_SCALAR(N, max) WITH_SCALAR(N, min)                            \
    LOAD(N, constant) LOAD_AND_STORE(N, generic) LOAD_AND_STORE(N, global) LOAD_AND_STORE(N, local)              \
    BUILTIN half##N ldexp(half##N x, int n) { return ldexp(x, (int##N)n); }                                      \
    BUILTIN half##N clamp(half##N x, half low, half high) { return clamp(x, (half##N)low, (half##N)high); }      \
    BUILTIN half##N mix(half##N x, half##N y, half share) { return mix(x, y, (half##N)share); }                  \
    BUILTIN half##N step(half edge, half##N x) { return step((half##N)edge, x); }                                \
    BUILTIN half##N smoothstep(half low, half high, half##N x) { return smoothstep((half##N)low, (half##N)high, x); }

#define GEOMETRY(N)                                                                                  \
    UNARY(N, normalize)                                                                              \
    BUILTIN half length(half##N x) { return length(WIDEN(N, x)); }                                   \
    BUILTIN half dot(half##N x, half##N y) { return dot(WIDEN(N, x), WIDEN(N, y)); }                 \
    BUILTIN half distance(half##N x, half##N y) { return distance(WIDEN(N, x), WIDEN(N, y)); }

#define SHUFFLE(M, N)                                                                                    \
    BUILTIN half##N shuffle(half##M x, ushort##N mask) { return as_half##N(shuffle(BITS(M, x), mask)); } \
    BUILTIN half##N shuffle2(half##M x, half##M y, ushort##N mask) { \
        return as_half##N(shuffle2(BITS(M, x), BITS(M, y), mask)); \
    }
#define SHUFFLES(M) SHUFFLE(M, 2) SHUFFLE(M, 4) SHUFFLE(M, 8) SHUFFLE(M, 16)

CONVERSIONS() MATH() TESTS(, int)
VECTOR(2) VECTOR(3) VECTOR(4) VECTOR(8) VECTOR(16)
GEOMETRY() GEOMETRY(2) GEOMETRY(3) GEOMETRY(4) BINARY(3, cross) BINARY(4, cross)
SHUFFLES(2) SHUFFLES(4) SHUFFLES(8) SHUFFLES(16)
