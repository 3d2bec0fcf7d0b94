#define CASE_HIP
#include "case.h"
__global__ void reverse(int *out) {
    __shared__ int row[128];
    row[threadIdx.x] = 0;
    __syncthreads();
    for (int round = 1; round <= 3; round++) {
        row[threadIdx.x] = round;
        atomicAdd(out, row[127 - threadIdx.x]);
    }
}
int main() {
    int *out = zeros(1);
    reverse<<<1, 128>>>(out);
    return fetch(out) != 128 * 6;
}
