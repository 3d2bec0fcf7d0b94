// Launches that `check` runs more than once, or explores. A program must not be able to tell that it does.
#include "../execution/expect.h"
#include <cassert>
#include <cuda/atomic>
#include <thread>

using Cell = cuda::atomic_ref<int, cuda::thread_scope_device>;
using HostCell = cuda::atomic_ref<int, cuda::thread_scope_system>;

__device__ void lock(int *word) { while (Cell(*word).exchange(1, cuda::memory_order_acquire)) {} }
__device__ void unlock(int *word) { Cell(*word).store(0, cuda::memory_order_release); }

__device__ int calls, *kept_block;

__global__ void has_effects(int *word, int *managed) {
    lock(word);
    calls += 1, *managed += 1;
    free(kept_block);
    kept_block = (int *)malloc(sizeof(int));
    *kept_block = calls;
    if (calls % 4 == 0) printf("%d\n", *kept_block);
    unlock(word);
}

void effects_happen_once() {
    int *managed, *word = zeros(1), counted;
    MUST(cudaMallocManaged(&managed, sizeof *managed));
    *managed = 0;
    for (int launch = 0; launch < 2; launch++) has_effects<<<2, 2>>>(word, managed);
    MUST(cudaMemcpyFromSymbol(&counted, calls, sizeof counted));
    EXPECT(counted == 8 && *managed == 8);
}

// With `beats`, it changes memory all the time while it waits.
__global__ void shake_hands(int *cells, bool beats) {
    HostCell(cells[0]).fetch_add(1, cuda::memory_order_release);
    while (!HostCell(cells[1]).load(cuda::memory_order_acquire))
        if (beats) atomicAdd_system(cells + 2, 1);
}

void the_host_sees_only_the_kept_run() {
    for (bool beats : {false, true}) {
        int *cells;
        MUST(cudaMallocHost(&cells, 3 * sizeof *cells));
        cells[0] = cells[1] = cells[2] = 0;
        shake_hands<<<2, 1>>>(cells, beats);
        while (HostCell(cells[0]).load() < 2) std::this_thread::yield();
        HostCell(cells[1]).store(1);
        MUST(cudaDeviceSynchronize());
        EXPECT(cells[0] == 2);
    }
}

__global__ void expect_block_order(int *tickets) { assert(atomicAdd(tickets, 1) == blockIdx.x); }

void an_assertion_that_fails_in_a_trial() {
    expect_block_order<<<2, 1>>>(zeros(1));
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
}

__global__ void draw(int *tickets, int *order) { order[atomicAdd(tickets, 1)] = blockIdx.x; }

template <int Blocks> void print_order() {
    int *order = zeros(Blocks);
    draw<<<Blocks, 1>>>(zeros(1), order);
    for (int place = 0; place < Blocks && place < 4; place++) std::printf("%d", fetch(order + place));
    std::printf("\n");
}

__global__ void count_under_lock(int *word, int *total) { lock(word), *total += 1, unlock(word); }

void spin_lock() {
    int *total = zeros(1);
    count_under_lock<<<3, 1>>>(zeros(1), total);
    EXPECT(fetch(total) == 3);
}

// Only one order of the twelve steps, out of 924, leaves this pattern.
__global__ void interleave(int *pattern, int *data) {
    int seen = 0;
    for (int step = 0; step < 6; step++) seen = seen << 4 | atomicAdd(pattern, 1);
    if (seen == (blockIdx.x ? 0x12569b : 0x03478a)) *data = blockIdx.x + 1;
}

void race_in_one_interleaving() { interleave<<<2, 1>>>(zeros(1), zeros(1)); }

__global__ void meet(unsigned *count) {
    if (threadIdx.x) return;
    atomicAdd(count, 1);
    while (atomicAdd(count, 0) < gridDim.x) {}
}

// One block more than the device says that it holds, if `Extra` is 1.
template <int Extra> void persistent_grid() {
    int multiprocessors, each;
    MUST(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, meet, 512, 0));
    std::printf("%d\n", multiprocessors);
    meet<<<multiprocessors * each + Extra, 512>>>(zeros<unsigned>(1));
    MUST(cudaDeviceSynchronize());
}

void cooperative_grid_too_large() {
    unsigned *count = zeros<unsigned>(1);
    void *arguments[] = {&count};
    EXPECT(cudaLaunchCooperativeKernel((void *)meet, 400, 1024, arguments) == cudaErrorCooperativeLaunchTooLarge);
}

// Far more blocks than a chip holds, each of which waits for the one before it.
__global__ void chain(int *sums) {
    if (threadIdx.x) return;
    int before = 0;
    while (blockIdx.x && !(before = Cell(sums[blockIdx.x - 1]).load(cuda::memory_order_acquire))) {}
    Cell(sums[blockIdx.x]).store(before + 1, cuda::memory_order_release);
}

void chain_longer_than_the_chip() {
    int *sums = zeros(1000);
    chain<<<1000, 1024>>>(sums);
    EXPECT(fetch(sums + 999) == 1000);
}

int main(int argc, char **argv) {
    return run_cases(argc, argv, {
        CASE(effects_happen_once), CASE(the_host_sees_only_the_kept_run), CASE(an_assertion_that_fails_in_a_trial),
        {"three_tickets", print_order<3>}, {"many_tickets", print_order<12>}, {"large_launch", print_order<5000>},
        CASE(spin_lock), CASE(race_in_one_interleaving), {"full_grid", persistent_grid<0>},
        {"overfull_grid", persistent_grid<1>}, CASE(cooperative_grid_too_large), CASE(chain_longer_than_the_chip),
    });
}
