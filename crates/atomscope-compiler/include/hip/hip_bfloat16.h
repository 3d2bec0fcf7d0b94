#pragma once

#include <hip/hip_bf16.h>

#ifdef __cplusplus
typedef __hip_bfloat16 hip_bfloat16;
#endif
