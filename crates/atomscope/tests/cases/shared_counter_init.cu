// expect: data-race
#include "case.h"
__global__ void compact(int *out, int *total) {
    __shared__ int count;
    if (threadIdx.x == 0) count = 0; // <-
    PICK(, __syncthreads());
    out[atomicAdd(&count, 1)] = threadIdx.x; // <-
    __syncthreads();
    if (threadIdx.x == 0) *total = count;
}
int main() {
    int *total = zeros(1);
    compact<<<1, 64>>>(zeros(64), total);
    return fetch(total) != 64;
}
