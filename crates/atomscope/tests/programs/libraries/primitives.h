// Inputs, and the host's own results, for a library's device-wide scan, reduce and histogram.
#pragma once
#include "../cuda_hip/expect.h"
#include <numeric>
#include <vector>

template <class Value> struct OnDevice {
    Value *at;
    size_t count;
    explicit OnDevice(size_t count) : count(count) { OK(API(Malloc)(&at, count * sizeof(Value))); }
    explicit OnDevice(const std::vector<Value> &from) : OnDevice(from.size()) {
        OK(API(Memcpy)(at, from.data(), count * sizeof(Value), API(MemcpyHostToDevice)));
    }
    ~OnDevice() { OK(API(Free)(at)); }
    std::vector<Value> read() const {
        std::vector<Value> copy(count);
        OK(API(Memcpy)(copy.data(), at, count * sizeof(Value), API(MemcpyDeviceToHost)));
        return copy;
    }
};

constexpr int LIMIT = 1000;

// Below LIMIT, and with no pattern.
template <class Value> std::vector<Value> samples(int count) {
    std::vector<Value> values(count);
    for (Value &value : values) value = Value(rand() % LIMIT);
    return values;
}

// Both libraries are called twice: for the size of their scratch memory, and then with it.
template <class Call> void with_scratch(Call call) {
    size_t bytes = 0;
    OK(call(nullptr, bytes));
    OnDevice<char> scratch(bytes + 1);
    OK(call(scratch.at, bytes));
    OK(API(DeviceSynchronize)());
}

// `scan(scratch, bytes, in, out)` gives inclusive sums.
template <class Value, class Scan> void test_scan(int count, Scan scan) {
    std::vector<Value> values = samples<Value>(count);
    OnDevice<Value> in(values), out(count);
    with_scratch([&](void *scratch, size_t &bytes) { return scan(scratch, bytes, in.at, out.at); });
    std::partial_sum(values.begin(), values.end(), values.begin());
    REQUIRE(out.read() == values);
}

template <class Value, class Reduce> void test_reduce(int count, Reduce reduce) {
    std::vector<Value> values = samples<Value>(count);
    OnDevice<Value> in(values), out(1);
    with_scratch([&](void *scratch, size_t &bytes) { return reduce(scratch, bytes, in.at, out.at); });
    REQUIRE(out.read()[0] == std::accumulate(values.begin(), values.end(), Value()));
}

// `histogram(scratch, bytes, in, out, levels, upper)` has even bins from 0 to `upper`.
template <class Histogram> void test_histogram(int count, int bins, Histogram histogram) {
    int upper = bins > LIMIT ? bins : LIMIT;
    std::vector<int> values = samples<int>(count);
    std::vector<unsigned> counts(bins);
    for (int value : values) ++counts[value / (upper / bins)];
    OnDevice<int> in(values);
    OnDevice<unsigned> out(bins);
    with_scratch([&](void *scratch, size_t &bytes) { return histogram(scratch, bytes, in.at, out.at, bins + 1, upper); });
    REQUIRE(out.read() == counts);
}
