// bfloat16, for host and device code. The vendors' headers give it their names.
#pragma once

#include <atomscope/qualifiers.h>

typedef struct __bfloat16_raw {
    unsigned short x;
} __bfloat16_raw;
typedef struct __align__(4) __bfloat162_raw {
    unsigned short x, y;
} __bfloat162_raw;

#ifdef __cplusplus
#include <atomscope/half/narrow.h>

// The struct has the name that the language's own programs declare ahead of the header.
#ifdef __ATOMSCOPE_HIP__
#define __AS_HALF __hip_bfloat16
#define __AS_PAIR __hip_bfloat162
#else
#define __AS_HALF __nv_bfloat16
#define __AS_PAIR __nv_bfloat162
#endif
#define __AS_HALF_RAW __bfloat16_raw
#define __AS_PAIR_RAW __bfloat162_raw
#define __AS_HALF_TYPE __AS_TYPE_BF16
#define __AS_PAIR_TYPE __AS_TYPE_BF16X2
#define __AS_NAME(before, after) before##bfloat16##after
#define __AS_WIDEN __atomscope::widen_bf16
#define __AS_NARROW __atomscope::narrow_bf16
#include <atomscope/half/types.inc>
typedef __AS_HALF __atomscope_bf16;
typedef __AS_PAIR __atomscope_bf16x2;
#include <atomscope/half/arithmetic.inc>

__AS_BOTH __atomscope_bf16x2 __bfloat162bfloat162(__atomscope_bf16 x) { return {x, x}; }

#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
__AS_HALF_OPERATORS(__atomscope_bf16, , __h, __hdiv, 1.0f)
#endif
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
__AS_HALF_OPERATORS(__atomscope_bf16x2, 2, __hb, __h2div, 1.0f, 1.0f)
#endif
#endif
