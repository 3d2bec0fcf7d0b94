// A block dawdles between its test and its write, so that the other tests too under any schedule.
#include <cuda/atomic>
#include "case.h"
__global__ void count(int *lock, int *total, int *tested) {
    while (atomicAdd(lock, 0) != 0) {} // if told "replace the test and the write at line 8":
    atomicAdd(tested, 1);
    for (int tries = 0; tries < 20000 && atomicAdd(tested, 0) < 2; tries++) {}
    cuda::atomic_ref<int>(*lock).store(1, cuda::memory_order_relaxed); // if told "one exchange or compare-exchange": while (atomicExch(lock, 1) != 0) {}
    __threadfence();
    *total += 1;
    __threadfence();
    atomicExch(lock, 0);
}
int main() {
    int *total = zeros(1);
    count<<<2, 1>>>(zeros(1), total, zeros(1));
    return fetch(total) != 2;
}
