// Thread 0 takes and gives up a lock for its block, and does not wait for the others to finish.
#include "case.h"
__global__ void add(int *lock, int *sums) {
    if (threadIdx.x == 0) {
        while (atomicCAS(lock, 0, 1) != 0) {}
        __threadfence();
    }
    __syncthreads();
    sums[threadIdx.x] += 2;
    if (threadIdx.x == 0) {
        __threadfence();
        atomicExch(lock, 0);
    }
}
int main() {
    int *sums = zeros(64);
    add<<<4, 64>>>(zeros(1), sums);
    return fetch(sums + 63) != 8;
}
