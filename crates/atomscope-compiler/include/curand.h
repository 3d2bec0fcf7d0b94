// cuRAND: see atomscope/refusals.h.
#ifndef CURAND_H_
#define CURAND_H_

#include <cuda_runtime_api.h>

#define __AS_LIBRARY "cuRAND"
#define __AS_STATUS curandStatus_t
#define __AS_LOWER(name) curand##name
#define __AS_UPPER(name) CURAND_##name
#include <atomscope/lacking/random.inc>

#endif
