// The adds of tiles.h with a compare-exchange loop for each element, on a thread for each processor.
#include "tiles.h"
#include <thread>

void add_tiles(const float *in, float *out, Pattern adds, unsigned first, unsigned end) {
    for (unsigned step = first; step < end; step++) {
        const float *from = in + size_t(step / adds.reuse) * TILE;
        float *to = out + step % adds.targets * TILE;
        for (unsigned i = 0; i < TILE; i++) {
            float old, sum;
            __atomic_load(to + i, &old, __ATOMIC_RELAXED);
            do sum = old + from[i];
            while (!__atomic_compare_exchange(to + i, &old, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
        }
    }
}

int main(int argc, char **argv) {
    return run_tiles(argc, argv, [](const Pattern &adds, const Floats &in, Floats &out) {
        std::fill(out.begin(), out.end(), 0);
        size_t count = std::thread::hardware_concurrency();
        return milliseconds([&] {
            std::vector<std::thread> threads;
            for (size_t i = 0; i < count; i++)
                threads.emplace_back(add_tiles, in.data(), out.data(), adds, adds.steps * i / count,
                                     adds.steps * (i + 1) / count);
            for (std::thread &thread : threads) thread.join();
        });
    });
}
