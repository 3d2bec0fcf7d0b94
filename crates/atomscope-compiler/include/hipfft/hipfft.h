// hipFFT: see atomscope/refusals.h.
#ifndef HIPFFT_H_
#define HIPFFT_H_

#include <hip/hip_runtime_api.h>
#include <hip/hip_complex.h>
#include <hip/library_types.h>

#define __AS_LIBRARY "hipFFT"
#define __AS_STATUS hipfftResult
#define __AS_LOWER(name) hipfft##name
#define __AS_UPPER(name) HIPFFT_##name
#include <atomscope/lacking/fft.inc>

typedef hipComplex hipfftComplex;
typedef hipDoubleComplex hipfftDoubleComplex;

#endif
