// rocPRIM's device-wide algorithms, on each number of items that the arguments give.
#include "primitives.h"
#include <rocprim/rocprim.hpp>

int main(int argc, char **argv) {
    for (int argument = 1; argument < argc; ++argument) {
        int count = atoi(argv[argument]);
        auto scan = [=](void *scratch, size_t &bytes, auto *in, auto *out) {
            return rocprim::inclusive_scan(scratch, bytes, in, out, count);
        };
        // A block's status and its value share a word only for the first.
        test_scan<int>(count, scan);
        test_scan<long long>(count, scan);
        test_reduce<int>(count, [=](void *scratch, size_t &bytes, int *in, int *out) {
            return rocprim::reduce(scratch, bytes, in, out, count);
        });
        // In shared memory, and in global memory.
        for (int bins : {100, 4000})
            test_histogram(count, bins, [=](void *scratch, size_t &bytes, int *in, unsigned *out, int levels, int upper) {
                return rocprim::histogram_even(scratch, bytes, in, count, out, levels, 0, upper);
            });
    }
    puts("done");
}
