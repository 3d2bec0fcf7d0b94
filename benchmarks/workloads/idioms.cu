// More atomics as libraries write them, spelled and shaped otherwise than library.cu's. Some have little or no
// contention, so that combining can only lose. Build: nvcc -O3 -arch=native idioms.cu
#include "device.h"
using std::vector;
using u64 = unsigned long long;

__device__ __forceinline__ int64_t thread_index() { return int64_t(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ __forceinline__ int64_t thread_count() { return int64_t(gridDim.x) * blockDim.x; }

template <class T, class Make> vector<T> mapped(const Words &words, Make make) {
    vector<T> values(words.size());
    std::transform(words.begin(), words.end(), values.begin(), make);
    return values;
}

// The greatest magnitude, from which a quantiser takes its scale.
__global__ void absolute_maximum(const int *__restrict__ values, int count, int *__restrict__ greatest) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    atomicMax(greatest, abs(values[i] / 2));
}

bool pooled_maximum(Run &run) {
    run.use_pool();
    auto greatest = run.output<int>(1);
    auto values = (const int *)run.input(run.random);
    run.time([&] { absolute_maximum<<<run.n / 512, 512>>>(values, run.n, greatest.data); });
    int want = 0;
    for (int x : run.random) want = std::max(want, std::abs(x / 2));
    return greatest.read()[0] == want;
}

// A classifier's score: four results of two widths and two operations, all in the pool of the input.
constexpr unsigned CLASSES = 10;

__global__ void score(const unsigned *samples, size_t count, int *confusion, u64 *hits, u64 *loss, unsigned *easiest) {
    for (size_t i = thread_index(); i < count; i += thread_count()) {
        const unsigned sample = samples[i], truth = sample % CLASSES, guess = sample / CLASSES % CLASSES;
        atomicAdd(&confusion[truth * CLASSES + guess], 1);
        if (truth == guess) {
            atomicAdd(hits, 1ull);
        } else {
            atomicAdd(loss, u64(sample >> 20));
            atomicMin(&easiest[truth], sample >> 4);
        }
    }
}

bool pooled_counters(Run &run) {
    run.use_pool();
    auto confusion = run.output<int>(CLASSES * CLASSES);
    auto samples = run.input(run.random);
    auto hits = run.output<u64>(1), loss = run.output<u64>(1);
    auto easiest = run.output<unsigned>(CLASSES, 0xff);
    run.time([&] { score<<<run.n / 1024, 128>>>(samples, run.n, confusion.data, hits.data, loss.data, easiest.data); });
    vector<int> matrix(confusion.size);
    Words least(CLASSES, ~0u);
    u64 right = 0, lost = 0;
    for (unsigned sample : run.random) {
        const unsigned truth = sample % CLASSES, guess = sample / CLASSES % CLASSES;
        matrix[truth * CLASSES + guess]++;
        if (truth == guess) right++;
        else lost += sample >> 20, least[truth] = std::min(least[truth], sample >> 4);
    }
    return confusion.read() == matrix && hits.read()[0] == right && loss.read()[0] == lost && easiest.read() == least;
}

// One launch serves a list of tensors, which it finds in memory. Each row of the grid takes one.
struct Tensors {
    const int64_t *index;
    const int32_t *source;
    int64_t *destination;
    int64_t count, stride;
};

__global__ void scatter_add_each(const Tensors *list) {
    const Tensors tensors = list[blockIdx.y];
    for (int64_t i = thread_index(); i < tensors.count; i += thread_count()) {
        int64_t *cell = tensors.destination + tensors.index[i] * tensors.stride;
        atomicAdd(reinterpret_cast<u64 *>(cell), static_cast<u64>(int64_t(tensors.source[i])));
    }
}

bool tensor_list(Run &run) {
    const int64_t lists = 4, each = run.n / lists, cells = 200, stride = 2;
    auto index = run.input(mapped<int64_t>(run.random, [=](unsigned x) { return x % cells; }));
    auto source = (const int32_t *)run.input(run.random);
    vector<Output<int64_t>> sums;
    vector<Tensors> list;
    for (int64_t first = 0; first < run.n; first += each) {
        sums.push_back(run.output<int64_t>(cells * stride));
        list.push_back({index + first, source + first, sums.back().data, each, stride});
    }
    auto described = run.input(list);
    run.time([&] { scatter_add_each<<<dim3(each / 1024, lists), 256>>>(described); });
    for (int64_t tensor = 0; tensor < lists; tensor++) {
        vector<int64_t> want(cells * stride);
        for (int64_t i = tensor * each; i < (tensor + 1) * each; i++) want[run.random[i] % cells * stride] += int32_t(run.random[i]);
        if (sums[tensor].read() != want) return false;
    }
    return true;
}

// Most calls leave at the first test, so this loop is fast as it is written.
__device__ float atomic_minimum(float *address, float value) {
    unsigned *bits = reinterpret_cast<unsigned *>(address), seen = *bits;
    while (value < __uint_as_float(seen)) {
        const unsigned expected = seen;
        seen = atomicCAS(bits, expected, __float_as_uint(value));
        if (seen == expected) break;
    }
    return __uint_as_float(seen);
}

constexpr unsigned SEGMENTS = 48;
__host__ __device__ float depth(unsigned x) { return int(x) / 256; }

__global__ void segment_minimum(const unsigned *points, float *nearest) {
    const unsigned point = points[thread_index()];
    atomic_minimum(nearest + point % SEGMENTS, depth(point));
}

bool cas_minimum(Run &run) {
    auto points = run.input(run.random);
    auto nearest = run.output<float>(SEGMENTS, 0x7f);
    run.time([&] { segment_minimum<<<run.n / 256, 256>>>(points, nearest.data); });
    vector<float> want(SEGMENTS, as_float(0x7f7f7f7f));
    for (unsigned x : run.random) want[x % SEGMENTS] = std::min(want[x % SEGMENTS], depth(x));
    return nearest.read() == want;
}

// As written for chips that had no atomic add of a double. The addends are whole, so every order gives one sum.
__device__ void atomic_add_double(double *address, double value) {
    u64 *bits = reinterpret_cast<u64 *>(address);
    for (u64 expected = *bits;;) {
        const u64 seen = atomicCAS(bits, expected, __double_as_longlong(__longlong_as_double(expected) + value));
        if (seen == expected) return;
        expected = seen;
    }
}

constexpr unsigned ACCOUNTS = 512;

__global__ void deposit(const unsigned *payments, double *balances) {
    const unsigned payment = payments[thread_index()];
    atomic_add_double(&balances[payment % ACCOUNTS], payment >> 12);
}

// It has fewer items than the others, as on a GPU nearly every exchange fails.
bool cas_double_add(Run &run) {
    const Words payments(run.random.begin(), run.random.begin() + run.n / 64);
    auto input = run.input(payments);
    auto balances = run.output<double>(ACCOUNTS);
    run.time([&] { deposit<<<payments.size() / 64, 64>>>(input, balances.data); });
    vector<double> want(ACCOUNTS);
    for (unsigned payment : payments) want[payment % ACCOUNTS] += payment >> 12;
    return balances.read() == want;
}

// A mixture of experts: each token takes a place in the queues of two of them.
constexpr int EXPERTS = 16;

__global__ void assign_places(const unsigned char *choices, int tokens, int top_k, int *loads, int *places) {
    for (int token = thread_index(); token < tokens; token += thread_count())
        for (int k = 0; k < top_k; ++k) {
            const int expert = choices[token * top_k + k];
            places[token * top_k + k] = atomicAdd(&loads[expert], 1);
        }
}

bool top2_routing(Run &run) {
    auto choices = mapped<unsigned char>(run.random, [](unsigned x) { return std::min(x % EXPERTS, x / EXPERTS % EXPERTS); });
    auto input = run.input(choices);
    auto loads = run.output<int>(EXPERTS), places = run.output<int>(run.n);
    run.time([&] { assign_places<<<run.n / 1024, 128>>>(input, run.n / 2, 2, loads.data, places.data); });
    vector<int> want(EXPERTS), starts(EXPERTS), got = places.read();
    for (int expert : choices) want[expert]++;
    std::partial_sum(want.begin(), want.end() - 1, starts.begin() + 1);
    vector<char> taken(run.n);
    for (size_t i = 0; i < run.n; i++)
        if (got[i] < 0 || got[i] >= want[choices[i]] || taken[starts[choices[i]] + got[i]]++) return false;
    return loads.read() == want;
}

// A pass of a radix partition, after its histogram and scan.
__global__ void scatter_by_digit(const unsigned *keys, unsigned count, int shift, const unsigned *starts, unsigned *filled,
                                 unsigned *partitioned) {
    const unsigned first = blockIdx.x * blockDim.x * 4 + threadIdx.x;
#pragma unroll
    for (unsigned step = 0; step < 4; step++) {
        const unsigned i = first + step * blockDim.x;
        if (i < count) {
            const unsigned key = keys[i], digit = key >> shift & 0xff;
            partitioned[starts[digit] + atomicAdd(filled + digit, 1u)] = key;
        }
    }
}

bool partition(Run &run) {
    Words sizes(256), starts(256);
    for (unsigned key : run.random) sizes[key >> 24]++;
    std::partial_sum(sizes.begin(), sizes.end() - 1, starts.begin() + 1);
    auto keys = run.input(run.random), device_starts = run.input(starts);
    auto filled = run.output<unsigned>(256), partitioned = run.output<unsigned>(run.n);
    run.time([&] { scatter_by_digit<<<run.n / 1024, 256>>>(keys, run.n, 24, device_starts, filled.data, partitioned.data); });
    const Words got = partitioned.read();
    auto by_digit = [](unsigned a, unsigned b) { return a >> 24 < b >> 24; };
    return filled.read() == sizes && std::is_sorted(got.begin(), got.end(), by_digit) && same_items(got, run.random);
}

// Every thread adds to the total, and the block that finishes last turns it into a mean.
struct Mean { u64 total, mean; unsigned finished; };

__global__ void mean_of(const unsigned *values, unsigned count, Mean *state) {
    u64 own = 0;
    for (unsigned i = thread_index(); i < count; i += thread_count()) own += values[i];
    atomicAdd(&state->total, own);
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        const unsigned ticket = atomicInc(&state->finished, gridDim.x - 1);
        if (ticket == gridDim.x - 1) {
            __threadfence();
            state->mean = atomicAdd(&state->total, 0ull) / count;
        }
    }
}

bool last_block_sum(Run &run) {
    auto values = run.input(run.random);
    auto state = run.output<Mean>(1);
    run.time([&] { mean_of<<<run.n / 1024, 256>>>(values, run.n, state.data); });
    const u64 total = std::accumulate(run.random.begin(), run.random.end(), 0ull);
    const Mean got = state.read()[0];
    return got.total == total && got.mean == total / run.n && got.finished == 0;
}

// SELECT key, COUNT(*), SUM(value) GROUP BY key, in a table that reports when it is full.
struct Group { int key; unsigned count; u64 sum; };
constexpr int NO_KEY = 0, KEYS = 300;

__global__ void aggregate_rows(const unsigned *rows, int count, Group *table, int capacity, int *is_full) {
    for (int row = thread_index(); row < count; row += thread_count()) {
        const int key = 1 + rows[row] % KEYS;
        const unsigned hash = unsigned(key) * 0x85ebca6bu >> 13;
        int probe = 0;
        for (; probe < capacity; ++probe) {
            Group &group = table[(hash + probe) & (capacity - 1)];
            const int owner = atomicCAS(&group.key, NO_KEY, key);
            if (owner == NO_KEY || owner == key) {
                atomicAdd(&group.count, 1u);
                atomicAdd(&group.sum, u64(rows[row] >> 10));
                break;
            }
        }
        if (probe == capacity) atomicExch(is_full, 1);
    }
}

bool bounded_group_by(Run &run) {
    auto rows = run.input(run.random);
    auto table = run.output<Group>(512);
    auto is_full = run.output<int>(1);
    run.time([&] { aggregate_rows<<<run.n / 1024, 256>>>(rows, run.n, table.data, table.size, is_full.data); });
    vector<Group> left(KEYS + 1);
    for (unsigned row : run.random) left[1 + row % KEYS].count++, left[1 + row % KEYS].sum += row >> 10;
    for (const Group &group : table.read()) {
        Group &want = left.at(group.key);
        if (group.count != want.count || group.sum != want.sum) return false;
        want = {};
    }
    return !is_full.read()[0] && std::all_of(left.begin(), left.end(), [](const Group &group) { return !group.count; });
}

// A warp counts the set bits of a row, and adds them to the total of the row's label.
constexpr int COLUMNS = 128, LABELS = 8;

__global__ void count_row_bits(const unsigned *matrix, int rows, int columns, int *totals) {
    const int lane = threadIdx.x & 31;
    for (int row = thread_index() / 32; row < rows; row += thread_count() / 32) {
        const unsigned *words = matrix + size_t(row) * columns;
        int bits = 0;
        for (int column = lane; column < columns; column += 32) bits += __popc(words[column]);
#pragma unroll
        for (int mask = 1; mask < 32; mask <<= 1) bits += __shfl_xor_sync(0xffffffff, bits, mask);
        if (lane == 0) atomicAdd(&totals[words[0] % LABELS], bits);
    }
}

bool warp_per_row(Run &run) {
    auto matrix = run.input(run.random);
    auto totals = run.output<int>(LABELS);
    const int rows = run.n / COLUMNS;
    run.time([&] { count_row_bits<<<rows / 8, 128>>>(matrix, rows, COLUMNS, totals.data); });
    vector<int> want(LABELS);
    for (size_t i = 0; i < run.n; i++) want[run.random[i - i % COLUMNS] % LABELS] += __builtin_popcount(run.random[i]);
    return totals.read() == want;
}

// A step of k-means, whose inner loop reads the centres from the pool that its sums are in.
constexpr int CENTRES = 32, FEATURES = 16;

__host__ __device__ int closest(const unsigned char *point, const unsigned char *centres, int count) {
    int best = 0, least = 1 << 30;
    for (int centre = 0; centre < count; centre++) {
        int distance = 0;
        for (int feature = 0; feature < FEATURES; feature++) {
            const int difference = point[feature] - centres[centre * FEATURES + feature];
            distance += difference * difference;
        }
        if (distance < least) least = distance, best = centre;
    }
    return best;
}

__global__ void assign_points(const unsigned char *points, int count, const unsigned char *centres, int k, int *labels,
                              unsigned *sums, unsigned *sizes) {
    for (int64_t i = thread_index(); i < count; i += thread_count()) {
        const unsigned char *point = points + i * FEATURES;
        const int label = labels[i] = closest(point, centres, k);
        atomicAdd(sizes + label, 1u);
        for (int feature = 0; feature < FEATURES; feature++) atomicAdd(sums + label * FEATURES + feature, unsigned(point[feature]));
    }
}

bool pooled_kmeans(Run &run) {
    run.use_pool();
    const int count = run.n / FEATURES;
    auto host = (const unsigned char *)run.random.data();
    auto points = (const unsigned char *)run.input(run.random);
    auto centres = run.input(vector<unsigned char>(host, host + CENTRES * FEATURES));
    auto labels = run.output<int>(count);
    auto sums = run.output<unsigned>(CENTRES * FEATURES), sizes = run.output<unsigned>(CENTRES);
    run.time([&] { assign_points<<<count / 256, 128>>>(points, count, centres, CENTRES, labels.data, sums.data, sizes.data); });
    vector<int> want_labels(count);
    Words want_sums(sums.size), want_sizes(sizes.size);
    for (int i = 0; i < count; i++) {
        const int label = want_labels[i] = closest(host + i * FEATURES, host, CENTRES);
        want_sizes[label]++;
        for (int feature = 0; feature < FEATURES; feature++) want_sums[label * FEATURES + feature] += host[i * FEATURES + feature];
    }
    return labels.read() == want_labels && sums.read() == want_sums && sizes.read() == want_sizes;
}

// The degrees of a sparse graph's vertices. Few edges meet at one, so there is nothing to combine.
__global__ void count_degrees(const int *targets, int64_t edges, int *degrees) {
    const int64_t edge = thread_index();
    if (edge < edges) atomicAdd(&degrees[targets[edge]], 1);
}

bool pooled_scatter(Run &run) {
    run.use_pool();
    const unsigned vertices = run.n / 4;
    auto targets = mapped<int>(run.random, [=](unsigned x) { return x & (vertices - 1); });
    auto input = run.input(targets);
    auto degrees = run.output<int>(vertices);
    run.time([&] { count_degrees<<<run.n / 256, 256>>>(input, run.n, degrees.data); });
    vector<int> want(vertices);
    for (int target : targets) want[target]++;
    return degrees.read() == want;
}

int main(int argc, char **argv) {
    return run_rows(argc, argv, {
        {"pooled-maximum", pooled_maximum},
        {"pooled-counters", pooled_counters},
        {"tensor-list", tensor_list},
        {"cas-minimum", cas_minimum},
        {"cas-double-add", cas_double_add},
        {"top2-routing", top2_routing},
        {"partition", partition},
        {"last-block-sum", last_block_sum},
        {"bounded-group-by", bounded_group_by},
        {"warp-per-row", warp_per_row},
        {"pooled-kmeans", pooled_kmeans},
        {"pooled-scatter", pooled_scatter},
    });
}
