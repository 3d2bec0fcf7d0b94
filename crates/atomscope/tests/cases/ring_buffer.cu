// expect: missing-release
#include "case.h"
#include <cuda/atomic>
// The consumer must release its read of a slot before the producer fills the slot again.
using Index = cuda::atomic_ref<int, cuda::thread_scope_device>;
__global__ void pipe(int *ring, int *head, int *tail, int *total) {
    for (int i = 0; i < 20; i++) {
        if (blockIdx.x == 0) {
            while (i - Index(*tail).load(cuda::memory_order_acquire) == 4) {}
            ring[i % 4] = i; // <-
            Index(*head).store(i + 1, cuda::memory_order_release);
        } else {
            while (Index(*head).load(cuda::memory_order_acquire) == i) {}
            *total += ring[i % 4]; // <-
            Index(*tail).store(i + 1, PICK(cuda::memory_order_relaxed, cuda::memory_order_release));
        }
    }
}
int main() {
    int *total = zeros(1);
    pipe<<<2, 1>>>(zeros(4), zeros(1), zeros(1), total);
    return fetch(total) != 190;
}
