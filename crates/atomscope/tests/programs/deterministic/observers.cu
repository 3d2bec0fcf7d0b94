// Kernels that read or write their sums before the launch ends, and other ways to launch them.
#include "device.h"
#include <cooperative_groups.h>
#include <cuda/atomic>
namespace cg = cooperative_groups;

constexpr unsigned CELLS = 10 * KINDS, ROUNDS = 300, N = CELLS * ROUNDS;

__global__ void add(float *cells, const float *addends, unsigned n) {
    EACH(i, n) atomicAdd(cells + i % CELLS, addends[i]);
}

// A read half-way must not round the sum.
__global__ void through_alias(float *cells, const float *addends, const float *alias, float *seen) {
    EACH(cell, CELLS) {
        for (unsigned round = 0; round < ROUNDS; round++) {
            atomicAdd(cells + cell, addends[round * CELLS + cell]);
            seen[cell] = alias[cell];
        }
    }
}

__global__ void overwritten(float *cells, const float *addends, const float *old, float *alias) {
    EACH(cell, CELLS) {
        atomicAdd(cells + cell, 1e30f), atomicAdd(cells + cell, 3.0f);
        if (cell % 2) alias[cell] = old[cell];
        else memcpy(alias + cell, old + cell, sizeof(float));
        for (unsigned round = 0; round < ROUNDS; round++) atomicAdd(cells + cell, addends[round * CELLS + cell]);
    }
}

struct Row {
    float cells[CELLS];
};

// The last block copies the sums in four ways, of which the last takes them away.
__global__ void last_block(float *cells, const float *addends, unsigned *tickets, Row *seen) {
    __shared__ bool is_last;
    EACH(i, N) atomicAdd(cells + i % CELLS, addends[i]);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) is_last = atomicAdd(tickets, 1) == gridDim.x - 1, __threadfence();
    __syncthreads();
    if (!is_last) return;
    if (threadIdx.x == 0) seen[0] = *(Row *)cells;
    for (unsigned byte = threadIdx.x; byte < sizeof(Row); byte += blockDim.x)
        ((char *)(seen + 1))[byte] = ((char *)cells)[byte];
    __syncthreads();
    for (unsigned cell = threadIdx.x; cell < CELLS; cell += blockDim.x) {
        seen[2].cells[cell] =
            cuda::atomic_ref<float, cuda::thread_scope_device>(cells[cell]).load(cuda::memory_order_relaxed);
        seen[3].cells[cell] = atomicExch(cells + cell, 0.0f);
    }
}

__global__ void after_barrier(float *cells, const float *addends, float *seen) {
    if (blockIdx.x != gridDim.x / 2) return;
    for (unsigned i = threadIdx.x; i < N; i += blockDim.x) atomicAdd(cells + i % CELLS, addends[i]);
    __syncthreads();
    for (unsigned cell = threadIdx.x; cell < CELLS; cell += blockDim.x) seen[cell] = cells[cell];
}

__global__ void after_grid_sync(float *cells, const float *addends, float *seen) {
    EACH(i, N) atomicAdd(cells + i % CELLS, addends[i]);
    cg::this_grid().sync();
    EACH(cell, CELLS) seen[CELLS - 1 - cell] = cells[CELLS - 1 - cell];
}

// Every block sums all the addends in the same bytes of shared memory, and none may find an earlier one's.
__global__ void in_each_block(const float *old, const float *addends, const unsigned *sums, unsigned *wrong) {
    extern __shared__ float own[];
    for (unsigned cell = threadIdx.x; cell < CELLS; cell += blockDim.x) own[cell] = old[cell];
    __syncthreads();
    for (unsigned i = threadIdx.x; i < 4 * CELLS; i += blockDim.x) atomicAdd(own + i % CELLS, addends[i]);
    __syncthreads();
    for (unsigned cell = threadIdx.x; cell < CELLS; cell += blockDim.x)
        if (__float_as_uint(own[cell]) != sums[cell]) atomicAdd(wrong, 1);
}

struct View {
    float *cells;
    const float *addends;
};

// The odd cells are summed in shared memory.
__global__ void either_space(const View *view) {
    __shared__ float own[CELLS];
    for (unsigned cell = threadIdx.x; cell < CELLS; cell += blockDim.x) own[cell] = view->cells[cell];
    __syncthreads();
    for (unsigned i = threadIdx.x; i < N; i += blockDim.x)
        atomicAdd((i % 2 ? own : view->cells) + i % CELLS, view->addends[i]);
    __syncthreads();
    for (unsigned cell = 2 * threadIdx.x + 1; cell < CELLS; cell += 2 * blockDim.x) view->cells[cell] = own[cell];
}

__global__ void __cluster_dims__(2) in_neighbour(float *cells, const float *addends) {
    __shared__ float own[CELLS];
    cg::cluster_group cluster = cg::this_cluster();
    for (unsigned cell = threadIdx.x; cell < CELLS; cell += blockDim.x) own[cell] = cells[cell];
    cluster.sync();
    EACH(i, N) atomicAdd(cluster.map_shared_rank(own, i % CELLS % 2) + i % CELLS, addends[i]);
    cluster.sync();
    for (unsigned cell = 2 * threadIdx.x + blockIdx.x; cell < CELLS; cell += 2 * blockDim.x) cells[cell] = own[cell];
}

__device__ void loop_max(float *cell, float value) {
    int old = *(int *)cell, assumed;
    do {
        assumed = old;
        old = atomicCAS((int *)cell, assumed,
                        __float_as_int(__int_as_float(assumed) > value ? __int_as_float(assumed) : value));
    } while (old != assumed);
}

// One thread offers the zero that must win.
__global__ void extremes(float *cells, unsigned odd_one) {
    float zero = blockIdx.x * blockDim.x + threadIdx.x == odd_one ? 0.0f : -0.0f;
    cuda::atomic_ref<float, cuda::thread_scope_device>(cells[0]).fetch_max(zero, cuda::memory_order_relaxed);
    cuda::atomic_ref<float, cuda::thread_scope_device>(cells[1]).fetch_min(-zero, cuda::memory_order_relaxed);
    loop_max(cells + 2, zero);
}

// Warps fold their parts first, and blocks have three dimensions.
__global__ void by_warps(float *total, const float *ones) {
    unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    for (int round = 0; round < 3; round++) {
        float part = ones[round] / 32;
        for (int step = 16; step; step /= 2) part += __shfl_down_sync(~0u, part, step);
        if (thread % 32 == 0) atomicAdd(total, part);
    }
}

// The integer counts are combined beside the sums.
__global__ void scatter(float *cells, unsigned *counts, unsigned count) {
    EACH(i, 3 * count) atomicAdd(cells + i % count, i < count ? 0x1p24f * (i % 2) : 1), atomicAdd(counts + i % 4, 1);
}

int main() {
    const Problem problem(F32, CELLS, ROUNDS);
    const float *addends = carve<float>(problem.addends), *old = carve<float>(problem.old);
    auto fresh = [&] { return carve<float>(problem.old); };
    auto expect = [&](const char *name, std::vector<const void *> rows) {
        for (const void *row : rows) expect_sums(problem, row, name);
    };
    for (auto [blocks, threads] : {std::pair(1, 5), {7, 96}, {70, 256}}) {
        float *cells = fresh(), *seen = carve<float>(CELLS);
        through_alias<<<blocks, threads>>>(cells, addends, cells, seen);
        expect("through_alias", {cells, seen});
        cells = fresh();
        overwritten<<<blocks, threads>>>(cells, addends, old, cells);
        expect("overwritten", {cells});
        Row *rows = carve<Row>(4);
        cells = fresh();
        last_block<<<blocks, threads>>>(cells, addends, carve<unsigned>(1), rows);
        expect("last_block", {rows, rows + 1, rows + 2, rows + 3});
        EXPECT(read((unsigned *)cells, CELLS) == std::vector<unsigned>(CELLS));
        cells = fresh(), seen = carve<float>(CELLS);
        after_barrier<<<blocks, threads>>>(cells, addends, seen);
        expect("after_barrier", {cells, seen});
        cells = fresh(), seen = carve<float>(CELLS);
        void *arguments[] = {&cells, &addends, &seen};
        cudaLaunchCooperativeKernel((void *)after_grid_sync, std::min(blocks, 9), threads, arguments);
        expect("after_grid_sync", {cells, seen});
        View view{fresh(), addends};
        either_space<<<1, threads>>>(carve<View>(1, &view));
        expect("either_space", {view.cells});
        cells = fresh();
        in_neighbour<<<2, threads>>>(cells, addends);
        expect("in_neighbour", {cells});
    }

    const Problem small(F32, CELLS, 4);
    unsigned *wrong = carve<unsigned>(1);
    in_each_block<<<5000, 128, 4 * CELLS>>>(carve<float>(small.old), carve<float>(small.addends),
                                            carve<unsigned>(small.sums), wrong);
    // All the shared memory that a launch can have without asking for more.
    in_each_block<<<9, 1024, 48 << 10>>>(carve<float>(small.old), carve<float>(small.addends),
                                         carve<unsigned>(small.sums), wrong);
    EXPECT(read(wrong, 1)[0] == 0);

    for (unsigned odd_one : {0, 5000, 8191}) {
        const float start[] = {-1, 1, -1};
        float *cells = carve<float>(3, start);
        extremes<<<64, 128>>>(cells, odd_one);
        EXPECT(read((unsigned *)cells, 3) == std::vector<unsigned>{0, 1u << 31, 0});
    }

    const float large[] = {0x1p24f, 1, 1, 1};
    float *total = carve<float>(4, large);
    by_warps<<<dim3(50, 3, 2), dim3(8, 4, 2)>>>(total, total + 1);
    EXPECT(read(total, 1)[0] == 0x1p24f + 3 * 300 * 2);

    // The second launch adds to a rounded sum, so the two must not change places, however long the first takes.
    const unsigned many = 2000 * CELLS;
    std::vector<float> first(many, 0), second(CELLS, -0x1p24f);
    std::fill_n(first.begin(), CELLS, 0x1p24f), std::fill_n(first.end() - CELLS, CELLS, 1);
    const float *slow = carve<float>(many, first.data()), *quick = carve<float>(CELLS, second.data());
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    float *cells = carve<float>(CELLS);
    add<<<2, 32, 0, streams[0]>>>(cells, slow, many), add<<<1, 256, 0, streams[1]>>>(cells, quick, CELLS);
    EXPECT(read(cells, CELLS) == std::vector<float>(CELLS, 0));

    // Two branches of a graph.
    float *left = fresh(), *right = fresh();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaEvent_t event;
    cudaEventCreate(&event), cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    cudaMemcpyAsync(left, old, 4 * CELLS, cudaMemcpyDeviceToDevice, streams[0]);
    cudaMemcpyAsync(right, old, 4 * CELLS, cudaMemcpyDeviceToDevice, streams[0]);
    cudaEventRecord(event, streams[0]), cudaStreamWaitEvent(streams[1], event);
    add<<<40, 128, 0, streams[0]>>>(left, addends, N), add<<<3, 64, 0, streams[1]>>>(right, addends, N);
    cudaEventRecord(event, streams[1]), cudaStreamWaitEvent(streams[0], event);
    cudaStreamEndCapture(streams[0], &graph), cudaGraphInstantiate(&executable, graph, 0);
    for (int launch = 0; launch < 3; launch++) cudaGraphLaunch(executable, streams[0]);
    expect("graph", {left, right});

    // Adding the ones by turns would leave 2^24 as it is. The second launch finds the pool as the first has left it.
    const unsigned count = 3 << 20;
    unsigned *counts = carve<unsigned>(4);
    for (int launch = 1; launch <= 2; launch++) {
        cells = carve<float>(count);
        scatter<<<2000, 256>>>(cells, counts, count);
        std::vector<float> sums = read(cells, count);
        unsigned right = 0;
        for (unsigned cell = 0; cell < count; cell++) right += sums[cell] == 0x1p24f * (cell % 2) + 2;
        EXPECT(right == count && read(counts, 4) == std::vector<unsigned>(4, launch * count / 4 * 3));
    }
    printf("%d failures\n", failures);
}
