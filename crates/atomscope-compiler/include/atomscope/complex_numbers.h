// The vendors' complex numbers, which are a float2 or a double2.
#pragma once

#include <atomscope/vectors.h>
// Host files count on the vendors' headers to bring this in.
#include <math.h>

#define __AS_COMPLEX_OF(api, Complex, Real, f)                                                                      \
    typedef Real##2 Complex;                                                                                        \
    __AS_BOTH Complex make_##Complex(Real real, Real imaginary) { return make_##Real##2(real, imaginary); }         \
    __AS_BOTH Real api##Creal##f(Complex z) { return z.x; }                                                         \
    __AS_BOTH Real api##Cimag##f(Complex z) { return z.y; }                                                         \
    __AS_BOTH Real api##Cabs##f(Complex z) { return __builtin_hypot##f(z.x, z.y); }                                 \
    __AS_BOTH Complex api##Conj##f(Complex z) { return make_##Complex(z.x, -z.y); }                                 \
    __AS_BOTH Complex api##Cadd##f(Complex a, Complex b) { return make_##Complex(a.x + b.x, a.y + b.y); }           \
    __AS_BOTH Complex api##Csub##f(Complex a, Complex b) { return make_##Complex(a.x - b.x, a.y - b.y); }           \
    __AS_BOTH Complex api##Cmul##f(Complex a, Complex b) {                                                          \
        return make_##Complex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);                                        \
    }                                                                                                               \
    __AS_BOTH Complex api##Cfma##f(Complex a, Complex b, Complex c) { return api##Cadd##f(api##Cmul##f(a, b), c); } \
    __AS_BOTH Complex api##Cdiv##f(Complex a, Complex b) {                                                          \
        Real scale = __builtin_fabs##f(b.x) + __builtin_fabs##f(b.y), x = b.x / scale, y = b.y / scale,             \
             norm = b.x * x + b.y * y;                                                                              \
        return make_##Complex((a.x * x + a.y * y) / norm, (a.y * x - a.x * y) / norm);                              \
    }

#define __AS_COMPLEX(api)                                                                                      \
    __AS_COMPLEX_OF(api, api##FloatComplex, float, f)                                                          \
    __AS_COMPLEX_OF(api, api##DoubleComplex, double, )                                                         \
    typedef float2 api##Complex;                                                                               \
    __AS_BOTH float2 make_##api##Complex(float real, float imaginary) { return make_float2(real, imaginary); } \
    __AS_BOTH double2 api##ComplexFloatToDouble(float2 z) { return make_double2(z.x, z.y); }                   \
    __AS_BOTH float2 api##ComplexDoubleToFloat(double2 z) { return make_float2(z.x, z.y); }
