// Float sums of random addends, whose rounding depends on their order. Build: nvcc -O3 -arch=native sums.cu
// With SAME_BITS in the environment, a workload is also wrong if its launches' results differ in any bit.
#include "device.h"
#include <limits>
using std::vector;

constexpr unsigned BINS = 128, WIDTH = 64, ROWS = 32, CELLS = 1 << 20;

#define EACH(i, n) for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

template <class T> __global__ void weighted_bins(const unsigned *keys, const T *addends, T *bins, unsigned n) {
    EACH(i, n) atomicAdd(bins + keys[i] % BINS, addends[i]);
}

// Half of the tokens choose row 0, a quarter row 1, and so on.
__global__ void embedding_grad(const unsigned *tokens, const float *gradients, float *table, unsigned n) {
    EACH(i, n) atomicAdd(table + __clz(tokens[i / WIDTH] | 1) * WIDTH + i % WIDTH, gradients[i]);
}

__global__ void index_add(const unsigned *indices, const float *addends, float *cells, unsigned n) {
    EACH(i, n) atomicAdd(cells + indices[i], addends[i]);
}

__global__ void shared_bins(const unsigned *keys, const float *addends, float *bins, unsigned n) {
    __shared__ float own[BINS];
    if (threadIdx.x < BINS) own[threadIdx.x] = 0;
    __syncthreads();
    EACH(i, n) atomicAdd(own + keys[i] % BINS, addends[i]);
    __syncthreads();
    if (threadIdx.x < BINS) atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
}

// Normally distributed around zero. They are drawn once, as that takes longer than the launches do.
template <class T> const vector<T> &normal(size_t n) {
    static const vector<T> values = [n] {
        std::mt19937_64 random(std::random_device{}());
        std::normal_distribution<T> draw;
        vector<T> drawn(n);
        for (T &x : drawn) x = draw(random);
        return drawn;
    }();
    return values;
}

// With random signs, a partial sum is about the root of the sum of squares, and the errors of rounding it `count`
// times grow with the root of `count`. Eight times that passes any order, and still shows a few lost addends.
template <class T, class Cell> bool are_sums(const vector<T> &got, const vector<T> &addends, Cell cell) {
    struct Sum { double total, squares, count; };
    vector<Sum> sums(got.size());
    for (size_t i = 0; i < addends.size(); i++) {
        Sum &sum = sums[cell(i)];
        double addend = addends[i];
        sum.total += addend, sum.squares += addend * addend, sum.count++;
    }
    for (size_t i = 0; i < got.size(); i++) {
        double tolerance = 8 * std::numeric_limits<T>::epsilon() * std::sqrt(sums[i].count * sums[i].squares);
        if (!(std::fabs(got[i] - sums[i].total) <= tolerance)) return false;
    }
    return true;
}

template <class T> using Kernel = void (*)(const unsigned *, const T *, T *, unsigned);

// `cell` says where the kernel should put each addend.
template <class T, class Cell>
bool time_sum(Run &run, Kernel<T> kernel, const Words &keys, const vector<T> &addends, size_t cells, Cell cell) {
    const unsigned *device_keys = run.input(keys);
    const T *device_addends = run.input(addends);
    Output<T> sums = run.output<T>(cells);
    vector<T> first;
    bool is_repeatable = true;
    auto compare = [&] {
        if (!std::getenv("SAME_BITS")) return;
        vector<T> got = sums.read();
        if (first.empty()) first = got;
        is_repeatable &= !std::memcmp(got.data(), first.data(), cells * sizeof(T));
    };
    run.time([&] { kernel<<<run.n / GROUP / 4, GROUP>>>(device_keys, device_addends, sums.data, run.n); }, compare);
    return is_repeatable && are_sums(sums.read(), addends, cell);
}

template <class T> bool time_bins(Run &run, Kernel<T> kernel, const vector<T> &addends) {
    return time_sum(run, kernel, run.random, addends, BINS, [&](size_t i) { return run.random[i] % BINS; });
}

bool time_embedding(Run &run) {
    auto cell = [&](size_t i) { return __builtin_clz(run.random[i / WIDTH] | 1) * WIDTH + i % WIDTH; };
    return time_sum<float>(run, embedding_grad, run.random, normal<float>(run.n), ROWS * WIDTH, cell);
}

// The addends are scaled by 2^-64 to 2^63.
bool time_wide_range(Run &run) {
    vector<float> addends = normal<float>(run.n);
    for (size_t i = 0; i < run.n; i++) addends[i] *= as_float((63 + (run.random[i] >> 25)) << 23);
    return time_bins<float>(run, weighted_bins<float>, addends);
}

bool time_scatter(Run &run) {
    Words indices = run.random;
    for (uint32_t &index : indices) index %= CELLS;
    return time_sum<float>(run, index_add, indices, normal<float>(run.n), CELLS, [&](size_t i) { return indices[i]; });
}

int main(int argc, char **argv) {
    return run_rows(argc, argv, {
        {"normal-bins", [](Run &run) { return time_bins<float>(run, weighted_bins<float>, normal<float>(run.n)); }},
        {"normal-embedding", time_embedding},
        {"wide-range-bins", time_wide_range},
        {"scatter", time_scatter},
        {"shared-bins", [](Run &run) { return time_bins<float>(run, shared_bins, normal<float>(run.n)); }},
        {"double-bins", [](Run &run) { return time_bins<double>(run, weighted_bins<double>, normal<double>(run.n)); }},
    });
}
