// expect: data-race
// A write before the lock is ordered with another block's read under it, but only if the writer locks first.
#include "case.h"
__global__ void pass(int *lock, int *data) {
    if (threadIdx.x || blockIdx.x != 5 && blockIdx.x != 3000) return;
    bool writes = blockIdx.x == 5;
    if (PICK(writes, false)) data[0] = 7; // <-
    while (atomicCAS(lock, 0, 1)) {}
    __threadfence();
    if (PICK(false, writes)) data[0] = 7;
    if (!writes) data[1] = data[0]; // <-
    __threadfence();
    atomicExch(lock, 0);
}
int main() {
    int *data = zeros(2);
    pass<<<4096, 256>>>(zeros(1), data);
    return fetch(data) != 7;
}
