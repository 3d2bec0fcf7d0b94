// cuBLASLt: see atomscope/refusals.h.
#ifndef CUBLASLT_H_
#define CUBLASLT_H_

#include <cublas_v2.h>

#define __AS_LIBRARY "cuBLASLt"
#define __AS_STATUS cublasStatus_t
#define __AS_LOWER(name) cublasLt##name
#define __AS_UPPER(name) CUBLASLT_##name
#include <atomscope/lacking/blas_lt.inc>

#endif
