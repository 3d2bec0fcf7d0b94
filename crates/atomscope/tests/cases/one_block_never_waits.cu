// expect: data-race
// Thousands of blocks share a lock, and one of them goes on whether it has got it or not.
#include "case.h"
__global__ void count(int *lock, int *total, int impatient) {
    if (threadIdx.x) return;
    while (atomicCAS(lock, 0, 1) && blockIdx.x != impatient) {}
    __threadfence();
    *total += 1; // <-
    __threadfence();
    atomicExch(lock, 0);
}
int main() {
    int *total = zeros(1);
    count<<<4096, 256>>>(zeros(1), total, PICK(2500, -1));
    return fetch(total) != 4096;
}
