#ifndef __CUDA_BF16_H__
#define __CUDA_BF16_H__

#include <atomscope/half/bfloat16.h>
#include <cuda_fp16.h>

typedef __bfloat16_raw __nv_bfloat16_raw;
typedef __bfloat162_raw __nv_bfloat162_raw;

#ifdef __cplusplus
#define __CUDA_BF16_TYPES_EXIST__
typedef __atomscope_bf16 __nv_bfloat16, nv_bfloat16;
typedef __atomscope_bf16x2 __nv_bfloat162, nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
#endif

#endif
