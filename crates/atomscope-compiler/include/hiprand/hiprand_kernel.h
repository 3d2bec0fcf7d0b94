// hipRAND: see atomscope/refusals.h.
#ifndef HIPRAND_KERNEL_H_
#define HIPRAND_KERNEL_H_

#include <hiprand/hiprand.h>

#define __AS_LIBRARY "hipRAND"
#define __AS_LOWER(name) hiprand##name
#include <atomscope/lacking/random_device.inc>

#endif
