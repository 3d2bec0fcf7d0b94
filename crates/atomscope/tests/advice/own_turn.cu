// Each block waits for its turn, and may find that it has come before it enters the loop.
#include <cuda/atomic>
#include "case.h"
__global__ void count(int *word, int *total) {
    cuda::atomic_ref<int, cuda::thread_scope_device> turn(*word);
    int seen = turn.load(cuda::memory_order_relaxed);
    while (seen != blockIdx.x) seen = turn.load(cuda::memory_order_acquire);
    *total += 1;
    turn.store(blockIdx.x + 1, cuda::memory_order_release);
}
int main() {
    int *total = zeros(1);
    count<<<4, 1>>>(zeros(1), total);
    return fetch(total) != 4;
}
