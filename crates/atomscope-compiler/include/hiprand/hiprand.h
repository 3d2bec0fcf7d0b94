// hipRAND: see atomscope/refusals.h.
#ifndef HIPRAND_H_
#define HIPRAND_H_

#include <hip/hip_runtime_api.h>

#define __AS_LIBRARY "hipRAND"
#define __AS_STATUS hiprandStatus_t
#define __AS_LOWER(name) hiprand##name
#define __AS_UPPER(name) HIPRAND_##name
#include <atomscope/lacking/random.inc>

#endif
