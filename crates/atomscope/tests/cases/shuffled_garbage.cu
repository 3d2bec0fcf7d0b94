// expect: uninitialized-read
// A block sum reads the partial sums of warps that the block does not have.
#include "case.h"
__device__ int warp_sum(int v) { for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d); return v; }
__global__ void sum(int *out) {
    __shared__ int partial[32];
    int v = warp_sum(1);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
    __syncthreads();
    if (threadIdx.x < 32) {
        v = PICK(true, threadIdx.x < blockDim.x / 32) ? partial[threadIdx.x] : 0; // <-
        v = warp_sum(v);
        if (threadIdx.x == 0) atomicAdd(out, v);
    }
}
int main() { int *out = zeros(1); sum<<<1, 128>>>(out); return fetch(out) != 128; }
