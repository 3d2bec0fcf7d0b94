// The vendors' additions to <math.h>. The fast intrinsics (__sinf...) are the accurate functions here.
#pragma once

#include <atomscope/rounding.h>

namespace __atomscope {
// From libclc. Our overloads with the same mangled names are static, or they would call themselves.
__device__ float sinpi(float) asm("_Z5sinpif"), cospi(float) asm("_Z5cospif");
__device__ double sinpi(double) asm("_Z5sinpid"), cospi(double) asm("_Z5cospid");
} // namespace __atomscope

#define __AS_MATH(Real, suffix)                                                                                 \
    __AS_BOTH Real rsqrt##suffix(Real x) { return 1 / __builtin_sqrt##suffix(x); }                              \
    __AS_BOTH Real rcbrt##suffix(Real x) { return 1 / cbrt##suffix(x); }                                        \
    static __AS_DEVICE Real sinpi##suffix(Real x) { return __atomscope::sinpi(x); }                             \
    static __AS_DEVICE Real cospi##suffix(Real x) { return __atomscope::cospi(x); }                             \
    __AS_DEVICE void sincospi##suffix(Real x, Real *sine, Real *cosine) {                                       \
        *sine = sinpi##suffix(x), *cosine = cospi##suffix(x);                                                   \
    }                                                                                                           \
    __AS_DEVICE Real rhypot##suffix(Real x, Real y) { return 1 / hypot##suffix(x, y); }                         \
    __AS_DEVICE Real norm3d##suffix(Real x, Real y, Real z) { return hypot##suffix(hypot##suffix(x, y), z); }   \
    __AS_DEVICE Real rnorm3d##suffix(Real x, Real y, Real z) { return 1 / norm3d##suffix(x, y, z); }            \
    __AS_DEVICE Real norm4d##suffix(Real x, Real y, Real z, Real w) {                                           \
        return hypot##suffix(norm3d##suffix(x, y, z), w);                                                       \
    }                                                                                                           \
    __AS_DEVICE Real rnorm4d##suffix(Real x, Real y, Real z, Real w) { return 1 / norm4d##suffix(x, y, z, w); } \
    __AS_BOTH Real normcdf##suffix(Real x) { return erfc(x * -M_SQRT1_2) / 2; }                                 \
    __AS_DEVICE int __isnan##suffix(Real x) { return __builtin_isnan(x); }                                      \
    __AS_DEVICE int __isinf##suffix(Real x) { return __builtin_isinf(x); }                                      \
    __AS_DEVICE int __finite##suffix(Real x) { return __builtin_isfinite(x); }                                  \
    __AS_DEVICE int __signbit##suffix(Real x) { return __builtin_signbit(x); }
__AS_MATH(float, f)
__AS_MATH(double, )

__AS_BOTH float rsqrt(float x) { return rsqrtf(x); }
__AS_BOTH float rcbrt(float x) { return rcbrtf(x); }
__AS_BOTH float normcdf(float x) { return normcdff(x); }
static __AS_DEVICE float sinpi(float x) { return sinpif(x); }
static __AS_DEVICE float cospi(float x) { return cospif(x); }
static __AS_DEVICE float exp10(float x) { return exp10f(x); }
__AS_DEVICE void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
__AS_DEVICE void sincospi(float x, float *sine, float *cosine) { sincospif(x, sine, cosine); }
// The vendors keep this in single precision, where C++ would go to double.
__AS_DEVICE float pow(float x, int exponent) { return powf(x, exponent); }

__AS_DEVICE float __sinf(float x) { return sinf(x); }
__AS_DEVICE float __cosf(float x) { return cosf(x); }
__AS_DEVICE float __tanf(float x) { return tanf(x); }
__AS_DEVICE float __tanhf(float x) { return tanhf(x); }
__AS_DEVICE float __expf(float x) { return expf(x); }
__AS_DEVICE float __exp10f(float x) { return exp10f(x); }
__AS_DEVICE float __logf(float x) { return logf(x); }
__AS_DEVICE float __log2f(float x) { return log2f(x); }
__AS_DEVICE float __log10f(float x) { return log10f(x); }
__AS_DEVICE float __powf(float x, float y) { return powf(x, y); }
__AS_DEVICE void __sincosf(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
__AS_DEVICE float __fdividef(float x, float y) { return x / y; }
__AS_DEVICE float fdividef(float x, float y) { return x / y; }
__AS_DEVICE float __saturatef(float x) { return __atomscope::saturate(x); }
