#ifndef HIP_INCLUDE_HIP_HIP_FP8_H
#define HIP_INCLUDE_HIP_HIP_FP8_H

#include <atomscope/lacking/small_floats.h>
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

typedef enum { __HIP_NOSAT, __HIP_SATFINITE } __hip_saturation_t;
typedef enum { __HIP_E4M3, __HIP_E5M2, __HIP_E4M3_FNUZ, __HIP_E5M2_FNUZ } __hip_fp8_interpretation_t;

__AS_FP8_API(__hip)
__AS_FP8(__hip, e4m3_fnuz)
__AS_FP8(__hip, e5m2_fnuz)

#endif
