// One atomic both sends and takes the signal.
#include <cuda/atomic>
#include "case.h"
__global__ void sum(int *parts, int *tickets, int *total) {
    parts[blockIdx.x] = 2;
    int ticket = cuda::atomic_ref<int, cuda::thread_scope_device>(*tickets).fetch_add(1, cuda::memory_order_relaxed);
    if (ticket != gridDim.x - 1) return;
    for (unsigned i = 0; i < gridDim.x; i++) *total += parts[i];
}
int main() {
    int *total = zeros(1);
    sum<<<8, 1>>>(zeros(8), zeros(1), total);
    return fetch(total) != 16;
}
