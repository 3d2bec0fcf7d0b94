// Exchanges that lockstep does not make safe, although they have a fence or a volatile access. -DFIXED repairs each.
#include "wave_case.h"

#ifdef FIXED
#define PICK(faulty, fixed) fixed
#else
#define PICK(faulty, fixed) faulty
#endif

// The compiler may move the next turn's store before this turn's load.
KERNEL_CASE(second_fence_missing) {
    int sum = 0;
    for (int turn = 0; turn < 3; turn++) {
        shared[lane] = turn;
        __threadfence_block();
        sum += shared[lane ^ 1];
        PICK(, __threadfence_block());
    }
    return sum - 3;
}

// Each store waits for its own load, but the second load need not wait for the first store.
KERNEL_CASE(two_steps_between_the_same_fences) {
    shared[lane] = 1;
    __threadfence_block();
    shared[lane] += shared[lane ^ 1];
    PICK(, __threadfence_block());
    shared[lane] += shared[lane ^ 2];
    __threadfence_block();
    return shared[0] - 4;
}

KERNEL_CASE(store_after_the_fence) {
    if (lane == 0) {
        global[1] = 1;
        __threadfence_block();
        shared[0] = 5;
        PICK(, __threadfence_block());
    }
    return shared[0] - 5;
}

KERNEL_CASE(plain_store_and_volatile_load) {
    PICK(shared, ((volatile int *)shared))[lane] = lane;
    return ((volatile int *)shared)[lane ^ 1] - (lane ^ 1);
}

KERNEL_CASE(stores_in_one_instruction) {
    volatile int *cells = shared;
    cells[PICK(lane / 2, lane)] = lane;
    return cells[0] > 1;
}

// The compiler may put either side first.
KERNEL_CASE(two_sides_of_a_branch) {
    volatile int *cells = shared;
    int seen = 1;
    if (lane == 0) cells[0] = 1;
    PICK(else, if (lane != 0)) seen = cells[0];
    return seen - 1;
}

KERNEL_CASE(volatile_between_waves) {
    volatile int *cells = shared - 2 * W * (threadIdx.x / W);
    cells[threadIdx.x] = 1;
    PICK(, __syncthreads());
    return cells[threadIdx.x ^ W] > 1;
}

KERNEL_CASE(fence_between_waves) {
    int *cells = shared - 2 * W * (threadIdx.x / W);
    cells[threadIdx.x] = 1;
    PICK(__threadfence_block(), __syncthreads());
    return cells[threadIdx.x ^ W] > 1;
}

int main(int argc, char **argv) {
    return run_cases(argc, argv,
                     {CASE(second_fence_missing), CASE(store_after_the_fence), CASE(plain_store_and_volatile_load),
                      CASE(stores_in_one_instruction), CASE(two_sides_of_a_branch), CASE(volatile_between_waves),
                      CASE(fence_between_waves), CASE(two_steps_between_the_same_fences)});
}
