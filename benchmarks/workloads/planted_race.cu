// Each work-item stores to the cell that a table names. In `no-race` each has its own. In `one-race` a random
// work-item is sent to another's, and the program prints "planted" and that cell's offset in bytes.
// Usage and output are otherwise those of workloads.h.
#include "device.h"

__global__ void place(const unsigned *cells, unsigned *out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[cells[i]] = i + 1;
}

static bool store(Run &run, bool has_race) {
    Words cells(run.n);
    std::iota(cells.begin(), cells.end(), 0);
    if (has_race) {
        unsigned owner = run.random[0] % run.n, intruder = (owner + 1 + run.random[1] % (run.n - 1)) % run.n;
        cells[intruder] = owner;
        std::printf("planted %zu\n", owner * sizeof(unsigned));
    }
    const unsigned *table = run.input(cells);
    auto out = run.output<unsigned>(run.n);
    run.time([&] { place<<<run.n / GROUP, GROUP>>>(table, out.data); });
    Words got = out.read();
    return std::all_of(cells.begin(), cells.end(), [&](unsigned cell) {
        return got[cell] - 1 < run.n && cells[got[cell] - 1] == cell;
    });
}

int main(int argc, char **argv) {
    return run_rows(argc, argv, {
        {"no-race", [](Run &run) { return store(run, false); }},
        {"one-race", [](Run &run) { return store(run, true); }},
    });
}
