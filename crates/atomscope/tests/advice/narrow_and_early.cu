// The first race, on thread 0's own element, shows only the narrow fence.
#include "case.h"
__global__ void pass(int *data, int *flag, int *out) {
    if (blockIdx.x == 0) {
        data[threadIdx.x] = 3;
        if (threadIdx.x == 0) {
            __threadfence_block();
            atomicExch(flag, 1);
        }
    } else {
        while (atomicAdd(flag, 0) == 0) {}
        __threadfence();
        atomicAdd(out, data[threadIdx.x]);
    }
}
int main() {
    int *out = zeros(1);
    pass<<<2, 64>>>(zeros(64), zeros(1), out);
    return fetch(out) != 3 * 64;
}
