// Compare-exchange loops in many spellings. Each thread gives its own cell a short list of operands, awkward ones
// among them, so that the bits do not depend on the schedule. It prints a digest of the cells and of the results.
#include "../../execution/expect.h"
#include <cuda/atomic>
#include <vector>

using u32 = unsigned;
using u64 = unsigned long long;
#define AS_FLOAT __uint_as_float
#define BITS __float_as_uint
#define RETRY(update)                                    \
    u32 old = *cell, assumed;                            \
    do {                                                 \
        assumed = old;                                   \
        old = atomicCAS(cell, assumed, u32(update));     \
    } while (old != assumed);                            \
    return old
#define LOOP(name) __device__ u32 name(u32 *cell, u32 x)
constexpr auto relaxed = cuda::std::memory_order_relaxed;

// These are replaced.
LOOP(library_max) { RETRY(BITS(fmaxf(AS_FLOAT(x), AS_FLOAT(assumed)))); }
LOOP(library_min) { RETRY(BITS(fminf(AS_FLOAT(assumed), AS_FLOAT(x)))); }
LOOP(old_first_max) { RETRY(AS_FLOAT(assumed) > AS_FLOAT(x) ? assumed : x); }
LOOP(new_first_max) { RETRY(AS_FLOAT(x) > AS_FLOAT(assumed) ? x : assumed); }
LOOP(tie_taking_min) { RETRY(AS_FLOAT(x) <= AS_FLOAT(assumed) ? x : assumed); }
LOOP(nan_passing_max) { RETRY(isnan(AS_FLOAT(x)) || AS_FLOAT(assumed) < AS_FLOAT(x) ? x : assumed); }
LOOP(signed_min) { RETRY(min(int(assumed), int(x))); }
LOOP(unsigned_max) { RETRY(max(assumed, x)); }
LOOP(float_add) { RETRY(BITS(AS_FLOAT(assumed) + AS_FLOAT(x & 0xbfffffff))); }
LOOP(subtract) { RETRY(assumed - x); }
LOOP(exclusive_or) { RETRY(x ^ assumed); }
LOOP(early_break_max) {
    u32 old = *cell, assumed;
    do {
        assumed = old;
        if (AS_FLOAT(assumed) >= AS_FLOAT(x)) break;
        old = atomicCAS(cell, assumed, x);
    } while (assumed != old);
    return old;
}
LOOP(reading_again_or) {
    u32 old;
    do old = *(volatile u32 *)cell;
    while (atomicCAS(cell, old, old | x) != old);
    return old;
}
LOOP(guessing_add) {
    u32 guess = 0;
    for (u32 seen; (seen = atomicCAS(cell, guess, guess + x)) != guess;) guess = seen;
    return guess;
}
LOOP(standard_min) {
    cuda::atomic_ref<float, cuda::thread_scope_device> value(*(float *)cell);
    float old = value.load(relaxed);
    while (AS_FLOAT(x) < old && !value.compare_exchange_weak(old, AS_FLOAT(x), relaxed)) {
    }
    return BITS(old);
}

// These go round again after some successes, so they are replaced only if their results are unused.
LOOP(until_settled_max) {
    u32 old = *cell;
    while (old < x) old = atomicCAS(cell, old, x);
    return old;
}
LOOP(float_tested_max) {
    float old = AS_FLOAT(*cell), assumed;
    do {
        assumed = old;
        if (!(assumed >= AS_FLOAT(x & 0xbfffffff))) old = AS_FLOAT(atomicCAS(cell, BITS(assumed), x & 0xbfffffff));
    } while (assumed != old);
    return BITS(old);
}

// These are something else, and stay.
LOOP(reversed_subtract) { RETRY(x - assumed); }
LOOP(capped_add) { RETRY(min(assumed + x, 1u << 30)); }
LOOP(magnitude_max) { RETRY(fabsf(AS_FLOAT(x)) > fabsf(AS_FLOAT(assumed)) ? x : assumed); }
LOOP(replace_zero) { RETRY(assumed == 0 ? x : assumed); }
LOOP(mixed_signs) { RETRY(int(x) > int(assumed) && x > assumed ? x : assumed); }
LOOP(doubling) { RETRY(assumed + assumed); }
LOOP(fused_add) { RETRY(BITS(AS_FLOAT(assumed) + AS_FLOAT(x & 0xbfffffff) * 1.1f)); }
LOOP(add_unless_nan) {
    for (u32 old = *cell, seen; !isnan(AS_FLOAT(old)); old = seen)
        if ((seen = atomicCAS(cell, old, old + x)) == old) break;
    return 0;
}
LOOP(max_above_guess) {
    for (u32 old = 5, seen; int(x) > int(old); old = seen)
        if ((seen = atomicCAS(cell, old, x)) == old) break;
    return 0;
}
LOOP(counting_attempts) {
    u32 guess = 0, attempts = 1;
    for (u32 seen; (seen = atomicCAS(cell, guess, guess + x)) != guess; attempts++) guess = seen;
    return attempts;
}

constexpr u32 KINDS = 10, ITEMS = KINDS * KINDS * KINDS * KINDS;
__constant__ u32 values[KINDS] = {0, 0x80000000, 0x7fc00000, 0xffc00001, 0x3f800000, 0xbf800000, 0x40400000, 0xff800000, 3, 0x80000007};

__global__ void fill(u32 *cells) { cells[blockIdx.x * blockDim.x + threadIdx.x] = values[threadIdx.x % KINDS]; }

template <u32 (*loop)(u32 *, u32), bool USES_RESULT> __global__ void apply(u32 *cells, u32 *results) {
    const u32 item = blockIdx.x * blockDim.x + threadIdx.x;
    for (u32 digits = item / KINDS, turn = 0; turn < 3; turn++, digits /= KINDS) {
        const u32 old = loop(cells + item, values[digits % KINDS]);
        if (USES_RESULT) results[item] = results[item] * 31 + (AS_FLOAT(old) != AS_FLOAT(old) ? 1 : old);
    }
}

void show(const char *name, std::initializer_list<void (*)(u32 *, u32 *)> kernels) {
    std::printf("%s", name);
    for (auto kernel : kernels) {
        u32 *cells = zeros<u32>(2 * ITEMS), digest = 0;
        fill<<<ITEMS / 100, 100>>>(cells);
        kernel<<<ITEMS / 100, 100>>>(cells, cells + ITEMS);
        std::vector<u32> host(2 * ITEMS);
        MUST(cudaMemcpy(host.data(), cells, 8 * ITEMS, cudaMemcpyDeviceToHost));
        // Which NaN a sum gives is not specified.
        const bool sums = !std::strcmp(name, "float_add") || !std::strcmp(name, "fused_add");
        for (u32 each : host) digest = digest * 0x2c1b3c6du + (sums && each << 1 > 0xff000000 ? 1 : each ^ each >> 15);
        std::printf(" %x", digest);
    }
    std::puts("");
}
#define SHOW(loop) show(#loop, {apply<loop, false>, apply<loop, true>})

int main() {
    SHOW(library_max), SHOW(library_min), SHOW(old_first_max), SHOW(new_first_max), SHOW(tie_taking_min);
    SHOW(nan_passing_max), SHOW(signed_min), SHOW(unsigned_max), SHOW(float_add), SHOW(subtract), SHOW(exclusive_or);
    SHOW(early_break_max), SHOW(reading_again_or), SHOW(guessing_add), SHOW(standard_min);
    SHOW(reversed_subtract), SHOW(capped_add), SHOW(magnitude_max), SHOW(replace_zero), SHOW(mixed_signs);
    SHOW(doubling), SHOW(max_above_guess), SHOW(counting_attempts), SHOW(until_settled_max), SHOW(float_tested_max);
    SHOW(fused_add), SHOW(add_unless_nan);
}
