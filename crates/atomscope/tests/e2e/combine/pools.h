// Runs each generated kernel three times: with a separate allocation for each buffer, with all of them carved from one
// pool, and from the pool with views that alias. It prints a digest of each launch. Arguments: the groups along x.
#include <cstdio>
#include <cstdlib>
#include <vector>

using u32 = unsigned;
using u64 = unsigned long long;
constexpr u32 BINS = 1500, SLOTS = 256, RANKED = 700, EXTREMES = 16;

// `own` has four cells for each item, and `near` four for each group. A view is the same memory, or the input.
struct Buffers {
    u32 *in, *out, *own, *near, *bins, *keys, *ranks, *state;
    u64 *sums;
    float *floats;
    u32 *own_view, *own_scratch, *near_view;
    u32 count;
};
using Kernel = void (*)(Buffers given, const Buffers *stored);

__host__ __device__ u32 mix(u32 x) { return (x ^ x >> 15) * 0x2c1b3c6du + 1; }

template <class Update> __device__ u32 retry(u32 *cell, Update update) {
    u32 old = *cell, assumed;
    do {
        assumed = old;
        old = atomicCAS(cell, assumed, update(assumed));
    } while (assumed != old);
    return old;
}
__device__ void float_max(float *cell, float x) {
    retry((u32 *)cell, [=](u32 old) { return __float_as_uint(fmaxf(x, __uint_as_float(old))); });
}
__device__ void float_min(float *cell, float x) {
    for (u32 old = atomicAdd((u32 *)cell, 0u), assumed; x < __uint_as_float(old);)
        if (assumed = old, (old = atomicCAS((u32 *)cell, assumed, __float_as_uint(x))) == assumed) break;
}
__device__ u32 find_slot(u32 *keys, u32 key) {
    for (u32 slot = mix(key) % SLOTS;; slot = (slot + 1) % SLOTS) {
        u32 seen = atomicCAS(keys + slot, 0u, key);
        if (seen == 0 || seen == key) return slot;
    }
}

inline int run_all(char **argv, const std::vector<Kernel> &kernels) {
    const dim3 shapes[] = {dim3(64), dim3(5, 3, 3), dim3(33), dim3(32, 2)};
    const u32 along_x = std::atoi(argv[1]), groups = 2 * along_x, items = 64 * groups;
    const u32 words[] = {4 * items, items, 4 * items, 4 * groups, BINS, SLOTS, RANKED, 4, 2 * SLOTS, EXTREMES, 4 * items};
    constexpr int COUNT = sizeof words / sizeof *words, KEYS = 5, SUMS = 8;
    u32 *apart[COUNT], *pooled[COUNT], *pool, total = 0;
    for (u32 each : words) total += each;
    cudaMalloc(&pool, 4 * total);
    std::vector<u32> input(words[0]), host;
    for (u32 i = 0; i < words[0]; i++) input[i] = mix(i);
    for (int i = 0; i < COUNT; i++) cudaMalloc(&apart[i], 4 * words[i]), pooled[i] = i ? pooled[i - 1] + words[i - 1] : pool;
    for (u32 **at : {apart, pooled}) cudaMemcpy(at[0], input.data(), 4 * words[0], cudaMemcpyHostToDevice);
    Buffers *stored;
    cudaMalloc(&stored, sizeof *stored);

    for (size_t launch = 0; launch < 3 * kernels.size(); launch++) {
        const size_t k = launch / 3;
        const bool aliases = launch % 3 == 2;
        u32 **at = launch % 3 ? pooled : apart;
        for (int i = 1; i < COUNT; i++) cudaMemset(at[i], 0, 4 * words[i]);
        const dim3 shape = shapes[k % 4];
        const u32 count = groups * shape.x * shape.y * shape.z * 5 / 2;
        Buffers given{at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7], (u64 *)at[8], (float *)at[9],
                      at[aliases ? 2 : 0], at[aliases ? 2 : 10], at[aliases ? 3 : 0], count};
        cudaMemcpy(stored, &given, sizeof given, cudaMemcpyHostToDevice);
        kernels[k]<<<dim3(along_x, 2), shape>>>(given, stored);
        if (cudaGetLastError()) return 1;
        std::printf("%zu:", k);
        std::vector<u32> keys;
        for (int i = 1; i < COUNT; i++) {
            host.resize(words[i]);
            if (cudaMemcpy(host.data(), at[i], 4 * words[i], cudaMemcpyDeviceToHost)) return 1;
            // Which key gets which slot is free.
            if (i == KEYS) keys = host;
            u32 digest = 0;
            for (u32 j = 0; j < words[i]; j++)
                digest += mix(mix(host[j]) + (i == KEYS ? 0 : i == SUMS ? 2 * keys[j / 2] + j % 2 : j));
            std::printf(" %x", digest);
        }
        std::puts("");
    }
    return 0;
}
