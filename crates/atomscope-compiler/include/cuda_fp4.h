#ifndef __CUDA_FP4_H__
#define __CUDA_FP4_H__

#include <cuda_fp8.h>

typedef unsigned char __nv_fp4_storage_t, __nv_fp4x2_storage_t;
typedef unsigned short __nv_fp4x4_storage_t;
typedef enum { __NV_E2M1 } __nv_fp4_interpretation_t;

__AS_SMALL_FLOAT(__nv_fp4_e2m1, unsigned char)
__AS_SMALL_FLOAT(__nv_fp4x2_e2m1, unsigned char)
__AS_SMALL_FLOAT(__nv_fp4x4_e2m1, unsigned short)
__AS_REFUSED(unsigned char, __nv_cvt_float_to_fp4, __AS_SMALL)
__AS_REFUSED(unsigned char, __nv_cvt_float2_to_fp4x2, __AS_SMALL)
__AS_REFUSED(__half_raw, __nv_cvt_fp4_to_halfraw, __AS_SMALL)
__AS_REFUSED(__half2_raw, __nv_cvt_fp4x2_to_halfraw2, __AS_SMALL)

#endif
