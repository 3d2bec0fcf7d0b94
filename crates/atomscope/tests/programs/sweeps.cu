// Ways in which the CPU's lists, pauses and if-conversion could change a result. Each case checks what the kernel as written
// must give.
#include "../execution/expect.h"
#include <algorithm>
#include <map>
#include <vector>

using u32 = unsigned;
using u64 = unsigned long long;
constexpr u32 ITEMS = 1 << 16, CELLS = 1 << 16;

#define EACH(i, n) for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

__host__ __device__ u32 mix(u32 x) { return (x ^ x >> 15) * 0x2c1b3c6du >> 7; }

template <class T> std::vector<T> fetch_all(T *device, size_t count) {
    std::vector<T> values(count);
    MUST(cudaGetLastError());
    MUST(cudaMemcpy(values.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost));
    MUST(cudaFree(device));
    return values;
}

// One cell, a few, a few that lie far apart, as many as a list holds, all, and all before a few.
constexpr u32 PATTERNS = 6;
__host__ __device__ u32 key(u32 pattern, u32 i) {
    u32 x = mix(mix(i));
    u32 cells = pattern == 0 ? 1 : pattern < 3 ? 13 : pattern == 3 ? 700 : pattern == 4 || i < ITEMS / 2 ? CELLS : 5;
    return x % cells * (pattern == 2 ? 4096 : 1);
}

template <class Check> void for_each_launch(Check check) {
    for (u32 pattern = 0; pattern < PATTERNS; pattern++)
        for (u32 size : {1, 96, 1024}) check(pattern, ITEMS / size / 3, size);
}

// For each cell, the ranges that its atomics took. They must follow each other from zero to its total.
struct Ranges : std::map<u32, std::vector<std::pair<u64, u64>>> {
    template <class T> bool fill(const std::vector<T> &totals) {
        std::vector<T> ends(totals.size());
        for (auto &[cell, ranges] : *this) {
            std::sort(ranges.begin(), ranges.end());
            for (auto [start, length] : ranges) {
                if (start != ends[cell]) return false;
                ends[cell] += length;
            }
        }
        return ends == totals;
    }
};

// A work-item that takes no range has a wild address. The table keeps the launch from going on without its lists.
__global__ void take_ranges(u32 pattern, u64 *totals, u64 *starts, u32 *visits) {
    EACH(i, ITEMS) {
        u64 *cell = totals + key(pattern, i) + (u64(i % 7 == 0) << 44);
        if (i % 7) starts[i] = atomicAdd(cell, u64(i % 3) << 31);
        atomicAdd(&visits[i % 5], 1u);
    }
}
__global__ void take_twice(u32 pattern, u32 *totals, u32 *starts) {
    EACH(i, ITEMS) {
        u32 *cell = totals + key(pattern, i);
        starts[2 * i] = atomicInc(cell, ~0u);
        starts[2 * i + 1] = atomicSub(cell, -2u);
    }
}
void ranks_are_given_once() {
    for_each_launch([](u32 pattern, u32 groups, u32 size) {
        u64 *totals = zeros<u64>(CELLS), *starts = zeros<u64>(ITEMS);
        u32 *visits = zeros<u32>(5);
        take_ranges<<<groups, size>>>(pattern, totals, starts, visits);
        Ranges ranges;
        auto got = fetch_all(starts, ITEMS);
        for (u32 i = 0; i < ITEMS; i++)
            if (i % 7) ranges[key(pattern, i)].push_back({got[i], u64(i % 3) << 31});
        EXPECT(ranges.fill(fetch_all(totals, CELLS)) && fetch_all(visits, 5)[4] == ITEMS / 5);
    });
    for_each_launch([](u32 pattern, u32 groups, u32 size) {
        u32 *totals = zeros<u32>(CELLS), *starts = zeros<u32>(2 * ITEMS);
        take_twice<<<groups, size>>>(pattern, totals, starts);
        Ranges ranges;
        auto got = fetch_all(starts, 2 * ITEMS);
        for (u32 i = 0; i < 2 * ITEMS; i++) ranges[key(pattern, i / 2)].push_back({got[i], 1 + i % 2});
        for (u32 i = 0; i < ITEMS; i++) EXPECT(got[2 * i] < got[2 * i + 1]);
        EXPECT(ranges.fill(fetch_all(totals, CELLS)));
    });
}

// Each bit has one winner, and the amounts by which work-items lower a minimum add up to it.
__global__ void claim(u32 pattern, u32 *bits, int *least, u32 *won, int *lowered) {
    EACH(i, ITEMS) {
        u32 bit = 1u << i % 32;
        won[i] = ~atomicOr(bits + key(pattern, i), bit) & bit;
        int own = 100 - int(mix(i) % 1000);
        lowered[i] = min(0, own - atomicMin(least + key(pattern, i), own));
    }
}
void claims_have_one_winner() {
    for_each_launch([](u32 pattern, u32 groups, u32 size) {
        u32 *bits = zeros<u32>(CELLS), *won = zeros<u32>(ITEMS);
        int *least = zeros(CELLS), *lowered = zeros(ITEMS);
        claim<<<groups, size>>>(pattern, bits, least, won, lowered);
        std::vector<u32> wanted_bits(CELLS), wins(CELLS), each_won = fetch_all(won, ITEMS);
        std::vector<int> wanted_least(CELLS), falls(CELLS), each_lowered = fetch_all(lowered, ITEMS);
        for (u32 i = 0; i < ITEMS; i++) {
            u32 cell = key(pattern, i);
            wanted_bits[cell] |= 1u << i % 32, wins[cell] += each_won[i];
            wanted_least[cell] = std::min(wanted_least[cell], 100 - int(mix(i) % 1000)), falls[cell] += each_lowered[i];
        }
        EXPECT(fetch_all(bits, CELLS) == wanted_bits && wins == wanted_bits);
        EXPECT(fetch_all(least, CELLS) == wanted_least && falls == wanted_least);
    });
}

// Where the condition fails, neither the operand's address nor the cell exists.
__global__ void add_if_wanted(const u32 *wanted, const u32 *amounts, u32 *sums, int *least) {
    u64 index = threadIdx.x + (u64(threadIdx.x % 2) << 44);
    if (wanted[threadIdx.x]) atomicAdd(&sums[index], amounts[index]);
    if (wanted[threadIdx.x] > 1) atomicMin(&least[index], -3);
}
void skipped_atomics_touch_nothing() {
    constexpr u32 SIZE = 96, GROUPS = 12000;
    std::vector<u32> given(SIZE);
    for (u32 i = 0; i < SIZE; i += 2) given[i] = i % 3;
    u32 *wanted = zeros<u32>(SIZE), *sums = zeros<u32>(SIZE);
    int *least = zeros(SIZE);
    MUST(cudaMemcpy(wanted, given.data(), sizeof(u32) * SIZE, cudaMemcpyHostToDevice));
    add_if_wanted<<<GROUPS, SIZE>>>(wanted, wanted, sums, least);
    auto got = fetch_all(sums, SIZE);
    auto got_least = fetch_all(least, SIZE);
    for (u32 i = 0; i < SIZE; i++) EXPECT(got[i] == given[i] * GROUPS && got_least[i] == (given[i] > 1 ? -3 : 0));
}

// Every mask is met in the first wave. In the second, half the lanes wait at a call of another kind.
__global__ void cross_calls(u32 *out) {
    u32 x = threadIdx.x;
    if (x < 48) x = __shfl_sync(~0u, x, 1);
    else x = __ballot_sync(~0u, x);
    out[threadIdx.x] = x;
}
void mask_never_met() {
    cross_calls<<<1, 64>>>(zeros<u32>(64));
    EXPECT(cudaDeviceSynchronize() == cudaErrorLaunchFailure);
}

int main(int argc, char **argv) {
    return run_cases(argc, argv,
                     {CASE(ranks_are_given_once), CASE(claims_have_one_winner), CASE(skipped_atomics_touch_nothing),
                      CASE(mask_never_met)});
}
