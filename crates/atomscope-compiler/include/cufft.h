// cuFFT: see atomscope/refusals.h.
#ifndef _CUFFT_H_
#define _CUFFT_H_

#include <cuda_runtime_api.h>
#include <cuComplex.h>
#include <library_types.h>

#define __AS_LIBRARY "cuFFT"
#define __AS_STATUS cufftResult
#define __AS_LOWER(name) cufft##name
#define __AS_UPPER(name) CUFFT_##name
#include <atomscope/lacking/fft.inc>

typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;

#endif
