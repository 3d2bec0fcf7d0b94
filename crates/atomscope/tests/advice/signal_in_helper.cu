#include "case.h"
__device__ void arrive(int *count) {
    __threadfence();
    atomicAdd(count, 1);
}
__global__ void rotate(int *data, int *count, int *out) {
    data[blockIdx.x * 64 + threadIdx.x] = threadIdx.x;
    if (threadIdx.x == 0) {
        arrive(count);
        while (atomicAdd(count, 0) < gridDim.x) {}
        __threadfence();
    }
    __syncthreads();
    out[blockIdx.x * 64 + threadIdx.x] = data[(blockIdx.x + 1) % 4 * 64 + threadIdx.x];
}
int main() {
    int *out = zeros(256);
    rotate<<<4, 64>>>(zeros(256), zeros(1), out);
    return fetch(out + 63) != 63;
}
