// Runs the generated kernels on the jobs in one file, and writes what happened to another.
// It judges nothing: the reference arithmetic is in Rust.
#include <cstdio>
#include <cstdlib>
#include <vector>

struct alignas(16) Wide { unsigned long long low, high; };

struct Job {
    unsigned kernel, variant;
    unsigned items, sharers; // Each run of `sharers` work-items has one cell.
    unsigned in_shared, value_bytes;
};

enum Placement { GLOBAL, SHARED, EITHER };

// The buffer holds five arrays of `items` elements: cells, results, operands, expected values, flags.
template <class T, Placement Where, class Variants> __global__ void kernel(Job job, unsigned char *buffer) {
    T *cells = (T *)buffer, *results = cells + job.items, *operands = results + job.items, *expected = operands + job.items;
    unsigned char *flags = (unsigned char *)(expected + job.items);
    __shared__ Wide storage[GROUP];
    unsigned item = blockIdx.x * GROUP + threadIdx.x;
    bool in_shared = Where == EITHER ? job.in_shared : Where == SHARED;
    T *home = cells + item / job.sharers, *cell = in_shared ? (T *)storage + threadIdx.x / job.sharers : home;
    bool copies = in_shared && item % job.sharers == 0;

    if (copies) *cell = *home;
    if (Where != GLOBAL) __syncthreads();
    T result = operands[item];
    bool exchanged = false;
    Variants::apply(job.variant, job.sharers > 1 && item % 2, cell, operands[item], expected[item], result, exchanged);
    results[item] = result;
    flags[item] = exchanged;
    if (Where != GLOBAL) __syncthreads();
    if (copies) *home = *cell;
}

typedef void (*Kernel)(Job, unsigned char *);

static void must(bool succeeded, const char *what) {
    if (succeeded) return;
    std::fprintf(stderr, "failed: %s\n", what);
    std::exit(1);
}
#define CALL(name, ...) must(API(name)(__VA_ARGS__) == API(Success), #name)

static int run_jobs(const Kernel *kernels, char **argv) {
    FILE *input = std::fopen(argv[1], "rb"), *output = std::fopen(argv[2], "wb");
    must(input && output, "open");
    unsigned char *device;
    CALL(Malloc, (void **)&device, MAX_ITEMS * (4 * sizeof(Wide) + 1));
    std::vector<unsigned char> buffer;
    for (Job job; std::fread(&job, sizeof job, 1, input);) {
        buffer.resize(job.items * (4 * job.value_bytes + 1));
        must(std::fread(buffer.data(), buffer.size(), 1, input), "read");
        CALL(Memcpy, device, buffer.data(), buffer.size(), API(MemcpyHostToDevice));
        kernels[job.kernel]<<<job.items / GROUP, GROUP>>>(job, device);
        CALL(GetLastError);
        CALL(Memcpy, buffer.data(), device, buffer.size(), API(MemcpyDeviceToHost));
        must(std::fwrite(buffer.data(), buffer.size(), 1, output), "write");
    }
    return std::fclose(output);
}
