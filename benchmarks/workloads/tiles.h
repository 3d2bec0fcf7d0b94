// Float tiles of 8 KiB, added atomically into fewer tiles. Three programs do the same adds: tiles.asc with
// atomic copies, tiles.cu with `atomicAdd`, and tiles_cas.cpp with a compare-exchange loop.
// Their usage and output are those of workloads.h.
#pragma once
#include "workloads.h"

constexpr unsigned TILE = 2048;
using Floats = std::vector<float>;

// Step `s` adds input tile `s / reuse` into output tile `s % targets`.
struct Pattern {
    const char *name;
    unsigned steps, reuse, targets;
};

// `launch` zeroes the device output, does the adds once, fills `out`, and returns the time of the adds.
inline int run_tiles(int argc, char **argv,
                     const std::function<double(const Pattern &, const Floats &in, Floats &out)> &launch) {
    size_t n = size_t(1) << (argc > 1 ? std::atoi(argv[1]) : 22);
    int repeats = argc > 2 ? std::atoi(argv[2]) : 5, wrong = 0;
    unsigned steps = n / TILE;
    std::mt19937 random(std::random_device{}());
    // Small whole numbers, whose sums are exact in any order.
    Floats in(n);
    for (float &x : in) x = 1 + random() % 7;
    for (Pattern adds : {Pattern{"tiles-streamed", steps, 1, std::max(steps / 64, 1u)},
                         Pattern{"tiles-reused", steps, 8, std::max(steps / 64, 1u)}}) {
        if (argc > 3 && std::strcmp(argv[3], adds.name)) continue;
        Floats out(size_t(adds.targets) * TILE), expected(out);
        for (size_t i = 0; i < n; i++) expected[i % out.size()] += in[i / TILE / adds.reuse * TILE + i % TILE];
        std::vector<double> times;
        for (int i = 0; i < repeats; i++) times.push_back(launch(adds, in, out));
        std::sort(times.begin(), times.end());
        std::printf("%-17s %10zu %12.4f %s\n", adds.name, n, times[(times.size() - 1) / 2],
                    out == expected ? "ok" : "WRONG");
        wrong += out != expected;
    }
    return wrong != 0;
}
