// expect: data-race
// Each block has a lock of its own, but for two that share one. It is tested and set in two steps.
#include "case.h"
__global__ void count(int *locks, int *totals) {
    if (threadIdx.x) return;
    int own = blockIdx.x == 3900 ? 17 : blockIdx.x;
#ifdef FIXED
    while (atomicExch(locks + own, 1)) {}
#else
    while (atomicMax(locks + own, 0)) {}
    atomicExch(locks + own, 1);
#endif
    __threadfence();
    totals[own] += 1; // <-
    __threadfence();
    atomicExch(locks + own, 0);
}
int main() {
    int *totals = zeros(4096);
    count<<<4096, 256>>>(zeros(4096), totals);
    return fetch(totals + 17) != 2;
}
