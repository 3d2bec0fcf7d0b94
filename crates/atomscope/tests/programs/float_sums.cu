// Float sums. A line whose adds have no fixed order says `unordered`, and then which of its JSON fields are true.
#include <cuda/atomic>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr int BLOCKS = 3, THREADS = 40, ITEMS = BLOCKS * THREADS, WORDS = 4096;
#define KERNEL(name) __global__ void name(float *p)
__device__ int item() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL(every_type) {
    atomicAdd(p, 0.1f); // unordered
    atomicAdd((double *)(p + 2), 0.1); // unordered
    atomicAdd((__half *)(p + 4), __float2half(0.1f)); // unordered
    atomicAdd((__nv_bfloat162 *)(p + 6), __floats2bfloat162_rn(0.1f, 0.2f)); // unordered
    cuda::atomic_ref<float, cuda::thread_scope_device>(p[8]).fetch_sub(0.1f); // unordered
    atomicAdd((int *)p + 9, 1);
    cuda::atomic_ref<float, cuda::thread_scope_device>(p[10]).fetch_max(item(), cuda::memory_order_relaxed);
    p[16 + item()] = atomicAdd(p + 11, 0.0f);
}

KERNEL(own_cells) {
    for (int turn = 0; turn < 3; turn++) atomicAdd(p + item(), 0.1f);
    atomicAdd((__half *)(p + ITEMS) + item(), __float2half(0.1f));
}

// Each of a work-item's adds follows its one before, and all three meet the other's.
KERNEL(three_lines) {
    if (item() % THREADS || item() > THREADS) return;
    atomicAdd(p, 0.1f); // unordered
    atomicAdd(p, 0.2f); // unordered
    atomicAdd(p, 0.3f); // unordered
}

KERNEL(one_late_add) {
    atomicAdd(p, 0.1f); // unordered
    if (item() == ITEMS - 1) atomicAdd(p, 0.2f); // unordered
}

// The exchange's record can stand in for the adds' in the cell's history.
KERNEL(after_other_atomics) {
    if (item() == 0) atomicExch(p, 0.0f);
    if (threadIdx.x == 1 && blockIdx.x) atomicAdd(p, 0.1f); // unordered
}

KERNEL(running_sum) {
    p[1 + item()] = atomicAdd(p, 0.1f); // unordered result_used
}

KERNEL(in_shared) {
    __shared__ float bins[2], own[THREADS];
    own[threadIdx.x] = 0;
    if (threadIdx.x < 2) bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(bins + threadIdx.x % 2, 0.1f); // unordered
    atomicAdd(own + threadIdx.x, 0.1f);
    __syncthreads();
    atomicAdd(own + (threadIdx.x + 1) % THREADS, 0.1f);
    if (threadIdx.x == 0) atomicAdd(p + blockIdx.x, bins[0]);
}

KERNEL(in_turns) {
    for (int turn = 0; turn < 4; turn++) {
        if (threadIdx.x == turn) atomicAdd(p + blockIdx.x, 0.1f);
        __syncthreads();
    }
    for (int turn = 0; turn < 4 && threadIdx.x < 32; turn++) {
        if (threadIdx.x == turn) atomicAdd(p + blockIdx.x, 0.1f);
        __syncwarp();
    }
}

KERNEL(through_turnstile) {
    cuda::atomic_ref<int, cuda::thread_scope_device> turn(*(int *)p);
    if (threadIdx.x) return;
    while (turn.load(cuda::memory_order_acquire) != blockIdx.x) {}
    atomicAdd(p + 1, 0.1f);
    turn.store(blockIdx.x + 1, cuda::memory_order_release);
}

KERNEL(loops) {
    unsigned long long *wide = (unsigned long long *)p, old = *wide, guess;
    do {
        guess = old;
        old = atomicCAS(wide, guess, __double_as_longlong(0.1 + __longlong_as_double(guess))); // unordered compare_exchange
    } while (old != guess);

    // Each work-item acquires from the one before it, whichever that was.
    cuda::atomic_ref<float, cuda::thread_scope_device> sum(p[2]);
    for (float seen = sum.load(); !sum.compare_exchange_weak(seen, seen + 0.1f * item());) {} // unordered compare_exchange

    unsigned *word = (unsigned *)p + 3, shift = item() % 2 * 16, found = *word, expected;
    do {
        expected = found;
        unsigned half = __half_as_ushort(__hadd(__ushort_as_half(expected >> shift), __float2half(0.1f)));
        found = atomicCAS(word, expected, expected & ~(0xffffu << shift) | half << shift); // unordered compare_exchange
    } while (found != expected);
}

#define UPDATE(cell, value) \
    for (int old = *(cell), guess; guess = old, (old = atomicCAS(cell, guess, value)) != guess;) {}

KERNEL(other_loops) {
    int *cells = (int *)p;
    UPDATE(cells, __float_as_int(fmaxf(__int_as_float(guess), item() + 0.5f)));
    UPDATE(cells + 1, guess + 1);
    UPDATE(cells + 2 + item(), __float_as_int(__int_as_float(guess) + 0.1f));
}

KERNEL(bulk_reductions) {
    __shared__ __align__(16) float tile[4];
    if (threadIdx.x) return;
    for (float &each : tile) each = 1;
    unsigned from = __cvta_generic_to_shared(tile);
#define REDUCE(form, to) \
    asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group." form " [%0], [%1], 16;" ::"l"(to), "r"(from) : "memory")
    asm volatile("fence.proxy.async;" ::: "memory");
    REDUCE("add.f32", p); // unordered
    REDUCE("add.s32", p + 4);
    REDUCE("add.f32", p + 8 + 4 * blockIdx.x);
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}

KERNEL(in_one_stream) { atomicAdd(p + item(), 0.1f); }

KERNEL(in_two_streams) {
    atomicAdd(p + item(), 0.1f); // unordered between_launches
}

int main() {
    float *p;
    cudaMalloc(&p, 4 * WORDS);
    for (auto kernel : {every_type, own_cells, three_lines, one_late_add, after_other_atomics, running_sum, in_shared, in_turns,
                        through_turnstile, loops, other_loops, bulk_reductions}) {
        cudaMemset(p, 0, 4 * WORDS);
        kernel<<<BLOCKS, THREADS>>>(p);
    }
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
    for (int launch = 0; launch < 2; launch++) in_one_stream<<<BLOCKS, THREADS>>>(p);
    for (cudaStream_t stream : streams) in_two_streams<<<BLOCKS, THREADS, 0, stream>>>(p);
    return cudaDeviceSynchronize();
}
