#include "case.h"
__global__ void sum(int *total) {
    __shared__ int part[128];
    part[threadIdx.x] = 1;
    __syncthreads();
    for (unsigned step = 64; step; step /= 2) {
        if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step];
    }
    if (threadIdx.x == 0) *total = part[0];
}
int main() {
    int *total = zeros(1);
    sum<<<1, 128>>>(total);
    return fetch(total) != 128;
}
