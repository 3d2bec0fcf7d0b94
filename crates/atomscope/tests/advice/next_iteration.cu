// Two tiles are refilled while other threads still read them.
#include "case.h"
__global__ void multiply(int *out) {
    __shared__ int left[64], right[64];
    int sum = 0;
    for (int tile = 1; tile <= 3; tile++) {
        left[threadIdx.x] = tile;
        right[threadIdx.x] = 2;
        __syncthreads();
        for (int k = 0; k < 64; k++) {
            sum += left[k] * right[k];
        }
    }
    atomicAdd(out, sum);
}
int main() {
    int *out = zeros(1);
    multiply<<<1, 64>>>(out);
    return fetch(out) != 64 * 64 * 12;
}
