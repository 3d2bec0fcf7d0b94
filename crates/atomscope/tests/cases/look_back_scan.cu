// expect: missing-release
#include "case.h"
#include <cuda/atomic>
using Status = cuda::atomic_ref<int, cuda::thread_scope_device>;
__global__ void scan(int *next, int *status, int *aggregate, int *inclusive) {
    __shared__ int tile;
    if (threadIdx.x == 0) tile = atomicAdd(next, 1);
    __syncthreads();
    if (threadIdx.x != 0) return;
    aggregate[tile] = 1;
    Status(status[tile]).store(1, cuda::memory_order_release);
    int sum = 0;
    for (int back = tile - 1; back >= 0; back--) {
        int seen;
        while (!(seen = Status(status[back]).load(cuda::memory_order_acquire))) {}
        if (seen == 2) {
            sum += inclusive[back]; // <-
            break;
        }
        sum += aggregate[back];
    }
    inclusive[tile] = sum + 1; // <-
    Status(status[tile]).store(2, PICK(cuda::memory_order_relaxed, cuda::memory_order_release));
}
int main() {
    int *inclusive = zeros(16);
    scan<<<16, 32>>>(zeros(1), zeros(16), zeros(16), inclusive);
    return fetch(inclusive + 15) != 16;
}
