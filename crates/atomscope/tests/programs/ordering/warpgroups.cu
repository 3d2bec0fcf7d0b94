// Faults around `wgmma`, and their correct neighbours. A correct kernel traps on a wrong result.
#include "choose.h"

// A has 64 rows and B has 8 columns, each of 8 `tf32`s. There are two stages of B.
struct Tiles {
    float a[64 * 8], b[2][8 * 8];
};
__shared__ __align__(128) Tiles tiles;

__device__ void expect(bool holds) {
    if (!holds) __trap();
}
__device__ unsigned address(const void *shared) { return __cvta_generic_to_shared(shared); }
// With no swizzle: eight lines take 256 bytes, in two halves.
__device__ unsigned long long describe(const float *start) { return address(start) >> 4 | 8 << 16 | 16ull << 32; }
__device__ void proxy_fence() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
__device__ void commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int Left> __device__ void wait() { asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Left) : "memory"); }
template <int Accumulates = 1> __device__ void multiply(float (&d)[4], const float *b, const float *a = tiles.a) {
    asm volatile("wgmma.fence.sync.aligned;"
                 "wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%0, %1, %2, %3}, %4, %5, %6, 1, 1;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "l"(describe(a)), "l"(describe(b)), "n"(Accumulates)
                 : "memory");
}
__device__ void fill_a(int rows = 64) {
    for (int index = threadIdx.x; index < rows * 8; index += blockDim.x) tiles.a[index] = 1;
}
// The last 64 threads write it.
__device__ void fill_b(int stage, float value) {
    if (threadIdx.x >= blockDim.x - 64) tiles.b[stage][threadIdx.x % 64] = value;
}
__device__ void prepare(int rows = 64) { fill_a(rows), fill_b(0, 1), proxy_fence(), __syncthreads(); }
__device__ void finish(float (&d)[4], float sum) {
    commit(), wait<0>();
    for (float each : d) expect(each == sum);
}

template <bool Fences, bool Meets> __global__ void filled(int *, int *) {
    float d[4] = {};
    fill_a(), fill_b(0, 1);
    if (Fences) proxy_fence();
    if (Meets) __syncthreads();
    multiply(d, tiles.b[0]), finish(d, 8);
}

// Each round's product runs while the other stage is filled.
template <int Left, bool Commits> __global__ void pipelined(int *, int *) {
    float d[4] = {};
    prepare();
    for (int round = 0; round < 4; ++round) {
        multiply(d, tiles.b[round % 2]);
        if (Commits) commit();
        wait<Left>(), __syncthreads();
        fill_b((round + 1) % 2, round + 2), proxy_fence(), __syncthreads();
    }
    finish(d, 8 * (1 + 2 + 3 + 4));
}

// One thread's wait stands for the reads of all four warps, as CUTLASS's pipelines assume.
template <bool Waits> __global__ void released_by_one_thread(int *, int *) {
    __shared__ unsigned long long empty;
    if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(address(&empty)) : "memory");
    prepare();
    if (threadIdx.x >= 128) {
        asm volatile("{.reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again;}" ::"r"(address(&empty)) : "memory");
        return fill_b(0, 5);
    }
    float d[4] = {};
    multiply(d, tiles.b[0]), commit();
    if (Waits) wait<0>();
    if (threadIdx.x == 0) asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(&empty)) : "memory");
    finish(d, 8);
}

// The second warpgroup's product is not the first one's to wait for.
template <bool Meets> __global__ void two_warpgroups(int *, int *) {
    float d[4] = {};
    prepare(), multiply(d, tiles.b[0]), finish(d, 8);
    if (Meets) __syncthreads();
    fill_b(0, 1);
}

// The last warp's lower rows come from the last eight of A.
template <int Used> __global__ void with_unwritten_rows(int *, int *) {
    float d[4] = {};
    prepare(56), multiply(d, tiles.b[0]), commit(), wait<0>();
    if (d[Used] != 8) __nanosleep(1);
}
template <int Accumulates> __global__ void sum_not_cleared(int *, int *) {
    float d[4];
    prepare(), multiply<Accumulates>(d, tiles.b[0]), multiply(d, tiles.b[0]), commit(), wait<0>();
    if (d[3] != 16) __nanosleep(1);
}

__global__ void past_the_array(int *, int *) {
    float d[4] = {};
    fill_b(1, 1), prepare(), multiply(d, tiles.b[1] + 4), commit(), wait<0>();
}
__global__ void described_by_warp(int *, int *) {
    float d[4] = {};
    fill_b(1, 1), prepare(), multiply(d, tiles.b[threadIdx.x / 64]), finish(d, 8);
}
__global__ void three_warps(int *, int *) {
    float d[4] = {};
    prepare();
    if (threadIdx.x < 96) multiply(d, tiles.b[0]), finish(d, 8);
}

#define NAMED(name, threads, ...) {name, __VA_ARGS__, 1, threads}
int main(int, char **arguments) {
    const Choice choices[] = {
        NAMED("filled", 128, filled<true, true>), NAMED("with_no_fence", 128, filled<false, true>),
        NAMED("with_no_barrier", 128, filled<true, false>), NAMED("pipelined", 128, pipelined<1, true>),
        NAMED("leaves_two_groups", 128, pipelined<2, true>), NAMED("never_commits", 128, pipelined<0, false>),
        CHOICE(released_by_one_thread<true>, 1, 192), CHOICE(released_by_one_thread<false>, 1, 192),
        CHOICE(two_warpgroups<true>, 1, 256), CHOICE(two_warpgroups<false>, 1, 256),
        CHOICE(with_unwritten_rows<1>, 1, 128), CHOICE(with_unwritten_rows<2>, 1, 128),
        CHOICE(sum_not_cleared<0>, 1, 128), CHOICE(sum_not_cleared<1>, 1, 128),
        CHOICE(past_the_array, 1, 128), CHOICE(described_by_warp, 1, 128), CHOICE(three_warps, 1, 128),
    };
    return choose(choices, arguments[1]);
}
