// expect: fails
// says: stale
#include "case.h"
#include <cuda/atomic>
__global__ void count(int *sum, int *done, int *out) {
    atomicAdd(sum, 1);
    __syncthreads();
    if (threadIdx.x != 0) return;
    PICK(, __threadfence());
    if (atomicAdd(done, 1) != gridDim.x - 1) return;
    __threadfence();
    *out = cuda::atomic_ref<int, cuda::thread_scope_device>(*sum).load(cuda::memory_order_relaxed);
}
int main() {
    int *out = zeros(1);
    count<<<400, 256>>>(zeros(1), zeros(1), out);
    return fetch(out) != 400 * 256;
}
