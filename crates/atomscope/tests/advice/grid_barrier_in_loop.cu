// The grid barrier lets a block's other threads go before thread 0 has waited, into the loop's next iteration too.
#include "case.h"
__device__ void meet(int *arrived, int goal) {
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(arrived, 1);
        while (atomicAdd(arrived, 0) < goal) {}
        __threadfence();
    }
}
__global__ void rotate(int *parts, int *arrived, int *out) {
    for (int round = 1; round <= 3; round++) {
        parts[blockIdx.x * 64 + threadIdx.x] = round;
        meet(arrived, (2 * round - 1) * gridDim.x);
        atomicAdd(out, parts[(blockIdx.x + 1) % gridDim.x * 64 + threadIdx.x]);
        meet(arrived, 2 * round * gridDim.x);
    }
}
int main() {
    int *out = zeros(1);
    rotate<<<4, 64>>>(zeros(256), zeros(1), out);
    return fetch(out) != 6 * 256;
}
