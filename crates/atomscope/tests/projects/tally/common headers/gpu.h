#pragma once

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
#include <hipblas/hipblas.h>
#define API(name) hip##name
#else
#include <cublas_v2.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#define API(name) cuda##name
#endif

// Host and kernel files come from different compilers, which must agree on these types.
void tally(int *cell, bool atomic, int2 shape, __half weight);
