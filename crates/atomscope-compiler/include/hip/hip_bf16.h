#pragma once

#include <atomscope/half/bfloat16.h>

typedef __bfloat16_raw __hip_bfloat16_raw;
typedef __bfloat162_raw __hip_bfloat162_raw;

#ifdef __cplusplus
typedef __atomscope_bf16 __hip_bfloat16;
typedef __atomscope_bf16x2 __hip_bfloat162;
#endif
