// The ways in which a kernel could notice that an atomic has been deferred: by a fence, a barrier or a wait.
#include "../../execution/expect.h"

constexpr unsigned GROUP = 96, GROUPS = 3000, ITEMS = GROUP * GROUPS, BINS = 50;

__device__ unsigned item() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ unsigned total_of(const volatile unsigned *bins) {
    unsigned total = 0;
    for (unsigned bin = 0; bin < BINS; bin++) total += bins[bin];
    return total;
}

// The bins are followed by a count of groups, and by the total.
__global__ void fenced_by_all(unsigned *bins) {
    atomicAdd(bins + item() % BINS, 1u);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0 && atomicAdd(bins + BINS, 1u) == gridDim.x - 1) bins[BINS + 1] = total_of(bins);
}
__global__ void never_fenced(unsigned *bins) {
    atomicAdd(bins + item() % BINS, 1u);
    __syncthreads();
    if (threadIdx.x == 0 && atomicAdd(bins + BINS, 1u) == gridDim.x - 1) bins[BINS + 1] = total_of(bins);
}
__global__ void some_have_left(unsigned *bins) {
    if (item() % 2) return;
    atomicAdd(bins + item() % BINS, 2u);
    __threadfence();
    if (atomicAdd(bins + BINS, 1u) == ITEMS / 2 - 1) bins[BINS + 1] = total_of(bins);
}
void last_block() {
    for (auto kernel : {fenced_by_all, some_have_left}) {
        unsigned *bins = zeros<unsigned>(BINS + 2);
        kernel<<<GROUPS, GROUP>>>(bins);
        EXPECT(fetch(bins + BINS + 1) == ITEMS);
    }
    // Nothing promises the total here, but a chip misses no more than a few groups.
    unsigned *bins = zeros<unsigned>(BINS + 2);
    never_fenced<<<GROUPS, GROUP>>>(bins);
    EXPECT(fetch(bins + BINS + 1) > ITEMS / 10 * 9);
}

// Two warps meet at different barriers, so no path in the code leads from the atomic to the read.
__global__ void two_roles(unsigned *sums, const unsigned *view, unsigned *wrong) {
    if (threadIdx.x < 32) {
        atomicAdd(sums + blockIdx.x, 1u);
        asm volatile("barrier.sync 0;");
    } else {
        asm volatile("barrier.sync 0;");
        if (view[blockIdx.x] != 32) *wrong = 1;
    }
}
// All of a group's threads need the same entry at once.
__global__ void all_read_back(unsigned *sums, const unsigned *view, unsigned *wrong) {
    for (unsigned turn = 1; turn < 4; turn++) {
        atomicAdd(sums + blockIdx.x, 1u);
        __syncthreads();
        if (view[blockIdx.x] != turn * GROUP) *wrong = 1;
        __syncthreads();
    }
}
// Others go on adding to the cell, and each thread must find its own bit there.
__global__ void own_bit(unsigned *bits, unsigned *view, unsigned *wrong) {
    atomicOr(bits + item() / 32, 1u << item() % 32);
    if (!(atomicAdd(view + item() / 32, 0u) >> item() % 32 & 1)) *wrong = 1;
}
void read_after_meeting() {
    for (auto kernel : {two_roles, all_read_back}) {
        unsigned *sums = zeros<unsigned>(GROUPS), *wrong = zeros<unsigned>(1);
        kernel<<<GROUPS, GROUP>>>(sums, sums, wrong);
        EXPECT(fetch(wrong) == 0);
    }
    unsigned *bits = zeros<unsigned>(ITEMS / 32), *wrong = zeros<unsigned>(1);
    own_bit<<<GROUPS, GROUP>>>(bits, bits, wrong);
    EXPECT(fetch(wrong) == 0);
}

// The table has no room until another kernel has seen the count, so the search is really a wait.
__global__ void count_then_insert(unsigned *count, unsigned *keys) {
    atomicAdd(count, 1u);
    for (unsigned slot = item() % 4; atomicCAS(keys + slot, 0u, 7u) > 7; slot = (slot + 1) % 4) {
    }
}
__global__ void make_room(unsigned *count, unsigned wanted, unsigned *keys) {
    while (atomicAdd(count, 0u) < wanted) {
    }
    atomicExch(keys, 0u);
}
void full_table() {
    unsigned *count = zeros<unsigned>(1), *keys = zeros<unsigned>(4);
    // A kernel's first launch may wait for the device.
    count_then_insert<<<64, GROUP>>>(count, keys);
    make_room<<<1, 1>>>(count, 0, keys);
    MUST(cudaMemset(keys, 0xff, 4 * sizeof *keys));
    MUST(cudaDeviceSynchronize());
    cudaStream_t first, second;
    MUST(cudaStreamCreate(&first));
    MUST(cudaStreamCreate(&second));
    make_room<<<1, 1, 0, first>>>(count, 2 * 64 * GROUP, keys);
    count_then_insert<<<64, GROUP, 0, second>>>(count, keys);
    EXPECT(fetch(keys) == 7);
}

// There are more slots than any device has resident groups, so each group finds one.
constexpr unsigned SLOTS = 1 << 13;
template <bool FENCES> __global__ void borrow_slot(unsigned *busy, unsigned *failed) {
    if (threadIdx.x) return;
    unsigned tries = 0, slot = blockIdx.x % SLOTS;
    while (tries < SLOTS && atomicCAS(busy + slot, 0u, 1u)) tries++, slot = (slot + 1) % SLOTS;
    if (FENCES) __threadfence();
    if (tries < SLOTS) atomicSub(busy + (blockIdx.x + tries) % SLOTS, 1u);
    else *failed = 1;
}
void borrowed_slots() {
    unsigned *busy = zeros<unsigned>(SLOTS), *failed = zeros<unsigned>(1);
    borrow_slot<true><<<4 * SLOTS, GROUP>>>(busy, failed);
    borrow_slot<false><<<4 * SLOTS, GROUP>>>(busy, failed);
    EXPECT(fetch(failed) == 0);
}

// A warp leaves as a whole only if the block's rows are whole warps. Otherwise its other lanes go on to the vote.
__global__ void warp_for_each_row(unsigned *total, unsigned rows) {
    if (item() / 32 >= rows || (threadIdx.x / 32 + blockIdx.x) % 3 == 0) return;
    __syncwarp();
    if (__ballot_sync(~0u, true) == ~0u) atomicAdd(total, 1u);
}
void warps_that_leave() {
    unsigned *total = zeros<unsigned>(2);
    warp_for_each_row<<<GROUPS + 9, GROUP>>>(total, ITEMS / 32);
    EXPECT(fetch(total) == ITEMS / 3 * 2);
    warp_for_each_row<<<GROUPS, 48>>>(total + 1, ITEMS);
    EXPECT(fetch(total + 1) == GROUPS / 3 * 2 * 32);
}

// A pointer from memory leads to shared memory here, which the next group uses too.
__global__ void through_stored_pointer(unsigned *out) {
    __shared__ unsigned bins[2], *places[2];
    if (threadIdx.x < 2) bins[threadIdx.x] = 0, places[threadIdx.x] = threadIdx.x ? bins : out;
    __syncthreads();
    atomicAdd(places[threadIdx.x % 2], 1u);
    __syncthreads();
    if (threadIdx.x == 0 && bins[0] != GROUP / 2) out[1] = 1;
}
__global__ void through_array(unsigned *out) {
    __shared__ unsigned even, odd;
    if (threadIdx.x == 0) even = odd = 0;
    __syncthreads();
    unsigned *counts[] = {&even, &odd};
    atomicAdd(counts[threadIdx.x % 2], 1u);
    __syncthreads();
    if (threadIdx.x == 0 && (even != GROUP / 2 || odd != GROUP / 2)) out[1] = 1;
}
void stored_shared_pointer() {
    unsigned *out = zeros<unsigned>(2);
    through_stored_pointer<<<GROUPS, GROUP>>>(out);
    through_array<<<GROUPS, GROUP>>>(out);
    EXPECT(fetch(out) == ITEMS / 2 && fetch(out + 1) == 0);
}

int main(int argc, char **argv) {
    return run_cases(argc, argv, {CASE(last_block), CASE(read_after_meeting), CASE(full_table), CASE(warps_that_leave), CASE(borrowed_slots),
                                  CASE(stored_shared_pointer)});
}
