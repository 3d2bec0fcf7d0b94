#include "case.h"
__global__ void meet(int *count) {
    if (blockIdx.x == gridDim.x - 1)
        atomicExch(count, 0); // if told "before any thread can signal": {}
    atomicAdd(count, 1);
    while (atomicAdd(count, 0) < gridDim.x) {}
}
int main() {
    int *count = zeros(1);
    meet<<<4, 1>>>(count);
    return fetch(count) != 4;
}
