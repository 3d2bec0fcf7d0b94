// Work-items that wait for each other. Every case is free of races, and finishes on a GPU too.
#include "expect.h"
#include <cooperative_groups.h>
#include <cuda/atomic>

using Counter = cuda::atomic_ref<int, cuda::thread_scope_device>;

__global__ void locked_increment(int *lock, int *total, int *polled) {
    while (Counter(*lock).exchange(1, cuda::memory_order_acquire)) {}
    int before = *total;
    // The holder gives way inside the critical section.
    while (atomicAdd(polled, 1) % 100 != 99) {}
    *total = before + (__activemask() != 0);
    Counter(*lock).store(0, cuda::memory_order_release);
}

void contended_lock() {
    int *total = zeros(1);
    locked_increment<<<6, 40>>>(zeros(1), total, zeros(1));
    EXPECT(fetch(total) == 240);
}

// The last work-item of the grid goes first.
__global__ void count_down(int *turn, int *digest, bool counts_tries) {
    int own = gridDim.x * blockDim.x - 1 - (blockIdx.x * blockDim.x + threadIdx.x);
    unsigned tries = 0;
    while (Counter(*turn).load(cuda::memory_order_acquire) != own) tries += counts_tries;
    *digest = (*digest * 3 + own + (tries == ~0u)) % 1001;
    Counter(*turn).store(own + 1, cuda::memory_order_release);
}

void reversed_chain() {
    int expected = 0;
    for (int own = 0; own < 5 * 36; own++) expected = (expected * 3 + own) % 1001;
    for (bool counts_tries : {false, true}) {
        int *digest = zeros(1);
        count_down<<<5, 36>>>(zeros(1), digest, counts_tries);
        EXPECT(fetch(digest) == expected);
    }
}

// The wait loop holds a barrier of its own.
__global__ void meet_and_rotate(int *arrived, int *cells, int *wrong) {
    if (threadIdx.x == 0) {
        cells[blockIdx.x] = blockIdx.x + 1;
        Counter(*arrived).fetch_add(1, cuda::memory_order_release);
    }
    while (!__syncthreads_or(threadIdx.x == 0 && Counter(*arrived).load(cuda::memory_order_acquire) == gridDim.x)) {}
    int next = (blockIdx.x + 1) % gridDim.x;
    if (cells[next] != next + 1) atomicAdd(wrong, 1);
}

void homemade_grid_barrier() {
    int *wrong = zeros(1);
    meet_and_rotate<<<1000, 8>>>(zeros(1), zeros(1000), wrong);
    EXPECT(fetch(wrong) == 0);
}

__global__ void pass_round(int *cells, int steps) {
    auto grid = cooperative_groups::this_grid();
    int own = grid.thread_rank();
    cells[own] = own;
    for (int step = 0; step < steps; step++) {
        grid.sync();
        int taken = cells[(own + 37) % grid.size()];
        grid.sync();
        cells[own] = taken;
    }
}

void cooperative_launch() {
    int *cells = zeros(512), steps = 5;
    void *arguments[] = {&cells, &steps};
    MUST(cudaLaunchCooperativeKernel((void *)pass_round, 8, 64, arguments));
    EXPECT(fetch(cells + 500) == (500 + 5 * 37) % 512);
}

__device__ __noinline__ int fold(int *partial, unsigned step) {
    int before = step < blockDim.x / 2 ? fold(partial, step * 2) : 0;
    __syncthreads();
    if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
    return before + 1;
}

__global__ void recursive_sum(int *total) {
    extern __shared__ int partial[];
    partial[threadIdx.x] = threadIdx.x;
    int depth = fold(partial, 1);
    if (threadIdx.x == 0) atomicAdd(total, partial[0] * depth);
}

void barriers_in_recursion() {
    int *total = zeros(1);
    recursive_sum<<<3, 64, 64 * sizeof(int)>>>(total);
    EXPECT(fetch(total) == 3 * 2016 * 6);
}

__global__ void halves(unsigned *out) {
    unsigned lane = threadIdx.x % 32, value;
    if (threadIdx.x >= 40) return;
    if (threadIdx.x >= 32) value = __ballot_sync(~0u, lane % 2);
    else if (lane < 16) value = __shfl_sync(0xffff, lane * 10, 15 - lane);
    else value = __match_any_sync(0xffff0000, lane / 4);
    out[threadIdx.x] = value + __syncthreads_count(lane == 1);
}

void masks_and_exited_lanes() {
    unsigned *out = zeros<unsigned>(40);
    halves<<<1, 64>>>(out);
    EXPECT(fetch(out + 3) == 120 + 2 && fetch(out + 21) == 0x00f00000 + 2 && fetch(out + 39) == 0xaa + 2);
}

__global__ void use_heap(int *total) {
    int *block = (int *)malloc((threadIdx.x + 1) * sizeof(int));
    block[threadIdx.x] = threadIdx.x;
    atomicAdd(total, block[threadIdx.x]);
    free(block);
}

void kernel_heap() {
    int *total = zeros(1);
    use_heap<<<2, 10>>>(total);
    EXPECT(fetch(total) == 90);
}

int main(int argc, char **argv) {
    return run_cases(argc, argv, {CASE(contended_lock), CASE(reversed_chain), CASE(homemade_grid_barrier),
                                  CASE(cooperative_launch), CASE(barriers_in_recursion),
                                  CASE(masks_and_exited_lanes), CASE(kernel_heap)});
}
