// expect: fails
// says: stale
// A sequence lock's reader must finish reading the data before it reads the number again.
#include <cuda/atomic>
#include "case.h"
using Cell = cuda::atomic_ref<int, cuda::thread_scope_device>;
__global__ void share(int *cells, int *torn) {
    Cell number(cells[0]), low(cells[1]), high(cells[2]);
    if (blockIdx.x == 0) {
        number.store(1, cuda::memory_order_relaxed);
        cuda::atomic_thread_fence(cuda::memory_order_release, cuda::thread_scope_device);
        low.store(5, cuda::memory_order_relaxed), high.store(5, cuda::memory_order_relaxed);
        number.store(2, cuda::memory_order_release);
        return;
    }
    int before, first, second;
    do {
        before = number.load(cuda::memory_order_acquire);
        first = low.load(cuda::memory_order_relaxed), second = high.load(cuda::memory_order_relaxed);
        PICK(, cuda::atomic_thread_fence(cuda::memory_order_acquire, cuda::thread_scope_device));
    } while (before % 2 || number.load(cuda::memory_order_relaxed) != before);
    if (first != second) atomicAdd(torn, 1);
}
int main() {
    int *torn = zeros(1);
    share<<<4, 1>>>(zeros(3), torn);
    return fetch(torn) != 0;
}
