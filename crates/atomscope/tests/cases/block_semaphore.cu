// expect: narrow-scope
// A semaphore guards a total that all blocks share, and a latch tells when it is complete.
#include "case.h"
#include <cuda/latch>
#include <cuda/semaphore>
__device__ cuda::binary_semaphore<PICK(cuda::thread_scope_block, cuda::thread_scope_device)> turn(1);
__device__ cuda::latch<cuda::thread_scope_device> all_added(8);
__global__ void add(int *total, int *seen) {
    turn.acquire();
    *total += 1; // <-
    turn.release();
    all_added.arrive_and_wait();
    atomicAdd(seen, *total);
}
int main() {
    int *seen = zeros(1);
    add<<<4, 2>>>(zeros(1), seen);
    return fetch(seen) != 64;
}
