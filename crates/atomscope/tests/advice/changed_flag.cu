// Thread 0 clears the flag for the next round while others have yet to test it.
#include "case.h"
__global__ void grow(int *values) {
    __shared__ int changed;
    do {
        if (threadIdx.x == 0) changed = 0;
        __syncthreads();
        if (values[threadIdx.x] < 3) values[threadIdx.x]++, atomicOr(&changed, 1);
        __syncthreads();
    } while (changed);
}
int main() {
    int *values = zeros(64);
    grow<<<1, 64>>>(values);
    return fetch(values + 63) != 3;
}
