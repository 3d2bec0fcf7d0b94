// The loop has a barrier at its end, and lacks the one in its middle.
#include "case.h"
__device__ int mirrored(const int *row) { return row[63 - threadIdx.x]; }
__global__ void reverse(int *out) {
    __shared__ int row[64];
    row[threadIdx.x] = 0;
    __syncthreads();
    for (int round = 1; round <= 3; round++) {
        row[threadIdx.x] = round;
        atomicAdd(out, mirrored(row));
        __syncthreads();
    }
}
int main() {
    int *out = zeros(1);
    reverse<<<1, 64>>>(out);
    return fetch(out) != 64 * 6;
}
