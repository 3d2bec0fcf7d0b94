// hipBLASLt: see atomscope/refusals.h.
#ifndef _HIPBLASLT_H_
#define _HIPBLASLT_H_

#include <hipblas/hipblas.h>

#define __AS_LIBRARY "hipBLASLt"
#define __AS_STATUS hipblasStatus_t
#define __AS_LOWER(name) hipblasLt##name
#define __AS_UPPER(name) HIPBLASLT_##name
#include <atomscope/lacking/blas_lt.inc>

#endif
