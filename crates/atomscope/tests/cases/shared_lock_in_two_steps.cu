// expect: data-race
// The lanes of one warp test a lock in shared memory, and then set it.
#include "case.h"
__global__ void count(int *out) {
    __shared__ int lock, total;
    if (threadIdx.x == 0) lock = total = 0;
    __syncthreads();
    while (PICK(atomicMax_block(&lock, 0), atomicExch_block(&lock, 1))) {}
    PICK(atomicExch_block(&lock, 1), );
    __threadfence_block();
    total += 1; // <-
    __threadfence_block();
    atomicExch_block(&lock, 0);
    __syncthreads();
    if (threadIdx.x == 0) out[blockIdx.x] = total;
}
int main() {
    int *out = zeros(1000);
    count<<<1000, 32>>>(out);
    return fetch(out + 999) != 32;
}
