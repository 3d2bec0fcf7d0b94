// `wgmma`. A row gives one form registers and shared memory of many kinds, under descriptors of every layout, and takes
// every thread's raw registers.
#include "elements.h"
#include "rows.h"

// A thread has 4 registers of A and up to 40 of D.
constexpr int cases = 24, threads = 128, sums = 40, inputs = 4 + sums, tile_words = 4096;

struct Given {
    Bits a, b;
    unsigned accumulates, tile[tile_words], registers[threads][inputs];
};

// So many registers of D.
#define NAMES_2 "%0, %1"
#define NAMES_4 NAMES_2 ", %2, %3"
#define NAMES_6 NAMES_4 ", %4, %5"
#define NAMES_12 NAMES_6 ", %6, %7, %8, %9, %10, %11"
#define NAMES_20 NAMES_12 ", %12, %13, %14, %15, %16, %17, %18, %19"
#define NAMES_40 NAMES_20 ", %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39"
#define FOUR(at) "+r"(d[at]), "+r"(d[at + 1]), "+r"(d[at + 2]), "+r"(d[at + 3])
#define TWENTY(at) FOUR(at), FOUR(at + 4), FOUR(at + 8), FOUR(at + 12), FOUR(at + 16)
#define STORED "%44"
#define HELD "{%40, %41, %42, %43}"

// A row has the name, how many registers D has, where A is, the scales and transposes, and the three formats.
#define ROWS                                                                \
    ROW("m64n8k16.f32.f16.f16", 4, STORED, ", 1, 1, 0, 0", f32, f16, f16)   \
    ROW("m64n80k16.f32.f16.f16", 40, STORED, ", -1, 1, 0, 1", f32, f16, f16) \
    ROW("m64n80k16.f16.f16.f16", 20, STORED, ", 1, -1, 1, 0", f16, f16, f16) \
    ROW("m64n8k16.f16.f16.f16", 2, HELD, ", -1, -1, 1", f16, f16, f16)      \
    ROW("m64n40k16.f32.bf16.bf16", 20, STORED, ", 1, 1, 1, 1", f32, bf16, bf16) \
    ROW("m64n24k16.f32.bf16.bf16", 12, HELD, ", -1, 1, 0", f32, bf16, bf16) \
    ROW("m64n40k8.f32.tf32.tf32", 20, STORED, ", 1, -1", f32, tf32, tf32)   \
    ROW("m64n8k8.f32.tf32.tf32", 4, HELD, ", 1, 1", f32, tf32, tf32)        \
    ROW("m64n24k32.s32.s8.u8", 12, STORED, "", s32, s8, u8)                 \
    ROW("m64n80k32.satfinite.s32.u8.s8", 40, HELD, "", s32, u8, s8)         \
    ROW("m64n24k32.f32.e4m3.e4m3", 12, STORED, ", 1, 1", f32, e4m3, e4m3)   \
    ROW("m64n8k32.f32.e5m2.e5m2", 4, HELD, ", 1, -1", f32, e5m2, e5m2)      \
    ROW("m64n8k32.f32.e4m3.e5m2", 4, HELD, ", -1, 1", f32, e4m3, e5m2)      \
    ROW("m64n24k32.f16.e5m2.e4m3", 6, HELD, ", 1, 1", f16, e5m2, e4m3)      \
    ROW("m64n8k32.f16.e5m2.e5m2", 2, STORED, ", 1, 1", f16, e5m2, e5m2)

template <int Row> __global__ void apply(const Given *all, unsigned *out) {
    __shared__ __align__(1024) unsigned tile[tile_words];
    const Given &given = all[blockIdx.x];
    for (int index = threadIdx.x; index < tile_words; index += threads) tile[index] = given.tile[index];
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    const unsigned *a = given.registers[threadIdx.x];
    const Bits start = __cvta_generic_to_shared(tile) >> 4 & 0x3fff;
    unsigned d[sums];
#pragma unroll
    for (int index = 0; index < sums; ++index) d[index] = a[4 + index];
    constexpr int first = __COUNTER__ + 1;
#define ROW(name, count, A, settings, ...)                                                                           \
    if constexpr (Row == __COUNTER__ - first)                                                                        \
        asm volatile("{.reg .pred p; setp.ne.u32 p, %46, 0; wgmma.fence.sync.aligned;"                               \
                     "wgmma.mma_async.sync.aligned." name " {" NAMES_##count "}, " A ", %45, p" settings ";"         \
                     "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;}"                            \
                     : TWENTY(0), TWENTY(20)                                                                         \
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(given.a + start), "l"(given.b + start),       \
                       "r"(given.accumulates)                                                                        \
                     : "memory");
    ROWS
#undef ROW
#pragma unroll
    for (int index = 0; index < sums; ++index) out[(blockIdx.x * threads + threadIdx.x) * sums + index] = d[index];
}

unsigned word(std::mt19937 &random, Format format, int kind, bool is_sum) {
    unsigned bits = 0;
    for (int bit = 0; bit < 32; bit += format.width) bits |= (element(random, format, kind, is_sum) & ~0u >> (32 - format.width)) << bit;
    return bits;
}

// For a factor in 8 KiB from this offset on. The later cases have starts and strides that no tidy layout would have.
Bits descriptor(std::mt19937 &random, int number, Bits offset) {
    const Bits swizzle = number % 4, step = number < 12 ? 128 : 16;
    const Bits start = offset + random() % (1024 / step) * step, leading = random() % (512 / step) * step;
    const Bits stride = random() % (512 / step + 1) * step, pattern_start = number / 4 % 2 * (random() % 8);
    return start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | pattern_start << 49 | swizzle << 62;
}

void row(const char *name, void (*kernel)(const Given *, unsigned *), int count, Format sum, Format a, Format b) {
    std::mt19937 random;
    std::vector<Given> all(cases);
    for (int number = 0; number < cases; ++number) {
        Given &given = all[number];
        given.a = descriptor(random, number + number / 12, 0), given.b = descriptor(random, number, 2 * tile_words);
        given.accumulates = number % 11 != 1;
        for (int index = 0; index < tile_words; ++index) given.tile[index] = word(random, index < tile_words / 2 ? a : b, number, false);
        for (auto &registers : given.registers)
            for (int index = 0; index < inputs; ++index) registers[index] = word(random, index < 4 ? a : sum, number, index >= 4);
    }
    Given *in;
    unsigned *out;
    std::vector<unsigned> taken(cases * threads * sums);
    cudaMalloc(&in, cases * sizeof(Given)), cudaMalloc(&out, taken.size() * 4);
    cudaMemcpy(in, all.data(), cases * sizeof(Given), cudaMemcpyHostToDevice);
    kernel<<<cases, threads>>>(in, out);
    if (cudaMemcpy(taken.data(), out, taken.size() * 4, cudaMemcpyDeviceToHost)) exit(1);
    cudaFree(in), cudaFree(out);
    std::vector<Case> numbers;
    std::vector<Result> results;
    for (Bits number = 0; number < cases; ++number) numbers.push_back({number, all[number].a, all[number].b});
    for (size_t index = 0; index < taken.size(); ++index)
        if (index % sums < count) results.push_back(result(taken[index]));
    print("device", name, exact, numbers, results);
}

int main() {
    constexpr int first = __COUNTER__ + 1;
#define ROW(name, count, A, settings, ...) row(name " " #A settings, apply<__COUNTER__ - first>, count, __VA_ARGS__);
    ROWS
}
