// The C library's functions that kernels may call. The compiler supplies those that are only declared.
// The C++ overloads (std::sin(float), std::isnan...) are constexpr, so clang allows them in kernels.
#pragma once

#include <atomscope/markers.h>
#include <stddef.h>

#define __AS_LIBM(Real, suffix)                                                                                  \
    __device__ Real acos##suffix(Real), acosh##suffix(Real), asin##suffix(Real), asinh##suffix(Real),            \
        atan##suffix(Real), atanh##suffix(Real), cbrt##suffix(Real), ceil##suffix(Real), cos##suffix(Real),      \
        cosh##suffix(Real), erf##suffix(Real), erfc##suffix(Real), exp##suffix(Real), exp2##suffix(Real),        \
        exp10##suffix(Real), expm1##suffix(Real), fabs##suffix(Real), floor##suffix(Real), lgamma##suffix(Real), \
        log##suffix(Real), log10##suffix(Real), log1p##suffix(Real), log2##suffix(Real), logb##suffix(Real),     \
        nearbyint##suffix(Real), rint##suffix(Real), round##suffix(Real), sin##suffix(Real), sinh##suffix(Real), \
        sqrt##suffix(Real), tan##suffix(Real), tanh##suffix(Real), tgamma##suffix(Real), trunc##suffix(Real);    \
    __device__ Real atan2##suffix(Real, Real), copysign##suffix(Real, Real), fdim##suffix(Real, Real),           \
        fmax##suffix(Real, Real), fmin##suffix(Real, Real), fmod##suffix(Real, Real), hypot##suffix(Real, Real), \
        nextafter##suffix(Real, Real), pow##suffix(Real, Real), remainder##suffix(Real, Real),                   \
        fma##suffix(Real, Real, Real), frexp##suffix(Real, int *), ldexp##suffix(Real, int),                     \
        modf##suffix(Real, Real *), remquo##suffix(Real, Real, int *);                                           \
    __device__ int ilogb##suffix(Real);                                                                          \
    __AS_DEVICE Real scalbn##suffix(Real x, int exponent) { return ldexp##suffix(x, exponent); }                 \
    __AS_DEVICE Real nan##suffix(const char *) { return __builtin_nan##suffix(""); }                             \
    __AS_DEVICE long lrint##suffix(Real x) { return rint##suffix(x); }                                           \
    __AS_DEVICE long lround##suffix(Real x) { return round##suffix(x); }                                         \
    __AS_DEVICE long long llrint##suffix(Real x) { return rint##suffix(x); }                                     \
    __AS_DEVICE long long llround##suffix(Real x) { return round##suffix(x); }                                   \
    __AS_DEVICE void sincos##suffix(Real x, Real *sine, Real *cosine) {                                          \
        *sine = sin##suffix(x), *cosine = cos##suffix(x);                                                        \
    }

extern "C" {
__AS_LIBM(float, f)
__AS_LIBM(double, )

__device__ int printf(const char *format, ...);
__device__ void *malloc(size_t bytes);
__device__ void free(void *address);
__AS_DEVICE void *memcpy(void *to, const void *from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
__AS_DEVICE void *memset(void *to, int byte, size_t bytes) { return __builtin_memset(to, byte, bytes); }

__AS_DEVICE int abs(int x) { return x < 0 ? 0u - x : x; }
__AS_DEVICE long labs(long x) { return x < 0 ? 0ul - x : x; }
__AS_DEVICE long long llabs(long long x) { return labs(x); }

__AS_DEVICE long clock() { return __atomscope_query(__AS_QUERY_CLOCK, 0); }
[[noreturn]] __AS_DEVICE void abort() { __atomscope_trap(nullptr); }
[[noreturn]] __AS_DEVICE void __assert_fail(const char *assertion, const char *, unsigned, const char *) {
    __atomscope_trap(assertion);
}
#ifdef __ATOMSCOPE_CUDA__
[[noreturn]] __AS_DEVICE void __assertfail(const void *assertion, const void *, unsigned, const void *, size_t) {
    __atomscope_trap((const char *)assertion);
}
#endif
}

// The overloads that the C++ library does not make constexpr.
namespace std {
__AS_DEVICE long abs(long x) { return ::labs(x); }
__AS_DEVICE long long abs(long long x) { return ::labs(x); }
__AS_DEVICE float frexp(float x, int *exponent) { return ::frexpf(x, exponent); }
__AS_DEVICE float modf(float x, float *whole) { return ::modff(x, whole); }
__AS_DEVICE float remquo(float x, float y, int *quotient) { return ::remquof(x, y, quotient); }

// From GCC 14 on, the C++ library's constexpr functions name these for a failed assertion.
[[noreturn]] __AS_DEVICE void __glibcxx_assert_fail() { __atomscope_trap(nullptr); }
[[noreturn]] __AS_DEVICE void __glibcxx_assert_fail(const char *, int, const char *, const char *assertion) noexcept {
    __atomscope_trap(assertion);
}
} // namespace std

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <new>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utility>

__AS_DEVICE void *operator new(size_t bytes) { return malloc(bytes); }
__AS_DEVICE void *operator new[](size_t bytes) { return malloc(bytes); }
__AS_DEVICE void operator delete(void *address) noexcept { free(address); }
__AS_DEVICE void operator delete[](void *address) noexcept { free(address); }
__AS_DEVICE void operator delete(void *address, size_t) noexcept { free(address); }
__AS_DEVICE void operator delete[](void *address, size_t) noexcept { free(address); }
#if __cpp_lib_constexpr_new < 202406L
__AS_DEVICE void *operator new(size_t, void *place) noexcept { return place; }
__AS_DEVICE void *operator new[](size_t, void *place) noexcept { return place; }
#endif
__AS_DEVICE void operator delete(void *, void *) noexcept {}
__AS_DEVICE void operator delete[](void *, void *) noexcept {}
