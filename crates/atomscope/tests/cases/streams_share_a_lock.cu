// expect: data-race
// Two streams' kernels each try a lock once. A fill in each stream comes first.
#include "case.h"
__global__ void count(int *lock, int *total, int *step) {
    PICK(atomicCAS(lock, 0, 1);, while (atomicCAS(lock, 0, 1)) {})
    __threadfence();
    *total += *step + 1; // <-
    __threadfence();
    atomicExch(lock, 0);
}
int main() {
    int *lock = zeros(1), *total = zeros(1), *steps = zeros(2);
    for (int own = 0; own < 2; own++) {
        cudaStream_t stream;
        cudaStreamCreate(&stream);
        cudaMemsetAsync(steps + own, 0, sizeof(int), stream);
        count<<<1, 1, 0, stream>>>(lock, total, steps + own);
    }
    return fetch(total) != 2;
}
