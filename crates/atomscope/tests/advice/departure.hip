// The reading block starts first, and only its thread 0 waits. So every read comes before the write that it misses.
#define CASE_HIP
#include "case.h"
__global__ void pass(int *data, int *flag, int *out) {
    if (blockIdx.x == 1) {
        data[threadIdx.x] = 3;
        __syncthreads();
        if (threadIdx.x == 0) {
            __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
        }
    } else {
        if (threadIdx.x == 0) {
            while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) {}
        }
        atomicAdd(out, data[threadIdx.x]);
    }
}
int main() {
    int *out = zeros(1);
    pass<<<2, 128>>>(zeros(128), zeros(1), out);
    return fetch(out) != 3 * 128;
}
