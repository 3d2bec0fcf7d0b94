// Device memory and timing for CUDA programs whose workloads each have buffers and arguments of their own.
// Usage and output are those of workloads.h.
#pragma once
#include "workloads.h"
#include <cuda_runtime.h>

inline void must(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    std::exit(2);
}

template <class T> struct Output {
    T *data;
    size_t size;

    std::vector<T> read() const {
        std::vector<T> values(size);
        must(cudaMemcpy(values.data(), data, size * sizeof(T), cudaMemcpyDeviceToHost));
        return values;
    }
};

// One workload's buffers, and the times of its launches.
class Run {
  public:
    // New for each process, one for each item.
    const Words &random;
    const unsigned n;

    Run(const Words &random, int repeats) : random(random), n(random.size()), times(repeats) {}
    Run(const Run &) = delete;
    ~Run() {
        for (void *each : allocations) must(cudaFree(each));
    }

    // Later buffers are carved from one allocation, as a caching allocator's are.
    void use_pool() {
        size_t bytes = 16 * size_t(n) + (1 << 20);
        pool = allocate(bytes), pool_bytes = bytes;
    }

    template <class T> T *input(const std::vector<T> &values) {
        T *data = (T *)allocate(values.size() * sizeof(T));
        must(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
        return data;
    }

    // Each of its bytes is set to `fill` before every launch.
    template <class T> Output<T> output(size_t size, int fill = 0) {
        T *data = (T *)allocate(size * sizeof(T));
        resets.push_back([=] { must(cudaMemset(data, fill, size * sizeof(T))); });
        return {data, size};
    }

    void time(const std::function<void()> &launch, const std::function<void()> &after_each = [] {}) {
        cudaEvent_t start, stop;
        must(cudaEventCreate(&start)), must(cudaEventCreate(&stop));
        for (float &time : times) {
            for (auto &reset : resets) reset();
            must(cudaEventRecord(start));
            launch();
            must(cudaGetLastError());
            must(cudaEventRecord(stop));
            must(cudaEventSynchronize(stop));
            must(cudaEventElapsedTime(&time, start, stop));
            after_each();
        }
        must(cudaEventDestroy(start)), must(cudaEventDestroy(stop));
        print_memory(allocated_bytes);
    }

    float median() {
        std::sort(times.begin(), times.end());
        return times[(times.size() - 1) / 2];
    }

  private:
    std::vector<float> times;
    std::vector<void *> allocations;
    std::vector<std::function<void()>> resets;
    char *pool = nullptr;
    size_t pool_bytes = 0, allocated_bytes = 0;

    char *allocate(size_t bytes) {
        char *data = pool;
        if (!pool) {
            must(cudaMalloc(&data, bytes));
            allocations.push_back(data), allocated_bytes += bytes;
            return data;
        }
        bytes = (bytes + 511) / 512 * 512;
        must(bytes <= pool_bytes ? cudaSuccess : cudaErrorMemoryAllocation);
        pool += bytes, pool_bytes -= bytes;
        return data;
    }
};

struct Row {
    const char *name;
    // Times the launches, and tells whether the result is right.
    bool (*run)(Run &);
};

inline int run_rows(int argc, char **argv, std::initializer_list<Row> rows) {
    Words words(size_t(1) << (argc > 1 ? std::atoi(argv[1]) : 20));
    int repeats = argc > 2 ? std::atoi(argv[2]) : 5, wrong = 0;
    std::mt19937 random(std::random_device{}());
    for (uint32_t &x : words) x = random();
    for (const Row &row : rows) {
        if (argc > 3 && std::strcmp(argv[3], row.name)) continue;
        Run run(words, repeats);
        bool ok = row.run(run);
        std::printf("%-17s %10u %12.4f %s\n", row.name, run.n, run.median(), ok ? "ok" : "WRONG");
        std::fflush(stdout);
        wrong += !ok;
    }
    return wrong != 0;
}
