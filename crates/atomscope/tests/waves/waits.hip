// Waits on a chip whose lanes run in lockstep. Without an argument, it runs those that end, which are all clean.
#include "../execution/expect.h"
#include <hip/hip_runtime.h>
#include <unistd.h>

__device__ int peek(int *cell) { return __hip_atomic_load(cell, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM); }

__device__ void add_and_unlock(int *lock, int *total, int amount) {
    __threadfence();
    *total += amount;
    __threadfence();
    atomicExch(lock, 0);
}

void count_with(void (*kernel)(int *, int *)) {
    int *total = zeros(1);
    kernel<<<2, 128>>>(zeros(1), total);
    EXPECT(fetch(total) == 256);
}

__global__ void lock_around_the_loop(int *lock, int *total) {
    while (atomicCAS(lock, 0, 1) != 0) {} // <- spin_lock
    add_and_unlock(lock, total, 1);
}
void spin_lock() { count_with(lock_around_the_loop); }

__global__ void lock_that_counts(int *lock, int *total) {
    unsigned long tries = 0;
    while (atomicCAS(lock, 0, 1) != 0) tries++; // <- spin_lock_that_counts
    add_and_unlock(lock, total, tries != ~0ul);
}
void spin_lock_that_counts() { count_with(lock_that_counts); }

// This has the shape of a loop that only retries.
__global__ void lock_with_a_version(int *lock, int *total) {
    for (int seen = 0, found; (found = atomicCAS(lock, seen, seen + 1)) != seen;) seen = found & ~1; // <- versioned_lock
    __threadfence();
    *total += 1;
    __threadfence();
    atomicAdd(lock, 1);
}
void versioned_lock() { count_with(lock_with_a_version); }

__global__ void lock_inside_the_loop(int *lock, int *total) {
    for (bool done = false; !done;) {
        if (atomicCAS(lock, 0, 1) == 0) {
            add_and_unlock(lock, total, 1);
            done = true;
        }
    }
}
void work_inside_the_loop() { count_with(lock_inside_the_loop); }

__global__ void lock_for_the_wave(int *lock, int *total) {
    if (threadIdx.x % warpSize != 0) return;
    while (atomicCAS(lock, 0, 1) != 0) {}
    add_and_unlock(lock, total, warpSize);
}
void one_lane_of_a_wave_locks() { count_with(lock_for_the_wave); }

__global__ void lock_in_turn(int *lock, int *total) {
    for (int lane = 0; lane < warpSize; lane++) {
        if (threadIdx.x % warpSize != lane) continue;
        while (atomicCAS(lock, 0, 1) != 0) {}
        add_and_unlock(lock, total, 1);
    }
}
void lanes_lock_one_after_another() { count_with(lock_in_turn); }

// The lanes that neither lock nor fence are protected too, because they wait for the one that does.
__global__ void leader_locks(int *lock, int *cells) {
    int lane = threadIdx.x % warpSize;
    if (lane == 0) {
        while (atomicCAS(lock, 0, 1) != 0) {}
        __threadfence();
    }
    cells[lane] += warpSize;
    if (lane == 0) {
        __threadfence();
        atomicExch(lock, 0);
    }
}
void a_leader_locks_for_its_lanes() {
    int *cells = zeros(64);
    leader_locks<<<2, 128>>>(zeros(1), cells);
    EXPECT(fetch(cells + 31) == 256);
}

// The last wave of the grid writes, and one lane of each other wave waits for it.
__global__ void pass_on(int *flag, int *cells, int *wrong) {
    int lane = threadIdx.x % warpSize;
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x >= blockDim.x - warpSize) {
        cells[lane] = lane;
        if (lane == 0) __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
    } else {
        if (lane == 3) while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) {}
        if (cells[lane] != lane) atomicAdd(wrong, 1);
    }
}
void a_lane_waits_for_another_wave() {
    int *wrong = zeros(1);
    pass_on<<<3, 128>>>(zeros(1), zeros(64), wrong);
    EXPECT(fetch(wrong) == 0);
}

// It writes the flag too, so only the host's being awake shows that the wave is not waiting for itself.
__global__ void await_host(int *flag, int *wrong) {
    if (threadIdx.x == 0) while (!peek(flag)) {}
    if (peek(flag) == 0) atomicAdd(wrong, 1);
    if (threadIdx.x == 1) atomicExch_system(flag, 2);
}
void a_lane_waits_for_a_slow_host() {
    int *flag, *wrong = zeros(1);
    MUST(hipHostMalloc((void **)&flag, sizeof(int)));
    *flag = 0;
    await_host<<<1, 32>>>(flag, wrong);
    sleep(4);
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    EXPECT(fetch(wrong) == 0);
}

__global__ void signal_and_wait(int *flag) {
    if (threadIdx.x == 0) atomicExch(flag, 1);
    while (!peek(flag)) {}
}
void the_signal_comes_first() {
    int *flag = zeros(1);
    signal_and_wait<<<1, 32>>>(flag);
    EXPECT(fetch(flag) == 1);
}

__global__ void wait_and_signal(int *flag) {
    if (threadIdx.x == 1) while (!atomicAdd(flag, 0)) {} // <- the_signal_comes_last
    if (threadIdx.x == 0) atomicExch(flag, 1);
}
void the_signal_comes_last() {
    int *flag = zeros(1);
    wait_and_signal<<<1, 32>>>(flag);
    EXPECT(fetch(flag) == 1);
}

__global__ void signal_or_wait(int *flag) {
    if (threadIdx.x == 0) atomicExch(flag, 1);
    else while (!atomicAdd(flag, 0)) {} // <- the_signal_is_on_the_other_side
}
void the_signal_is_on_the_other_side() {
    int *flag = zeros(1);
    signal_or_wait<<<1, 32>>>(flag);
    EXPECT(fetch(flag) == 1);
}

__global__ void take_turns() {
    __shared__ volatile int turn;
    if (threadIdx.x == 0) turn = 0;
    __syncthreads();
    while (turn != threadIdx.x) {} // <- lanes_take_turns
    turn = threadIdx.x + 1;
}
void lanes_take_turns() {
    take_turns<<<1, 32>>>();
    MUST(hipDeviceSynchronize());
}

int main(int argc, char **argv) {
    if (argc == 1) {
        return run_cases(argc, argv,
                         {CASE(work_inside_the_loop), CASE(one_lane_of_a_wave_locks), CASE(lanes_lock_one_after_another),
                          CASE(a_leader_locks_for_its_lanes), CASE(a_lane_waits_for_another_wave),
                          CASE(the_signal_comes_first)});
    }
    return run_cases(argc, argv,
                     {CASE(a_lane_waits_for_a_slow_host), CASE(spin_lock), CASE(spin_lock_that_counts), CASE(versioned_lock),
                      CASE(the_signal_comes_last), CASE(the_signal_is_on_the_other_side), CASE(lanes_take_turns)});
}
