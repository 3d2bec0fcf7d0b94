// expect: hang
// The grid grows with the chip, and no multiprocessor holds four blocks of 1,024 threads.
#include "case.h"
__global__ void meet(int *count) {
    if (threadIdx.x == 0) {
        atomicAdd(count, 1);
        while (atomicAdd(count, 0) < gridDim.x) {} // <-
    }
    __syncthreads();
}
int main() {
    int multiprocessors, *count = zeros(1);
    cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
    // A fixed grid need only fit the target.
    int blocks = PICK(4 * multiprocessors, 64);
    meet<<<blocks, 1024>>>(count);
    return fetch(count) != blocks;
}
