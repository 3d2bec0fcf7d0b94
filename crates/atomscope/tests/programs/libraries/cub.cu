// CUB's device-wide algorithms, on each number of items that the arguments give.
#include "primitives.h"
#include <cub/cub.cuh>

// Not a primitive type, so that a tile's status and its value are stored apart.
struct Total {
    int value;
    __host__ __device__ Total(int value = 0) : value(value) {}
    __host__ __device__ Total operator+(Total other) const { return value + other.value; }
    bool operator==(Total other) const { return value == other.value; }
};

int main(int argc, char **argv) {
    for (int argument = 1; argument < argc; ++argument) {
        int count = atoi(argv[argument]);
        auto scan = [=](void *scratch, size_t &bytes, auto *in, auto *out) {
            return cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, count);
        };
        test_scan<int>(count, scan);
        test_scan<long long>(count, scan);
        test_scan<Total>(count, scan);
        test_reduce<int>(count, [=](void *scratch, size_t &bytes, int *in, int *out) {
            return cub::DeviceReduce::Sum(scratch, bytes, in, out, count);
        });
        // In shared memory, and in global memory.
        for (int bins : {100, 4000})
            test_histogram(count, bins, [=](void *scratch, size_t &bytes, int *in, unsigned *out, int levels, int upper) {
                return cub::DeviceHistogram::HistogramEven(scratch, bytes, in, out, levels, 0, upper, count);
            });
    }
    puts("done");
}
