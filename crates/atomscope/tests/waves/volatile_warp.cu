// NVIDIA promises no lockstep, but its chips give what these kernels expect. -DFIXED makes the sum free of races.
#include "../execution/expect.h"
#include <cuda_runtime.h>

__global__ void sum(int *total) {
    __shared__ int cells[64];
    cells[threadIdx.x] = threadIdx.x;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    volatile int *own = cells + threadIdx.x;
    for (int step = 32; step > 0; step /= 2) {
#ifdef FIXED
        int other = own[step];
        __syncwarp();
        *own += other;
        __syncwarp();
#else
        *own += own[step];
#endif
    }
    if (threadIdx.x == 0) *total = cells[0];
}

void last_warp_sums() {
    int *total = zeros(1);
    sum<<<1, 64>>>(total);
    EXPECT(fetch(total) == 2016);
}

// Lanes still make progress alone: the one whose turn it is leaves the others polling at a volatile access.
__global__ void take_turns(int *digest, bool counts_tries) {
    __shared__ volatile int turn, value;
    if (threadIdx.x == 0) turn = 63, value = 0;
    __syncthreads();
    unsigned tries = 0;
    while (turn != threadIdx.x) tries += counts_tries;
    value = (3 * value + threadIdx.x + (tries == ~0u)) % 1001;
    __threadfence_block();
    turn = threadIdx.x - 1;
    if (threadIdx.x == 0) *digest = value;
}

void lanes_take_turns() {
    int expected = 0;
    for (int own = 63; own >= 0; own--) expected = (3 * expected + own) % 1001;
    for (bool counts_tries : {false, true}) {
        int *digest = zeros(1);
        take_turns<<<1, 64>>>(digest, counts_tries);
        EXPECT(fetch(digest) == expected);
    }
}

int main(int argc, char **argv) { return run_cases(argc, argv, {CASE(last_warp_sums), CASE(lanes_take_turns)}); }
