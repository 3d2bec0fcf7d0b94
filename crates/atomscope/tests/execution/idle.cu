// A worker looks into a locked queue until the last block fills it, and prints how often it looked.
#include <cstdio>
#include <cuda/atomic>

__device__ cuda::atomic<int, cuda::thread_scope_device> lock;
__device__ int queued, looks;

__device__ int add_to_queue(int jobs) {
    while (lock.exchange(1, cuda::memory_order_acquire)) {}
    int length = queued += jobs;
    lock.store(0, cuda::memory_order_release);
    return length;
}

__global__ void work() {
    if (blockIdx.x == 1) {
        add_to_queue(1);
        return;
    }
    int count = 1;
    while (add_to_queue(0) == 0) count++;
    looks = count;
}

int main() {
    int count = 0;
    work<<<2, 1>>>();
    cudaMemcpyFromSymbol(&count, looks, sizeof count);
    printf("%d", count);
}
