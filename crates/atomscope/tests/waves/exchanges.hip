// Lanes of one wave pass values with no barrier, at either wave width. Every case is right in lockstep, and clean.
// With -DUNFENCED the fences are gone and `volatile` means nothing, and each case races.
#include "wave_case.h"

#ifdef UNFENCED
#define FENCE(call)
#define VOLATILE
#else
#define FENCE(call) call
#define VOLATILE volatile
#endif

constexpr int SUM_OF_LANES = W * (W - 1) / 2;

KERNEL_CASE(volatile_sum) {
    VOLATILE int *cells = shared;
    cells[lane] = lane;
    for (int step = W / 2; step > 0; step /= 2) cells[lane] += cells[lane + step];
    return cells[0] - SUM_OF_LANES;
}

KERNEL_CASE(volatile_scan_in_global_memory) {
    VOLATILE int *cells = global;
    cells[lane] = 1;
    for (int step = 1; step < W; step *= 2)
        if (lane >= step) cells[lane] += cells[lane - step];
    return cells[W - 1 - lane] - (W - lane);
}

// Lanes leave the loop at different times, and only the last to leave has the sum.
KERNEL_CASE(volatile_sum_with_lanes_leaving) {
    VOLATILE int *cells = shared;
    cells[lane] = lane;
    for (int step = W / 2; step > lane; step /= 2) cells[lane] += cells[lane + step];
    return lane == 5 ? cells[0] - SUM_OF_LANES : 0;
}

KERNEL_CASE(volatile_from_one_branch_to_the_next) {
    VOLATILE int *cells = shared;
    if (lane == 9) cells[0] = 7;
    return lane == 2 ? cells[0] - 7 : 0;
}

KERNEL_CASE(volatile_read_of_atomics) {
    atomicAdd(shared, lane);
    return *(VOLATILE int *)shared - SUM_OF_LANES;
}

KERNEL_CASE(volatile_read_before_an_atomic) {
    int base = *(VOLATILE int *)global;
    if (lane == 0) atomicAdd(global, W);
    return base;
}

// Each store overwrites what another lane loads in the same statement.
KERNEL_CASE(fenced_scan) {
    shared[lane] = 1;
    FENCE(__threadfence_block());
    for (int step = 1; step < W; step *= 2) {
        if (lane >= step) shared[lane] += shared[lane - step];
        FENCE(__threadfence_block());
    }
    return shared[W - 1 - lane] - (W - lane);
}

KERNEL_CASE(two_scans_between_the_same_fences) {
    shared[lane] = 1;
    global[lane] = 2;
    FENCE(__threadfence_block());
    for (int step = 1; step < W; step *= 2) {
        if (lane >= step) shared[lane] += shared[lane - step], global[lane] += global[lane - step];
        FENCE(__threadfence_block());
    }
    return shared[lane] != lane + 1 || global[lane] != 2 * lane + 2;
}

KERNEL_CASE(fenced_rotation_in_global_memory) {
    int value = lane;
    for (int turn = 0; turn < 3; turn++) {
        global[lane] = value;
        FENCE(__builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront"));
        value = global[(lane + 1) % W];
        FENCE(__builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront"));
    }
    return value - (lane + 3) % W;
}

KERNEL_CASE(fence_of_one_lane) {
    if (lane == 7) {
        global[0] = 5;
        FENCE(__threadfence_block());
    }
    return global[0] - 5;
}

KERNEL_CASE(compiler_barrier) {
    shared[lane] = lane;
    FENCE(asm volatile("" ::: "memory"));
    return shared[lane ^ 1] - (lane ^ 1);
}

__device__ int sum_from(int step, int lane, int *cells) {
    if (step == W) return cells[0];
    if (lane % (2 * step) == 0) cells[lane] += cells[lane + step];
    FENCE(__threadfence_block());
    return sum_from(2 * step, lane, cells) + 1;
}

KERNEL_CASE(fences_in_recursion) {
    shared[lane] = lane;
    FENCE(__threadfence_block());
    return sum_from(1, lane, shared) - SUM_OF_LANES - __ffs(W) + 1;
}

__device__ void spread_sum(VOLATILE int *cells, int lane, int step) {
    if (step == 0) return;
    if (lane < step) cells[lane] += cells[lane + step];
    spread_sum(cells, lane, step / 2);
    if (lane >= step && lane < 2 * step) cells[lane] = cells[lane - step];
}

KERNEL_CASE(volatile_in_recursion) {
    VOLATILE int *cells = shared;
    cells[lane] = lane;
    spread_sum(cells, lane, W / 2);
    return cells[lane] - SUM_OF_LANES;
}

// Fewer lanes make each call, and the others wait for them to return.
__device__ void add_upwards(VOLATILE int *cells, int lane, int lanes) {
    if (lanes > 1 && lane < lanes / 2) add_upwards(cells, lane, lanes / 2);
    if (lanes > 1 && lane >= lanes / 2) cells[lane] = cells[lane - lanes / 2] + 1;
}

KERNEL_CASE(volatile_in_divergent_recursion) {
    VOLATILE int *cells = shared;
    cells[lane] = 0;
    add_upwards(cells, lane, W);
    return cells[lane] - __popc(lane);
}

struct Reducer {
    __device__ virtual void join(VOLATILE int *to, const VOLATILE int *from) const { *to += *from; }
};

KERNEL_CASE(volatile_in_a_virtual_call) {
    Reducer sum;
    const Reducer *volatile reducer = &sum;
    VOLATILE int *cells = shared;
    cells[lane] = lane;
    for (int step = W / 2; step > 0; step /= 2)
        if (lane < step) reducer->join(cells + lane, cells + lane + step);
    return cells[0] - SUM_OF_LANES;
}

KERNEL_CASE(relaxed_atomics_are_not_stale) {
    int sum = 1;
    for (int step = 1; step < W; step *= 2) {
#ifdef UNFENCED
        shared[lane] = sum;
#else
        __hip_atomic_store(shared + lane, sum, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WAVEFRONT);
#endif
        if (lane >= step) sum += __hip_atomic_load(shared + lane - step, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WAVEFRONT);
    }
    return sum - lane - 1;
}

int main(int argc, char **argv) {
    return run_cases(argc, argv,
                     {CASE(volatile_sum), CASE(volatile_scan_in_global_memory), CASE(volatile_sum_with_lanes_leaving),
                      CASE(volatile_from_one_branch_to_the_next), CASE(volatile_read_of_atomics),
                      CASE(volatile_read_before_an_atomic), CASE(fenced_scan), CASE(two_scans_between_the_same_fences),
                      CASE(fenced_rotation_in_global_memory), CASE(fence_of_one_lane), CASE(compiler_barrier),
                      CASE(fences_in_recursion), CASE(volatile_in_recursion), CASE(volatile_in_divergent_recursion),
                      CASE(volatile_in_a_virtual_call), CASE(relaxed_atomics_are_not_stale)});
}
