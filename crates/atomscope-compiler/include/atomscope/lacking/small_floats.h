// Floats of 8 bits and fewer. They can be stored and copied; a conversion is refused: see refusals.h.
#ifndef __ATOMSCOPE_SMALL_FLOATS_H
#define __ATOMSCOPE_SMALL_FLOATS_H

#include <atomscope/refusals.h>

#define __AS_SMALL "floats of 8 bits and fewer"

#ifdef __cplusplus
#define __AS_SMALL_FLOAT(name, Bits)                                                                              \
    struct name {                                                                                                 \
        Bits __x;                                                                                                 \
        name() = default;                                                                                         \
        template <class... Numbers> __AS_BOTH name(const Numbers &...)                                            \
            : __x(__atomscope::refused<Bits>("a conversion to " __AS_NAMED(name, __AS_SMALL))) {}                 \
        __AS_BOTH operator float() const { return __converted<float>(); }                                         \
        template <class Number> __AS_BOTH explicit operator Number() const { return __converted<Number>(); }      \
        template <class Number> __AS_BOTH Number __converted() const {                                            \
            return __atomscope::refused<Number>("a conversion from " __AS_NAMED(name, __AS_SMALL));               \
        }                                                                                                         \
    };
#else
#define __AS_SMALL_FLOAT(name, Bits)
#endif

// One, two and four of an 8-bit format.
#define __AS_FP8(prefix, format)                              \
    __AS_SMALL_FLOAT(prefix##_fp8_##format, unsigned char)    \
    __AS_SMALL_FLOAT(prefix##_fp8x2_##format, unsigned short) \
    __AS_SMALL_FLOAT(prefix##_fp8x4_##format, unsigned)

// What both vendors have for 8-bit floats, but for the enumerations.
#define __AS_FP8_API(prefix)                                                               \
    typedef unsigned char prefix##_fp8_storage_t;                                          \
    typedef unsigned short prefix##_fp8x2_storage_t;                                       \
    typedef unsigned prefix##_fp8x4_storage_t;                                             \
    __AS_FP8(prefix, e4m3)                                                                 \
    __AS_FP8(prefix, e5m2)                                                                 \
    __AS_REFUSED(unsigned char, prefix##_cvt_float_to_fp8, __AS_SMALL)                     \
    __AS_REFUSED(unsigned char, prefix##_cvt_double_to_fp8, __AS_SMALL)                    \
    __AS_REFUSED(unsigned char, prefix##_cvt_halfraw_to_fp8, __AS_SMALL)                   \
    __AS_REFUSED(unsigned char, prefix##_cvt_bfloat16raw_to_fp8, __AS_SMALL)               \
    __AS_REFUSED(unsigned short, prefix##_cvt_float2_to_fp8x2, __AS_SMALL)                 \
    __AS_REFUSED(unsigned short, prefix##_cvt_halfraw2_to_fp8x2, __AS_SMALL)               \
    __AS_REFUSED(unsigned short, prefix##_cvt_bfloat16raw2_to_fp8x2, __AS_SMALL)           \
    __AS_REFUSED(__half_raw, prefix##_cvt_fp8_to_halfraw, __AS_SMALL)                      \
    __AS_REFUSED(__half2_raw, prefix##_cvt_fp8x2_to_halfraw2, __AS_SMALL)

#endif
