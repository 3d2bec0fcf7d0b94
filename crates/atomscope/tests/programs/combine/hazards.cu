// The ways in which combining could change a result. Each case checks what the kernel as written must give.
#include "../../execution/expect.h"
#include <algorithm>
#include <vector>

constexpr unsigned GROUP = 96, GROUPS = 12000, ITEMS = GROUP * GROUPS;

__device__ unsigned item() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class T> std::vector<T> fetch_all(const T *device, size_t count) {
    std::vector<T> values(count);
    MUST(cudaGetLastError());
    MUST(cudaMemcpy(values.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
}

template <class T> bool all_are(const T *device, size_t count, T expected) {
    auto values = fetch_all(device, count);
    return std::count(values.begin(), values.end(), expected) == (long)count;
}

__global__ void add_then_read(unsigned *sums, const unsigned *view, unsigned *seen) {
    atomicAdd(&sums[item()], 5u);
    seen[item()] = view[item()];
}
__global__ void add_then_read_back(unsigned *sums, const unsigned *end, unsigned *seen) {
    atomicAdd(&sums[item()], 5u);
    seen[item()] = (end - ITEMS)[item()];
}
__global__ void add_then_cap(unsigned *sums, unsigned *capped) {
    atomicAdd(&sums[item()], 5u);
    atomicMin(&capped[item()], 3u);
    atomicAdd(&sums[item()], 1u);
}
void aliased_arguments() {
    unsigned *sums = zeros<unsigned>(ITEMS), *seen = zeros<unsigned>(ITEMS);
    add_then_read<<<GROUPS, GROUP>>>(sums, sums, seen);
    EXPECT(all_are(seen, ITEMS, 5u));
    add_then_read_back<<<GROUPS, GROUP>>>(sums, sums + ITEMS, seen);
    EXPECT(all_are(seen, ITEMS, 10u));
    add_then_cap<<<GROUPS, GROUP>>>(sums, sums);
    EXPECT(all_are(sums, ITEMS, 4u));
}

struct Views {
    unsigned *sums;
    const unsigned *view;
};
__device__ unsigned own_sums[ITEMS];
__global__ void through_structure(Views views, unsigned *seen) {
    atomicAdd(&views.sums[item()], 5u);
    seen[item()] = views.view[item()];
}
__global__ void through_memory(unsigned *sums, unsigned *const *view, unsigned *seen) {
    atomicAdd(&sums[item()], 5u);
    seen[item()] = (*view)[item()];
}
__global__ void through_variable(const unsigned *view, unsigned *seen) {
    atomicAdd(&own_sums[item()], 5u);
    seen[item()] = view[item()];
}
void hidden_pointers() {
    unsigned *sums = zeros<unsigned>(ITEMS), *seen = zeros<unsigned>(ITEMS), **view = zeros<unsigned *>(1), *own;
    through_structure<<<GROUPS, GROUP>>>(Views{sums, sums}, seen);
    EXPECT(all_are(seen, ITEMS, 5u));
    MUST(cudaMemcpy(view, &sums, sizeof sums, cudaMemcpyHostToDevice));
    through_memory<<<GROUPS, GROUP>>>(sums, view, seen);
    EXPECT(all_are(seen, ITEMS, 10u));
    MUST(cudaGetSymbolAddress((void **)&own, own_sums));
    through_variable<<<GROUPS, GROUP>>>(own, seen);
    EXPECT(all_are(seen, ITEMS, 5u));
}

__global__ void arrive(unsigned *count) { atomicAdd(count, 1u); }
__global__ void arrive_and_wait(unsigned *count, volatile unsigned *until, unsigned wanted) {
    atomicAdd(count, 1u);
    while (*until < wanted) {
    }
}
__global__ void watch(unsigned *count, unsigned wanted, unsigned *done) {
    while (atomicAdd(count, 0u) < wanted) {
    }
    atomicExch(done, 1u);
}
void polled_counters() {
    unsigned *counts = zeros<unsigned>(3), *done = zeros<unsigned>(1), *host;
    // A kernel's first launch may wait for the device.
    arrive<<<GROUPS, GROUP>>>(counts);
    watch<<<1, 1>>>(counts, 0, counts + 1);
    MUST(cudaMemset(counts, 0, 3 * sizeof *counts));
    arrive_and_wait<<<64, GROUP>>>(counts, counts, 64 * GROUP);
    EXPECT(fetch(counts) == 64 * GROUP);

    cudaStream_t first, second;
    MUST(cudaStreamCreate(&first));
    MUST(cudaStreamCreate(&second));
    watch<<<1, 1, 0, first>>>(counts + 1, 64 * GROUP, done);
    arrive_and_wait<<<64, GROUP, 0, second>>>(counts + 1, done, 1);
    EXPECT(fetch(done) == 1);
    watch<<<1, 1, 0, first>>>(counts + 2, ITEMS, done);
    arrive<<<GROUPS, GROUP, 0, second>>>(counts + 2);
    EXPECT(fetch(counts + 2) == ITEMS);

    MUST(cudaMallocHost(&host, 2 * sizeof *host));
    host[0] = host[1] = 0;
    arrive_and_wait<<<2, 32>>>(host, host + 1, 1);
    while (__atomic_load_n(host, __ATOMIC_RELAXED) < 64) {
    }
    __atomic_store_n(host + 1, 1, __ATOMIC_RELAXED);
    MUST(cudaDeviceSynchronize());
}

__global__ void add_then_release(unsigned *sum, unsigned *signal) {
    atomicAdd(sum, 1u);
    __threadfence();
    atomicAdd(signal, 1u);
}
__global__ void compare_with_signal(unsigned *sum, unsigned *signal, unsigned *behind) {
    for (unsigned signalled = 0; signalled < ITEMS;) {
        signalled = atomicAdd(signal, 0u);
        __threadfence();
        *behind += atomicAdd(sum, 0u) < signalled;
    }
}
void releases() {
    unsigned *sum = zeros<unsigned>(1), *signal = zeros<unsigned>(1), *behind = zeros<unsigned>(1);
    cudaStream_t first, second;
    MUST(cudaStreamCreate(&first));
    MUST(cudaStreamCreate(&second));
    add_then_release<<<1, 1>>>(sum, signal);
    compare_with_signal<<<1, 1, 0, first>>>(sum, signal, behind);
    add_then_release<<<GROUPS, GROUP, 0, second>>>(sum, signal);
    EXPECT(fetch(behind) == 0 && fetch(sum) == ITEMS + 1);
}

__global__ void some_leave(unsigned *count, unsigned *never, unsigned *tickets, unsigned *holders) {
    if (item() % 3 == 0) return;
    atomicAdd(count, 1u);
    if (item() > ITEMS) atomicMax(never, 1u);
    if (item() % 3 == 1) return;
    holders[atomicAdd(tickets, 1u)] = item() % 3;
}
__global__ void some_skip_the_barrier(unsigned *sum) {
    __shared__ unsigned first;
    if (threadIdx.x >= 32) return;
    if (threadIdx.x == 0) first = blockIdx.x % 2;
    __syncthreads();
    atomicAdd(sum, first);
}
void early_returns() {
    unsigned *count = zeros<unsigned>(1), *tickets = zeros<unsigned>(1), *holders = zeros<unsigned>(ITEMS);
    some_leave<<<GROUPS, GROUP>>>(count, nullptr, tickets, holders);
    EXPECT(fetch(count) == ITEMS / 3 * 2 && fetch(tickets) == ITEMS / 3 && all_are(holders, ITEMS / 3, 2u));
    MUST(cudaMemset(count, 0, sizeof *count));
    some_skip_the_barrier<<<GROUPS, GROUP>>>(count);
    EXPECT(fetch(count) == GROUPS / 2 * 32);
}

__global__ void append_in_loop(unsigned long long *length, unsigned *holders, unsigned *ranks, unsigned *buckets) {
    for (unsigned turn = item() % 3; turn; turn--) holders[atomicAdd(length, 2ull) / 2 - 0x7fffff00u]++;
    unsigned bucket = item() % 3 ? 0 : item() / 3 % 5 + 1;
    ranks[(bucket ? ITEMS / 3 * 2 + (bucket - 1) * (ITEMS / 15) : 0) + atomicAdd(&buckets[bucket], 1u)]++;
}
// In even blocks the atomic is rare at first, so those stop going round in step.
__global__ void append_late(unsigned *length, unsigned *holders) {
    for (unsigned turn = 0; turn < 8; turn++) {
        if (blockIdx.x % 2 == 0 && turn < 4) continue;
        if ((item() + turn) % 8 != 0 && blockIdx.x % 2) continue;
        holders[atomicAdd(length, 1u)]++;
        if (blockIdx.x % 2 == 0) break;
    }
}
void tickets_are_given_once() {
    unsigned long long *length = zeros<unsigned long long>(1), start = 0xfffffe00u;
    unsigned *holders = zeros<unsigned>(ITEMS), *ranks = zeros<unsigned>(ITEMS);
    MUST(cudaMemcpy(length, &start, sizeof start, cudaMemcpyHostToDevice));
    append_in_loop<<<GROUPS, GROUP>>>(length, holders, ranks, zeros<unsigned>(6));
    EXPECT(fetch(length) == start + 2 * ITEMS && all_are(holders, ITEMS, 1u) && all_are(ranks, ITEMS, 1u));
    unsigned *count = zeros<unsigned>(1);
    append_late<<<GROUPS, GROUP>>>(count, holders);
    EXPECT(fetch(count) == ITEMS && all_are(holders, ITEMS, 2u));
}

struct Totals {
    unsigned ring, lap;
    unsigned wrapped, counted_down;
    int lowest, highest;
    unsigned long long wide;
};
__global__ void overflow(Totals *totals) {
    atomicAdd(&totals->wrapped, 0x9e3779b9u);
    atomicDec(&totals->counted_down, ~0u);
    atomicMin(&totals->lowest, int(item() << 12));
    atomicMax(&totals->highest, int(item() << 12));
    atomicAdd(&totals->wide, 0xffffffffull);
    atomicInc(&totals->ring, 6u);
    if (item() == 0) totals->lap = 7;
}
void overflows() {
    Totals *totals = zeros<Totals>(1);
    overflow<<<GROUPS, GROUP>>>(totals);
    Totals found = fetch(totals);
    EXPECT(found.wrapped == 0x9e3779b9u * ITEMS && found.counted_down == 0u - ITEMS);
    EXPECT(found.lowest == -0x7fffffff - 1 && found.highest == 0x7ffff000);
    EXPECT(found.wide == 0xffffffffull * ITEMS && found.ring == ITEMS % found.lap);
}

__host__ __device__ int bin_of(unsigned index, unsigned bins) { return index % 4 ? index * 2654435761u % bins : 0; }
__global__ void spread(unsigned *middle, unsigned bins) { atomicAdd(&middle[bin_of(item(), bins) - int(bins / 8)], item()); }
void full_tables() {
    for (unsigned bins : {1u, 1000u, 5000u, 1u << 22}) {
        std::vector<unsigned> expected(bins);
        for (unsigned index = 0; index < ITEMS; index++) expected[bin_of(index, bins)] += index;
        unsigned *sums = zeros<unsigned>(bins);
        spread<<<GROUPS, GROUP>>>(sums + bins / 8, bins);
        EXPECT(fetch_all(sums, bins) == expected);
    }
}

__global__ void after_the_groups(unsigned *cells) { atomicAdd(&cells[gridDim.x], 1u); }
__global__ void by_group(unsigned *cells, unsigned *ranks) {
    if (item() % 3 == blockIdx.x % 3) return;
    atomicAdd(cells, 1u);
    ranks[item()] = atomicAdd(&ranks[ITEMS + item() % 2], blockIdx.x);
}
void the_grid_is_the_launchs() {
    unsigned *cells = zeros<unsigned>(GROUPS + 1), *ranks = zeros<unsigned>(ITEMS + 2);
    after_the_groups<<<GROUPS, GROUP>>>(cells);
    EXPECT(fetch(cells + GROUPS) == ITEMS);
    by_group<<<GROUPS, GROUP>>>(cells, ranks);
    EXPECT(all_are(ranks + ITEMS, 2, GROUP / 3 * (GROUPS * (GROUPS - 1) / 2)));
}

struct Map {
    unsigned bins[2];
};
__global__ void other_cell(const unsigned *in, unsigned *sums) {
    if (in[threadIdx.x < GROUP]) atomicAdd(&sums[threadIdx.x], in[threadIdx.x > GROUP]);
}
__global__ void guarded_index(const unsigned *in, unsigned *sums, Map map) {
    unsigned amount = item() ? 0 : in[0];
    if (amount) atomicAdd(&sums[map.bins[size_t(item()) << 20]], amount);
}
void tests_for_zero() {
    unsigned *in = zeros<unsigned>(2), *sums = zeros<unsigned>(GROUP), seven = 7;
    MUST(cudaMemcpy(in, &seven, sizeof seven, cudaMemcpyHostToDevice));
    other_cell<<<GROUPS, GROUP>>>(in, sums);
    EXPECT(all_are(sums, GROUP, 0u));
    guarded_index<<<GROUPS, GROUP>>>(in, sums, Map{{5, 0}});
    EXPECT(fetch(sums + 5) == 7);
}

// One at a time, each 1 is lost in the rounding. Together they are not.
__global__ void add_ones(float *sum) { atomicAdd(sum, 1.0f); }
void float_sums() {
    float *sum = zeros<float>(1), start = 0x1p25f;
    MUST(cudaMemcpy(sum, &start, sizeof start, cudaMemcpyHostToDevice));
    add_ones<<<GROUPS, GROUP>>>(sum);
    std::printf("gained %.0f thousand\n", (fetch(sum) - start) / 1000);
}

int main(int argc, char **argv) {
    return run_cases(argc, argv,
                     {CASE(aliased_arguments), CASE(hidden_pointers), CASE(polled_counters), CASE(releases),
                      CASE(early_returns), CASE(tickets_are_given_once), CASE(overflows),
                      CASE(full_tables), CASE(the_grid_is_the_launchs), CASE(tests_for_zero), CASE(float_sums)});
}
