// Prints how many weak compare-exchanges failed although their cell held the expected value.
#include "expect.h"
#include <hip/hip_runtime.h>

__global__ void try_once(int *cells, int *failures) {
    int expected = 0;
    if (!__hip_atomic_compare_exchange_weak(&cells[threadIdx.x], &expected, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                            __HIP_MEMORY_SCOPE_AGENT) && expected == 0)
        atomicAdd(failures, 1);
}

int main() {
    int *failures = zeros(1);
    try_once<<<1, 256>>>(zeros(256), failures);
    std::printf("%d", fetch(failures));
}
