#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

__device__ void count(int *cell, bool atomic, int weight) {
    if (atomic) {
        atomicAdd(cell, weight);
    } else {
        *cell += weight;
    }
}
