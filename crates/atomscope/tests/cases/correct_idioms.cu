// expect: clean
#include "case.h"
#include <cuda/atomic>
#include <cooperative_groups.h>
// Correct synchronisation that a checker could mistake for a race.
namespace cg = cooperative_groups;
using Counter = cuda::atomic_ref<int, cuda::thread_scope_device>;

__device__ int global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Every thread fences before the barrier, and one signals after it; the reverse on the other side.
__global__ void fences_around_barriers(int *parts, unsigned *ticket, int *total) {
    __shared__ bool last;
    parts[global_id()] = 1;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) last = atomicInc(ticket, gridDim.x) == gridDim.x - 1;
    __syncthreads();
    if (!last) return;
    __threadfence();
    for (unsigned block = 0; block < gridDim.x; block++) atomicAdd(total, parts[block * blockDim.x + threadIdx.x]);
    if (threadIdx.x == 5) *ticket = 0;
}

__global__ void one_lane_locks_for_its_warp(int *lock, int *sums) {
    if (threadIdx.x % 32 == 0) {
        while (atomicCAS(lock, 0, 1)) {}
        __threadfence();
    }
    __syncwarp();
    sums[threadIdx.x % 32] += 1;
    __syncwarp();
    if (threadIdx.x % 32 == 0) {
        __threadfence();
        atomicExch(lock, 0);
    }
}

__global__ void block_lock_then_device_lock(int *lock, int *total) {
    __shared__ int inner, subtotal, left;
    if (threadIdx.x == 0) inner = subtotal = 0, left = blockDim.x;
    __syncthreads();
    while (atomicCAS_block(&inner, 0, 1)) {}
    __threadfence_block();
    subtotal += 1;
    if (--left == 0) {
        while (Counter(*lock).exchange(1, cuda::memory_order_acquire)) {}
        *total += subtotal;
        Counter(*lock).store(0, cuda::memory_order_release);
    }
    __threadfence_block();
    atomicExch_block(&inner, 0);
}

// The second thread to reach a node has seen both of its children.
__global__ void climb_a_tree(int *visits, int *sums) {
    int node = gridDim.x * blockDim.x + global_id();
    for (sums[node] = 1; node > 1; sums[node] = sums[2 * node] + sums[2 * node + 1]) {
        node /= 2;
        if (Counter(visits[node]).fetch_add(1, cuda::memory_order_acq_rel) == 0) return;
    }
}

__global__ void neighbouring_bytes(char *bytes, short *pairs) {
    bytes[global_id()] = 1;
    __syncthreads();
    if (threadIdx.x % 2 == 0) pairs[global_id() / 2] = ((short *)bytes)[global_id() / 2];
}

__global__ void warp_aggregated_append(int *size, int *items) {
    auto lanes = cg::tiled_partition<32>(cg::this_thread_block());
    int first = lanes.shfl(lanes.thread_rank() == 0 ? atomicAdd(size, 32) : 0, 0);
    items[first + lanes.thread_rank()] = 1;
}

__global__ void rotate_across_the_grid(int *values) {
    values[global_id()] = global_id();
    cg::this_grid().sync();
    int next = values[(global_id() + 65) % 256];
    cg::this_grid().sync();
    values[global_id()] = next;
}
int main() {
    int *parts = zeros(1), *warps = zeros(32), *nested = zeros(1), *tree = zeros(512), *size = zeros(1), *rotated = zeros(256);
    short *pairs = zeros<short>(128);
    fences_around_barriers<<<4, 64>>>(zeros(256), zeros<unsigned>(1), parts);
    one_lane_locks_for_its_warp<<<4, 64>>>(zeros(1), warps);
    block_lock_then_device_lock<<<4, 64>>>(zeros(1), nested);
    climb_a_tree<<<4, 64>>>(zeros(256), tree);
    neighbouring_bytes<<<4, 64>>>(zeros<char>(256), pairs);
    warp_aggregated_append<<<4, 64>>>(size, zeros(256));
    void *arguments[] = {&rotated};
    cudaLaunchCooperativeKernel((void *)rotate_across_the_grid, 4, 64, arguments);
    return fetch(parts) != 256 || fetch(warps) != 8 || fetch(nested) != 256 || fetch(tree + 1) != 256 ||
           fetch(pairs) != 257 || fetch(size) != 256 || fetch(rotated) != 65;
}
