// hipBLAS: see atomscope/refusals.h.
#ifndef HIPBLAS_H
#define HIPBLAS_H

#include <hip/hip_runtime_api.h>
#include <hip/hip_complex.h>
#include <hip/library_types.h>

#define __AS_LIBRARY "hipBLAS"
#define __AS_STATUS hipblasStatus_t
#define __AS_LOWER(name) hipblas##name
#define __AS_UPPER(name) HIPBLAS_##name
#include <atomscope/lacking/blas.inc>

typedef unsigned short hipblasHalf;
typedef enum {
    HIPBLAS_R_16F, HIPBLAS_R_32F, HIPBLAS_R_64F, HIPBLAS_C_32F, HIPBLAS_C_64F, HIPBLAS_R_8I, HIPBLAS_R_32I,
    HIPBLAS_R_16B
} hipblasDatatype_t;

#endif
