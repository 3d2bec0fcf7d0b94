// Kernels of other shapes than cuda.cu's, with the same usage and output. Build: nvcc -O3 -arch=native shapes.cu
#include "device.h"

constexpr unsigned CLUSTERS = 16, DIMENSIONS = 4, WIDE_BINS = 1 << 16, DEGREE = 8;

#define KERNEL(name) __global__ void name(const unsigned *in, unsigned *out, unsigned *more, unsigned n)

__device__ unsigned item() { return blockIdx.x * blockDim.x + threadIdx.x; }
__host__ __device__ int coordinate(unsigned point, unsigned axis) { return point >> 8 * axis & 255; }
__host__ __device__ unsigned neighbour(unsigned vertex, unsigned edge, unsigned n) {
    return (vertex * DEGREE + edge) * 2654435761u % n;
}

__host__ __device__ unsigned nearest(unsigned point) {
    unsigned best = 0, least = ~0u;
    for (unsigned cluster = 0; cluster < CLUSTERS; cluster++) {
        unsigned distance = 0;
        for (unsigned axis = 0; axis < DIMENSIONS; axis++) {
            int difference = coordinate(point, axis) - (cluster >> axis & 1 ? 192 : 64);
            distance += difference * difference;
        }
        if (distance < least) least = distance, best = cluster;
    }
    return best;
}

KERNEL(kmeans_sums) {
    unsigned point = in[item()], cluster = nearest(point);
    for (unsigned axis = 0; axis < DIMENSIONS; axis++)
        atomicAdd(&out[cluster * DIMENSIONS + axis], coordinate(point, axis));
    atomicAdd(&more[cluster], 1u);
}

// One step of a breadth-first search: `more` marks visited vertices, and `out` is a length and a queue.
KERNEL(frontier) {
    unsigned vertex = item();
    if (in[vertex] % 8) return;
    for (unsigned edge = 0; edge < in[vertex] / 8 % DEGREE; edge++) {
        unsigned next = neighbour(vertex, edge, n);
        if (atomicExch(&more[next], 1u) == 0) out[1 + atomicAdd(out, 1u)] = next;
    }
}

KERNEL(wide_histogram) { atomicAdd(&out[in[item()] % WIDE_BINS], 1u); }

// The first pass of a counting sort: each key's rank in its bucket.
KERNEL(bucket_rank) { more[item()] = atomicAdd(&out[in[item()] % WIDE_BINS], 1u); }

KERNEL(scatter_count) { atomicAdd(&out[in[item()] % n], 1u); }

using Verify = bool (*)(const Words &in, const Words &out, const Words &more);

bool are_cluster_sums(const Words &in, const Words &out, const Words &more) {
    Words sums(out.size()), counts(more.size());
    for (uint32_t point : in) {
        unsigned cluster = nearest(point);
        for (unsigned axis = 0; axis < DIMENSIONS; axis++) sums[cluster * DIMENSIONS + axis] += coordinate(point, axis);
        counts[cluster]++;
    }
    return sums == out && counts == more;
}

bool is_frontier(const Words &in, const Words &out, const Words &more) {
    Words reached(more.size()), queued(more.size());
    for (unsigned vertex = 0; vertex < in.size(); vertex++)
        for (unsigned edge = 0; in[vertex] % 8 == 0 && edge < in[vertex] / 8 % DEGREE; edge++)
            reached[neighbour(vertex, edge, in.size())] = 1;
    for (unsigned i = 0; i < out[0]; i++) queued.at(out.at(1 + i))++;
    return reached == more && reached == queued;
}

bool are_counts(const Words &in, const Words &out, const Words &) {
    Words counts(out.size());
    for (uint32_t x : in) counts[x % out.size()]++;
    return counts == out;
}

bool are_ranks(const Words &in, const Words &out, const Words &more) {
    Words starts(out.size()), taken(in.size());
    for (size_t bin = 1; bin < out.size(); bin++) starts[bin] = starts[bin - 1] + out[bin - 1];
    for (size_t i = 0; i < in.size(); i++) taken.at(starts[in[i] % out.size()] + more[i])++;
    return are_counts(in, out, more) && taken == Words(in.size(), 1);
}

static unsigned *on_device(const Words &words) {
    unsigned *device;
    must(cudaMalloc(&device, 4 * words.size()));
    must(cudaMemcpy(device, words.data(), 4 * words.size(), cudaMemcpyHostToDevice));
    return device;
}

int main(int argc, char **argv) {
    size_t n = size_t(1) << (argc > 1 ? std::atoi(argv[1]) : 22);
    int repeats = argc > 2 ? std::atoi(argv[2]) : 5, wrong = 0;
    std::mt19937 random(std::random_device{}());
    Words uniform(n), zipf(n);
    for (auto &x : uniform) x = random();
    for (auto &x : zipf) x = unsigned(1 / std::pow(random() / 0x1p32 * 0.996 + 0.004, 2));

    struct Shape {
        const char *name;
        void (*kernel)(const unsigned *, unsigned *, unsigned *, unsigned);
        const Words &in;
        size_t out_words, more_words;
        Verify verify;
    } shapes[] = {
        {"kmeans-sums", kmeans_sums, uniform, CLUSTERS * DIMENSIONS, CLUSTERS, are_cluster_sums},
        {"frontier", frontier, uniform, n + 1, n, is_frontier},
        {"wide-histogram", wide_histogram, uniform, WIDE_BINS, 1, are_counts},
        {"wide-skewed", wide_histogram, zipf, WIDE_BINS, 1, are_counts},
        {"bucket-rank", bucket_rank, uniform, WIDE_BINS, n, are_ranks},
        {"bucket-skewed", bucket_rank, zipf, WIDE_BINS, n, are_ranks},
        {"scatter-count", scatter_count, uniform, n, 1, are_counts},
    };
    cudaEvent_t start, stop;
    must(cudaEventCreate(&start));
    must(cudaEventCreate(&stop));
    for (const Shape &shape : shapes) {
        if (argc > 3 && std::strcmp(argv[3], shape.name)) continue;
        Words out(shape.out_words), more(shape.more_words);
        unsigned *input = on_device(shape.in), *output = on_device(out), *other = on_device(more);
        std::vector<float> times(repeats);
        for (float &time : times) {
            must(cudaMemset(output, 0, 4 * out.size()));
            must(cudaMemset(other, 0, 4 * more.size()));
            must(cudaEventRecord(start));
            shape.kernel<<<n / GROUP, GROUP>>>(input, output, other, n);
            must(cudaEventRecord(stop));
            must(cudaEventSynchronize(stop));
            must(cudaEventElapsedTime(&time, start, stop));
        }
        must(cudaMemcpy(out.data(), output, 4 * out.size(), cudaMemcpyDeviceToHost));
        must(cudaMemcpy(more.data(), other, 4 * more.size(), cudaMemcpyDeviceToHost));
        for (unsigned *each : {input, output, other}) must(cudaFree(each));
        std::sort(times.begin(), times.end());
        bool ok = shape.verify(shape.in, out, more);
        std::printf("%-17s %10zu %12.4f %s\n", shape.name, n, times[(times.size() - 1) / 2], ok ? "ok" : "WRONG");
        wrong += !ok;
    }
    return wrong != 0;
}
