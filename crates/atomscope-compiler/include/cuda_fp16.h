// IEEE half precision, for host and device code in both languages.
#ifndef __CUDA_FP16_H__
#define __CUDA_FP16_H__

#include <atomscope/qualifiers.h>

typedef struct __half_raw {
    unsigned short x;
} __half_raw;
typedef struct __align__(4) __half2_raw {
    unsigned short x, y;
} __half2_raw;

#ifdef __cplusplus
#define __CUDA_FP16_TYPES_EXIST__
#include <atomscope/half/narrow.h>

#define __AS_HALF __half
#define __AS_PAIR __half2
#define __AS_HALF_RAW __half_raw
#define __AS_PAIR_RAW __half2_raw
#define __AS_HALF_TYPE __AS_TYPE_F16
#define __AS_PAIR_TYPE __AS_TYPE_F16X2
#define __AS_NAME(before, after) before##half##after
#define __AS_WIDEN __atomscope::widen_f16
#define __AS_NARROW __atomscope::narrow_f16
#include <atomscope/half/types.inc>
#include <atomscope/half/arithmetic.inc>

__AS_BOTH __half2 __half2half2(__half x) { return {x, x}; }

#if !defined(__CUDA_NO_HALF_OPERATORS__) && !defined(__HIP_NO_HALF_OPERATORS__)
__AS_HALF_OPERATORS(__half, , __h, __hdiv, 1.0f)
#endif
#if !defined(__CUDA_NO_HALF2_OPERATORS__) && !defined(__HIP_NO_HALF_OPERATORS__)
__AS_HALF_OPERATORS(__half2, 2, __hb, __h2div, 1.0f, 1.0f)
#endif

#ifndef CUDA_NO_HALF
typedef __half half, nv_half, __nv_half;
typedef __half2 half2, nv_half2, __nv_half2;
#endif

#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
#endif

#endif
