// Tensor cores. A row gives one instruction registers and memory of many kinds, and takes every lane's raw registers, so
// it pins the fragments' layouts as well as the arithmetic.
#include <cuda_bf16.h>
#include <mma.h>

#include <cstring>
#include <random>
#include <string>

#include "elements.h"
#include "rows.h"

using namespace nvcuda::wmma;

// A lane has 8 registers each of A, B and C, and gives 12 words.
constexpr int cases = 24, inputs = 24, outputs = 12, tile_words = 32 * outputs;

using Instruction = void(const unsigned *given, unsigned *tile, unsigned *taken);

template <Instruction instruction, bool Stores> __global__ void apply(const unsigned *in, unsigned *out) {
    __shared__ __align__(32) unsigned tile[tile_words];
    in += blockIdx.x * 32 * inputs, out += blockIdx.x * tile_words;
    for (int index = threadIdx.x; index < tile_words; index += 32) tile[index] = in[index] * 0x9e3779b9;
    __syncwarp();
    instruction(in + threadIdx.x * inputs, tile, out + threadIdx.x * outputs);
    __syncwarp();
    if (Stores)
        for (int index = threadIdx.x; index < tile_words; index += 32) out[index] = tile[index];
}

__attribute__((noinline)) void row(std::string name, void (*kernel)(const unsigned *, unsigned *), Format factor = s32, Format sum = s32) {
    std::mt19937 random;
    std::vector<unsigned> given(cases * 32 * inputs), taken(cases * tile_words);
    for (size_t index = 0; index < given.size(); ++index) {
        const bool is_sum = index % inputs >= 16;
        const Format format = is_sum ? sum : factor;
        for (int bit = 0; bit < 32; bit += format.width) given[index] |= element(random, format, index / (32 * inputs), is_sum) << bit;
    }
    unsigned *in, *out;
    cudaMalloc(&in, given.size() * 4), cudaMalloc(&out, taken.size() * 4), cudaMemset(out, 0, taken.size() * 4);
    cudaMemcpy(in, given.data(), given.size() * 4, cudaMemcpyHostToDevice);
    kernel<<<cases, 32>>>(in, out);
    cudaMemcpy(taken.data(), out, taken.size() * 4, cudaMemcpyDeviceToHost);
    cudaFree(in), cudaFree(out);
    if (cudaError_t error = cudaGetLastError()) fprintf(stderr, "%s: %s\n", name.c_str(), cudaGetErrorString(error)), exit(1);
    std::vector<Case> numbers;
    for (Bits number = 0; number < cases; ++number) numbers.push_back({number, 0, 0});
    std::vector<Result> results;
    for (unsigned word : taken) results.push_back(result(word));
    print("device", name.c_str(), exact, numbers, results);
}

std::vector<void (*)()> assembly_rows;
struct Listed {
    Listed(void (*row)()) { assembly_rows.push_back(row); }
};

// Operands 0 to 7 are the results, then come 4 registers of A, 2 of B and 8 of C, and a row's address.
#define D1 "{%0}"
#define D2 "{%0,%1}"
#define D4 "{%0,%1,%2,%3}"
#define D8 "{%0,%1,%2,%3,%4,%5,%6,%7}"
#define A1 "{%8}"
#define A2 "{%8,%9}"
#define A4 "{%8,%9,%10,%11}"
#define B1 "{%12}"
#define B2 "{%12,%13}"
#define C2 "{%14,%15}"
#define C4 "{%14,%15,%16,%17}"
#define C8 "{%14,%15,%16,%17,%18,%19,%20,%21}"
#define FOUR(letter, from) letter((from)[0]), letter((from)[1]), letter((from)[2]), letter((from)[3])
#define NUMBERED(number, text, operands, stores, ...)                                                              \
    __device__ void ptx##number(const unsigned *given, unsigned *tile, unsigned *taken) {                          \
        unsigned d[8] = {}, address = __cvta_generic_to_shared(tile + threadIdx.x * 7 % 32 * outputs);             \
        asm volatile(text " " operands ";" : FOUR("+r", d), FOUR("+r", d + 4)                                      \
                     : FOUR("r", given), "r"(given[8]), "r"(given[9]), FOUR("r", given + 16), FOUR("r", given + 20), \
                       "r"(address) : "memory");                                                                   \
        if (!stores) memcpy(taken, d, sizeof d);                                                                   \
    }                                                                                                              \
    Listed listed##number([] { row(text, apply<ptx##number, stores>, __VA_ARGS__); });
#define EXPANDED(...) NUMBERED(__VA_ARGS__)
#define PTX(...) EXPANDED(__COUNTER__, __VA_ARGS__)
#define MOVES(count)                                                                                      \
    PTX("ldmatrix.sync.aligned.m8n8.x" #count ".shared.b16", D##count ", [%22]", false, s32)              \
    PTX("ldmatrix.sync.aligned.x" #count ".trans.m8n8.shared::cta.b16", D##count ", [%22]", false, s32)   \
    PTX("stmatrix.sync.aligned.m8n8.x" #count ".shared.b16", "[%22], " A##count, true, s32)               \
    PTX("stmatrix.sync.aligned.m8n8.x" #count ".trans.shared.b16", "[%22], " A##count, true, s32)
#define MMA(form, d, a, b, c, ds, as, bs, cs) \
    PTX("mma.sync.aligned." form "." #d "." #a "." #b "." #c, D##ds ", " A##as ", " B##bs ", " C##cs, false, a, c)
#define QUADS(layouts)                                                                                   \
    MMA("m8n8k4." layouts, f16, f16, f16, f16, 4, 2, 2, 4) MMA("m8n8k4." layouts, f32, f16, f16, f32, 8, 2, 2, 8)
#define INTEGERS(shape, cs, as, bs)                                                                         \
    MMA(shape ".row.col", s32, s8, s8, s32, cs, as, bs, cs) MMA(shape ".row.col", s32, u8, s8, s32, cs, as, bs, cs) \
    MMA(shape ".row.col.satfinite", s32, s8, u8, s32, cs, as, bs, cs) MMA(shape ".row.col.satfinite", s32, u8, u8, s32, cs, as, bs, cs)
#define REDUX(operation) PTX("redux.sync." operation, "%0, %8, 0xffffffff", false, s32)

MOVES(1) MOVES(2) MOVES(4) PTX("movmatrix.sync.aligned.m8n8.trans.b16", "%0, %8", false, s32)
MMA("m16n8k8.row.col", f32, f16, f16, f32, 4, 2, 1, 4) MMA("m16n8k16.row.col", f32, f16, f16, f32, 4, 4, 2, 4)
MMA("m16n8k8.row.col", f16, f16, f16, f16, 2, 2, 1, 2) MMA("m16n8k16.row.col", f16, f16, f16, f16, 2, 4, 2, 2)
MMA("m16n8k8.row.col", f32, bf16, bf16, f32, 4, 2, 1, 4) MMA("m16n8k16.row.col", f32, bf16, bf16, f32, 4, 4, 2, 4)
MMA("m16n8k4.row.col", f32, tf32, tf32, f32, 4, 2, 1, 4) MMA("m16n8k8.row.col", f32, tf32, tf32, f32, 4, 4, 2, 4)
QUADS("row.col") QUADS("col.row") MMA("m8n8k4.row.row", f32, f16, f16, f16, 8, 2, 2, 4)
INTEGERS("m8n8k16", 2, 1, 1) INTEGERS("m16n8k16", 4, 2, 1) INTEGERS("m16n8k32", 4, 4, 2)
MMA("m16n8k32.row.col", f32, e4m3, e4m3, f32, 4, 4, 2, 4) MMA("m16n8k32.row.col", f32, e5m2, e4m3, f32, 4, 4, 2, 4)
MMA("m16n8k32.row.col", f16, e4m3, e5m2, f16, 2, 4, 2, 2) MMA("m16n8k16.row.col", f32, e5m2, e5m2, f32, 4, 2, 1, 4)
MMA("m16n8k16.row.col", f16, e4m3, e4m3, f16, 2, 2, 1, 2)
REDUX("add.s32") REDUX("min.s32") REDUX("max.s32") REDUX("min.u32") REDUX("max.u32") REDUX("and.b32") REDUX("or.b32") REDUX("xor.b32")
PTX("cvt.rna.tf32.f32", "%0, %8", false, f32)

// Each double is made of a float and of further bits, so that no product is exact.
#define DOUBLES(name, shape, operands)                                                                            \
    __device__ void name(const unsigned *given, unsigned *, unsigned *taken) {                                    \
        double d[4] = {}, x[16];                                                                                  \
        for (int at = 0; at < 16; ++at) x[at] = __uint_as_float(given[at + 8]) * (1 + given[at] * 0x1p-40);       \
        asm volatile("mma.sync.aligned." shape ".row.col.f64.f64.f64.f64 " operands ";" : FOUR("+d", d)           \
                     : FOUR("d", x), FOUR("d", x + 4), FOUR("d", x + 8), FOUR("d", x + 12));                      \
        for (double &sum : d) sum = sum == sum ? sum : 7;                                                         \
        memcpy(taken, d, sizeof d);                                                                               \
    }                                                                                                             \
    Listed listed_##name([] { row("mma." shape ".f64", apply<name, false>, f32, f32); });
DOUBLES(doubles_8x4, "m8n8k4", D2 ", {%4}, {%12}, {%16,%17}")
DOUBLES(doubles_16x4, "m16n8k4", D4 ", {%4,%5}, {%12}, {%16,%17,%18,%19}")
DOUBLES(doubles_16x16, "m16n8k16", D4 ", {%4,%5,%6,%7,%8,%9,%10,%11}, {%12,%13,%14,%15}, {%16,%17,%18,%19}")

template <class Fragment> __device__ Fragment from(const unsigned *words) {
    Fragment fragment;
    memcpy(fragment.x, words, sizeof fragment.x);
    return fragment;
}
// With 16 bytes between one row or column and the next.
template <class Element> __device__ unsigned stride(int length) { return ((length * sizeof(Element) + 15) / 16 * 16 + 16) / sizeof(Element); }

template <class Fragment, int Length, layout_t... Layout> __device__ void load(const unsigned *, unsigned *tile, unsigned *taken) {
    using Element = typename Fragment::storage_element_type;
    Fragment fragment;
    load_matrix_sync(fragment, (Element *)tile, stride<Element>(Length), Layout...);
    memcpy(taken, fragment.x, sizeof fragment.x);
}
template <class Fragment, int Length, layout_t Layout> __device__ void store(const unsigned *given, unsigned *tile, unsigned *) {
    using Element = typename Fragment::storage_element_type;
    store_matrix_sync((Element *)tile, from<Fragment>(given), stride<Element>(Length), Layout);
}
template <class D, class A, class B, class C, bool... Saturates> __device__ void multiply(const unsigned *given, unsigned *, unsigned *taken) {
    D d;
    mma_sync(d, from<A>(given), from<B>(given + 8), from<C>(given + 16), Saturates...);
    memcpy(taken, d.x, sizeof d.x);
}

template <int M, int N, int K> struct Shape {
    template <class Element, class Layout> using A = fragment<matrix_a, M, N, K, Element, Layout>;
    template <class Element, class Layout> using B = fragment<matrix_b, M, N, K, Element, Layout>;
    template <class Element> using C = fragment<accumulator, M, N, K, Element>;
    const std::string name = "wmma " + std::to_string(M) + "x" + std::to_string(N) + "x" + std::to_string(K) + " ";

    template <class Element> void factors(std::string type) {
        row(name + "load a row " + type, apply<load<A<Element, row_major>, K>, false>);
        row(name + "load a col " + type, apply<load<A<Element, col_major>, M>, false>);
        row(name + "load b row " + type, apply<load<B<Element, row_major>, N>, false>);
        row(name + "load b col " + type, apply<load<B<Element, col_major>, K>, false>);
    }
    template <class Element> void sums(std::string type) {
        row(name + "load c row " + type, apply<load<C<Element>, N, mem_row_major>, false>);
        row(name + "load c col " + type, apply<load<C<Element>, M, mem_col_major>, false>);
        row(name + "store row " + type, apply<store<C<Element>, N, mem_row_major>, true>);
        row(name + "store col " + type, apply<store<C<Element>, M, mem_col_major>, true>);
    }
    template <class Factor, class Sum, class Result = Sum, bool... Saturates> void products(std::string types, Format factor, Format sum) {
        row(name + "mma row col " + types,
            apply<multiply<C<Result>, A<Factor, row_major>, B<Factor, col_major>, C<Sum>, Saturates...>, false>, factor, sum);
        row(name + "mma col row " + types,
            apply<multiply<C<Result>, A<Factor, col_major>, B<Factor, row_major>, C<Sum>, Saturates...>, false>, factor, sum);
    }
    void all() {
        factors<half>("f16"), factors<nv_bfloat16>("bf16"), factors<signed char>("s8");
        sums<half>("f16"), sums<float>("f32"), sums<int>("s32");
        products<half, float>("f16 f32", f16, f32), products<half, half>("f16 f16", f16, f16);
        products<half, half, float>("f16 f16 to f32", f16, f16), products<half, float, half>("f16 f32 to f16", f16, f32);
        products<nv_bfloat16, float>("bf16 f32", bf16, f32);
        products<signed char, int, int, false>("s8", s8, s32), products<unsigned char, int, int, true>("u8 saturated", u8, s32);
    }
};

int main() {
    for (auto row : assembly_rows) row();
    Shape<16, 16, 16>().all(), Shape<32, 8, 16>().all(), Shape<8, 32, 16>().all();
    Shape<16, 16, 8> short_shape;
    short_shape.factors<precision::tf32>("tf32"), short_shape.sums<float>("f32");
    short_shape.products<precision::tf32, float>("tf32 f32", tf32, f32);
    DEVICE(F1, __float_to_tf32(x))
}
