// Every float type gets its exact sum, in each space and with any launch shape.
#include "device.h"
#include <cuda/atomic>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class T> __global__ void in_global(T *cells, const T *addends, unsigned count, unsigned n) {
    EACH(i, n) atomicAdd(cells + i % count, addends[i]);
}

// Each block sums a slice of the cells.
template <class T> __global__ void in_shared(T *cells, const T *addends, unsigned count, unsigned n) {
    constexpr unsigned SLICE = 7;
    __shared__ T own[SLICE];
    for (unsigned first = blockIdx.x * SLICE; first < count; first += gridDim.x * SLICE) {
        for (unsigned i = threadIdx.x; i < SLICE; i += blockDim.x) own[i] = cells[first + i];
        __syncthreads();
        for (unsigned i = threadIdx.x; i < n / count * SLICE; i += blockDim.x)
            atomicAdd(own + i % SLICE, addends[i / SLICE * count + first + i % SLICE]);
        __syncthreads();
        for (unsigned i = threadIdx.x; i < SLICE; i += blockDim.x) cells[first + i] = own[i];
        __syncthreads();
    }
}

// With the default order and scope.
template <class T> __global__ void subtract(T *cells, const T *addends, unsigned count, unsigned n) {
    EACH(i, n) cuda::atomic_ref<T>(cells[i % count]).fetch_sub(addends[i]);
}

__global__ void by_loop(double *cells, const double *addends, unsigned count, unsigned n) {
    EACH(i, n) {
        auto *cell = (unsigned long long *)cells + i % count;
        unsigned long long old = *cell, assumed;
        double addend = addends[i];
        do {
            assumed = old;
            old = atomicCAS(cell, assumed, __double_as_longlong(addend + __longlong_as_double(assumed)));
        } while (assumed != old);
    }
}

template <class T> using Kernel = void (*)(T *, const T *, unsigned, unsigned);

template <class T> void solve(const char *name, const Problem &problem, std::vector<Kernel<T>> kernels) {
    const T *addends = carve<T>(problem.addends);
    unsigned count = problem.old.size() / sizeof(T);
    for (Kernel<T> kernel : kernels) {
        for (auto [blocks, threads] : {std::pair(1, 1), {3, 33}, {40, 1024}, {9000, 32}}) {
            T *cells = carve<T>(problem.old);
            kernel<<<blocks, threads>>>(cells, addends, count, count * problem.rounds);
            expect_sums(problem, cells, name);
        }
    }
}

template <class T> void solve(const char *name, Format format) {
    solve<T>(name, Problem(format, 8 * KINDS, 1200), {in_global<T>, in_shared<T>});
}

int main() {
    solve<float>("f32", F32), solve<double>("f64", F64), solve<__half>("f16", F16), solve<__nv_bfloat16>("bf16", BF16);
    solve<__half2>("f16x2", F16), solve<__nv_bfloat162>("bf16x2", BF16);
    solve<float2>("f32x2", Problem(F32, 8 * KINDS, 100), {in_global<float2>});
    solve<float4>("f32x4", Problem(F32, 8 * KINDS, 100), {in_global<float4>});
    solve<float>("f32 subtracted", Problem(F32, 8 * KINDS, 100, true), {subtract<float>});
    solve<double>("f64 by a loop", Problem(F64, 8 * KINDS, 100), {by_loop});
    // More cells than a block's table has entries, and many ties.
    solve<float>("many f32", Problem(F32, 1000 * KINDS, 4), {in_global<float>, in_shared<float>});
    solve<double>("many f64", Problem(F64, 200 * KINDS, 4), {in_global<double>});
    solve<__half>("many f16", Problem(F16, 1000 * KINDS, 4), {in_global<__half>});
    solve<__nv_bfloat16>("many bf16", Problem(BF16, 1000 * KINDS, 4), {in_global<__nv_bfloat16>});
    printf("%d failures\n", failures);
}
