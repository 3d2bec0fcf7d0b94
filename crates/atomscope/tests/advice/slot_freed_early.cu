#include "case.h"
#include <cuda/atomic>
using Counter = cuda::atomic_ref<int, cuda::thread_scope_device>;
__global__ void pass(int *taken, int *given, int *ring, int *sum) {
    for (int i = 0; i < 20 && blockIdx.x == 0; i++) {
        while (i - Counter(*taken).load(cuda::memory_order_acquire) >= 4) {}
        ring[i % 4] = i;
        Counter(*given).store(i + 1, cuda::memory_order_release);
    }
    for (int i = 0; i < 20 && blockIdx.x == 1; i++) {
        while (Counter(*given).load(cuda::memory_order_acquire) <= i) {}
        Counter(*taken).store(i + 1, cuda::memory_order_release); // if told "move the signal at line 12":
        *sum += ring[i % 4];
        // if told "to after the access": Counter(*taken).store(i + 1, cuda::memory_order_release);
    }
}
int main() {
    int *sum = zeros(1);
    pass<<<2, 1>>>(zeros(1), zeros(1), zeros(4), sum);
    return fetch(sum) != 190;
}
