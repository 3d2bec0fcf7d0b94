// Thread 0 announces its block at a grid barrier before the block's other threads have written.
#include "case.h"
__global__ void rotate(int *parts, int *arrived, int *out) {
    parts[blockIdx.x * 64 + threadIdx.x] = 5;
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(arrived, 1);
        while (atomicAdd(arrived, 0) < gridDim.x) {}
        __threadfence();
    }
    __syncthreads();
    atomicAdd(out, parts[(blockIdx.x + 1) % gridDim.x * 64 + threadIdx.x]);
}
int main() {
    int *out = zeros(1);
    rotate<<<3, 64>>>(zeros(192), zeros(1), out);
    return fetch(out) != 5 * 192;
}
