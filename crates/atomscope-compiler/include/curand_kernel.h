// cuRAND: see atomscope/refusals.h.
#ifndef CURAND_KERNEL_H_
#define CURAND_KERNEL_H_

#include <curand.h>

#define __AS_LIBRARY "cuRAND"
#define __AS_LOWER(name) curand##name
#include <atomscope/lacking/random_device.inc>

#endif
