// The PTX that compilers emit for arithmetic, comparisons and conversions. All rows share one kernel, which keeps the
// build short.
#include <random>

#include "rows.h"

// An operand's type is named by a letter: its edge values, how to read a result, and its constraint.
struct Operand {
    List (*edges)();
    short fraction, width;
};
List bytes() {
    List list;
    for (Bits low = 0; low < 256; ++low) list.push_back(low | (low * 7 + 3) % 256 << 8);
    return list;
}
List places() { return {0, 1, 2, 3, 5, 15, 16, 17, 30, 31}; }
List counts() { return {0, 1, 2, 3, 7, 16, 31, 32, 33, ~0u, ~1u, ~2u, ~6u, ~31u}; }
constexpr Operand N{edges<None>}, S{edges<short>}, W{edges<int>}, L{edges<long long>}, F{edges<float>, 23, 32},
    D{edges<double>, 52, 64}, H{[] { return narrow_edges(10); }, 10, 16}, B{[] { return narrow_edges(7); }, 7, 16},
    HH{[] { return pair_edges(narrow_edges(10)); }, 10, 16}, BB{[] { return pair_edges(narrow_edges(7)); }, 7, 16},
    E{bytes}, P{places}, C{counts};
#define SHORT(sign, name) sign "h"(name##16)
#define WORD(sign, name) sign "r"(name##32)
#define LONG(sign, name) sign "l"(name##64)
#define AS_N WORD
#define AS_S SHORT
#define AS_W WORD
#define AS_L LONG
#define AS_F WORD
#define AS_D LONG
#define AS_H SHORT
#define AS_B SHORT
#define AS_HH WORD
#define AS_BB WORD
#define AS_E SHORT
#define AS_P WORD
#define AS_C WORD

#define ONE(To, X, name) ROW(exact, To, X, N, N, name " %0, %1;")
#define TWO(To, X, name) ROW(exact, To, X, X, N, name " %0, %1, %2;")
#define THREE(To, X, name) ROW(exact, To, X, X, X, name " %0, %1, %2, %3;")
#define APPROXIMATE(X, name) ROW(rough, X, X, N, N, name " %0, %1;")
#define TEST(X, name) ROW(exact, W, X, N, N, "{.reg .pred p; " name " p, %1; selp.u32 %0, 1, 0, p;}")
// Gives both predicates, perhaps combined with a third.
#define COMPARE(X, name, rest)                                                                                \
    ROW(exact, W, X, X, N, "{.reg .pred p, q, r; .reg .b32 t; setp.eq.u32 r, %3, 0; " name " p|q, %1, %2" rest \
                           "; selp.u32 t, 2, 0, q; selp.u32 %0, 1, 0, p; or.b32 %0, %0, t;}")
#define DIRECTED(FORM, To, X, name, rest) FORM(To, X, name ".rz" rest) FORM(To, X, name ".rm" rest) FORM(To, X, name ".rp" rest)
#define ROUNDED(FORM, To, X, name, rest) FORM(To, X, name ".rn" rest) DIRECTED(FORM, To, X, name, rest)
#define TO_WHOLE(To, X, rest) \
    ONE(To, X, "cvt.rni" rest) ONE(To, X, "cvt.rzi" rest) ONE(To, X, "cvt.rmi" rest) ONE(To, X, "cvt.rpi" rest)

#define DIVISIONS(X, bits) TWO(X, X, "div.s" bits) TWO(X, X, "div.u" bits) TWO(X, X, "rem.s" bits) TWO(X, X, "rem.u" bits)
#define INTEGERS                                                                                                       \
    DIVISIONS(S, "16") DIVISIONS(W, "32") DIVISIONS(L, "64") TWO(W, W, "mul24.lo.s32") TWO(W, W, "mul24.hi.s32")       \
    TWO(W, W, "mul24.lo.u32") TWO(W, W, "mul24.hi.u32") THREE(W, W, "mad24.lo.s32") THREE(W, W, "mad24.hi.u32")        \
    THREE(W, W, "mad24.hi.sat.s32") THREE(W, W, "mad.hi.sat.s32") TWO(L, L, "mul.hi.s64") TWO(W, S, "mul.wide.s16")    \
    THREE(W, W, "sad.s32") THREE(S, S, "sad.u16") THREE(L, L, "sad.s64") ONE(S, S, "cnot.b16") ONE(L, L, "cnot.b64")   \
    THREE(W, W, "dp4a.u32.u32") THREE(W, W, "dp4a.s32.u32") THREE(W, W, "dp4a.s32.s32") THREE(W, W, "dp2a.lo.s32.u32") \
    THREE(W, W, "dp2a.hi.u32.s32") TWO(W, W, "szext.clamp.s32") TWO(W, W, "szext.wrap.s32") TWO(W, W, "szext.clamp.u32") \
    ROW(exact, W, W, P, C, "fns.b32 %0, %1, %2, %3;") THREE(W, W, "prmt.b32") THREE(W, W, "prmt.b32.f4e")              \
    THREE(W, W, "prmt.b32.b4e") THREE(W, W, "prmt.b32.rc8") THREE(W, W, "prmt.b32.ecl") THREE(W, W, "prmt.b32.ecr")    \
    THREE(W, W, "prmt.b32.rc16") ROW(exact, W, W, W, N, "prmt.b32 %0, %1, %2, 0x7a4d;") TWO(W, W, "min.relu.s32")      \
    TWO(W, W, "max.relu.s16x2") TWO(W, W, "cvt.pack.sat.s16.s32") TWO(W, W, "cvt.pack.sat.u16.s32")                    \
    THREE(W, W, "cvt.pack.sat.s8.s32.b32") THREE(W, W, "cvt.pack.sat.u4.s32.b32") THREE(W, W, "cvt.pack.sat.s2.s32.b32") \
    ONE(W, W, "cvt.s32.s8") ONE(W, W, "cvt.s8.u32") ONE(L, W, "cvt.u64.s16") ONE(S, L, "cvt.sat.s8.u64")

#define COMPARISONS                                                                                                    \
    COMPARE(W, "setp.lt.s32", "") COMPARE(L, "setp.hs.xor.u64", ", r") COMPARE(F, "setp.leu.and.ftz.f32", ", !r")      \
    COMPARE(D, "setp.ne.or.f64", ", !r") COMPARE(HH, "setp.gt.f16x2", "") COMPARE(HH, "setp.equ.ftz.f16x2", "")        \
    COMPARE(BB, "setp.geu.xor.bf16x2", ", r") TWO(W, W, "set.le.u32.s32") TWO(F, S, "set.hi.f32.u16")                  \
    TWO(W, D, "set.nan.s32.f64") TWO(F, F, "set.eq.ftz.f32.f32") TWO(H, H, "set.lt.f16.f16") TWO(H, F, "set.gtu.f16.f32") \
    TWO(B, W, "set.ne.bf16.s32") TWO(S, H, "set.num.u16.f16") TWO(W, B, "set.ge.u32.bf16") TWO(HH, HH, "set.le.f16x2.f16x2") \
    TWO(W, HH, "set.neu.u32.f16x2") TWO(BB, BB, "set.lt.bf16x2.bf16x2") THREE(W, W, "slct.b32.s32")                    \
    ROW(exact, L, L, L, F, "slct.u64.f32 %0, %1, %2, %3;") ROW(exact, S, S, S, F, "slct.ftz.s16.f32 %0, %1, %2, %3;")  \
    TEST(F, "testp.finite.f32") TEST(D, "testp.infinite.f64") TEST(F, "testp.number.f32") TEST(D, "testp.notanumber.f64") \
    TEST(F, "testp.normal.f32") TEST(D, "testp.normal.f64") TEST(F, "testp.subnormal.f32")

#define EVERY_ROUNDING(X, rest)                                                                                        \
    DIRECTED(TWO, X, X, "add", rest) DIRECTED(TWO, X, X, "mul", rest) DIRECTED(THREE, X, X, "fma", rest)               \
    DIRECTED(TWO, X, X, "div", rest) DIRECTED(ONE, X, X, "sqrt", rest) TWO(X, X, "sub.rm" rest) ONE(X, X, "rcp.rp" rest)
#define FLOATS                                                                                                         \
    EVERY_ROUNDING(F, ".f32") EVERY_ROUNDING(D, ".f64") TWO(F, F, "add.rm.ftz.f32") TWO(F, F, "mul.rp.ftz.f32")        \
    THREE(F, F, "fma.rz.ftz.f32") TWO(F, F, "div.rm.ftz.f32") TWO(F, F, "add.sat.f32") THREE(F, F, "fma.rm.sat.f32")   \
    TWO(F, F, "max.NaN.f32") TWO(F, F, "min.ftz.NaN.f32") TWO(F, F, "max.xorsign.abs.f32") TWO(D, D, "min.f64")        \
    TWO(F, F, "min.NaN.xorsign.abs.f32") TWO(F, F, "copysign.f32") TWO(D, D, "copysign.f64") ONE(F, F, "neg.ftz.f32")  \
    APPROXIMATE(D, "rcp.approx.ftz.f64") APPROXIMATE(D, "rsqrt.approx.ftz.f64") APPROXIMATE(D, "rsqrt.approx.f64")     \
    APPROXIMATE(F, "ex2.approx.ftz.f32") APPROXIMATE(F, "lg2.approx.ftz.f32") APPROXIMATE(F, "rsqrt.approx.f32")

#define NARROW(X, type)                                                                                                \
    TWO(X, X, "add" type) TWO(X, X, "sub.rn" type) TWO(X, X, "mul" type) THREE(X, X, "fma.rn" type) ONE(X, X, "neg" type) \
    THREE(X, X, "fma.rn.relu" type) ONE(X, X, "abs" type) TWO(X, X, "min" type) TWO(X, X, "max.NaN" type)              \
    TWO(X, X, "max.xorsign.abs" type) APPROXIMATE(X, "tanh.approx" type)
#define HALVES                                                                                                         \
    NARROW(H, ".f16") NARROW(HH, ".f16x2") NARROW(B, ".bf16") NARROW(BB, ".bf16x2") TWO(H, H, "add.ftz.sat.f16")       \
    TWO(HH, HH, "mul.ftz.f16x2") THREE(H, H, "fma.rn.ftz.f16") THREE(HH, HH, "fma.rn.sat.f16x2") TWO(H, H, "min.ftz.f16") \
    APPROXIMATE(H, "ex2.approx.f16") APPROXIMATE(BB, "ex2.approx.ftz.bf16x2")

#define CONVERSIONS                                                                                                    \
    TO_WHOLE(W, F, ".s32.f32") TO_WHOLE(L, D, ".u64.f64") TO_WHOLE(F, F, ".ftz.f32.f32") TO_WHOLE(H, H, ".f16.f16")    \
    ONE(W, F, "cvt.rpi.ftz.u32.f32") ONE(L, F, "cvt.rzi.s64.f32") ONE(W, D, "cvt.rni.s32.f64") ONE(W, D, "cvt.rzi.u32.f64") \
    ONE(S, D, "cvt.rzi.s16.f64") ONE(S, D, "cvt.rmi.u16.f64") ONE(S, F, "cvt.rzi.s8.f32") ONE(W, F, "cvt.rni.sat.u8.f32") \
    ONE(W, D, "cvt.rzi.s8.f64") ONE(S, H, "cvt.rzi.s8.f16") ONE(W, H, "cvt.rmi.s32.f16") ONE(L, H, "cvt.rni.u64.f16")  \
    ONE(S, B, "cvt.rpi.u16.bf16") ONE(L, B, "cvt.rzi.s64.bf16") ONE(B, B, "cvt.rmi.bf16.bf16") ONE(D, D, "cvt.rni.f64.f64") \
    ROUNDED(ONE, F, W, "cvt", ".f32.s32") ROUNDED(ONE, F, L, "cvt", ".f32.u64") ROUNDED(ONE, D, L, "cvt", ".f64.s64")  \
    ROUNDED(ONE, H, W, "cvt", ".f16.s32") ROUNDED(ONE, B, L, "cvt", ".bf16.s64") ONE(D, L, "cvt.rz.f64.u64")           \
    ONE(H, L, "cvt.rn.f16.u64") ONE(B, W, "cvt.rn.bf16.u32") ONE(H, S, "cvt.rn.f16.s8") ONE(D, W, "cvt.rm.f64.s32")    \
    ONE(F, S, "cvt.rn.sat.f32.s16") ROUNDED(ONE, F, D, "cvt", ".f32.f64") ROUNDED(ONE, F, D, "cvt", ".ftz.f32.f64")    \
    ROUNDED(ONE, H, F, "cvt", ".f16.f32") ROUNDED(ONE, B, F, "cvt", ".bf16.f32") ONE(H, D, "cvt.rn.f16.f64")           \
    ONE(B, D, "cvt.rn.bf16.f64") ONE(H, D, "cvt.rm.f16.f64") ONE(H, F, "cvt.rp.ftz.f16.f32") ONE(H, F, "cvt.rn.sat.f16.f32") \
    ONE(B, F, "cvt.rp.ftz.bf16.f32") ONE(H, F, "cvt.rp.ftz.sat.f16.f32") ONE(F, H, "cvt.ftz.f32.f16")                  \
    ONE(F, H, "cvt.f32.f16") ONE(F, B, "cvt.f32.bf16") ONE(F, B, "cvt.ftz.f32.bf16") ONE(D, H, "cvt.f64.f16")          \
    ONE(D, B, "cvt.f64.bf16") ONE(D, F, "cvt.ftz.f64.f32") ONE(F, F, "cvt.sat.f32.f32") ONE(F, F, "cvt.ftz.f32.f32")   \
    ONE(D, D, "cvt.sat.f64.f64") ONE(H, B, "cvt.rn.f16.bf16") ONE(B, H, "cvt.rz.bf16.f16") ONE(H, F, "cvt.rn.relu.f16.f32") \
    ONE(H, F, "cvt.rn.satfinite.f16.f32") ONE(B, F, "cvt.rz.relu.satfinite.bf16.f32") TWO(HH, F, "cvt.rn.f16x2.f32")   \
    TWO(BB, F, "cvt.rn.bf16x2.f32") TWO(HH, F, "cvt.rz.relu.f16x2.f32") TWO(BB, F, "cvt.rn.satfinite.bf16x2.f32")      \
    ONE(W, F, "cvt.rna.tf32.f32") ONE(W, F, "cvt.rna.satfinite.tf32.f32") ONE(W, F, "cvt.rn.tf32.f32")                 \
    ONE(W, F, "cvt.rz.relu.tf32.f32") TWO(E, F, "cvt.rn.satfinite.e4m3x2.f32") TWO(E, F, "cvt.rn.satfinite.relu.e5m2x2.f32") \
    ONE(E, HH, "cvt.rn.satfinite.relu.e4m3x2.f16x2") ONE(E, HH, "cvt.rn.satfinite.e5m2x2.f16x2")                       \
    ONE(HH, E, "cvt.rn.f16x2.e4m3x2") ONE(HH, E, "cvt.rn.relu.f16x2.e5m2x2")

#define ROWS INTEGERS COMPARISONS FLOATS HALVES CONVERSIONS

__global__ void apply(int row, const Case *cases, Bits *results) {
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
    Bits x64 = cases[index].x, y64 = cases[index].y, z64 = cases[index].z, to64 = 0;
    unsigned x32 = x64, y32 = y64, z32 = z64, to32 = 0;
    unsigned short x16 = x64, y16 = y64, z16 = z64, to16 = 0;
    constexpr int first = __COUNTER__ + 1;
    switch (row) {
#define ROW(precision, To, X, Y, Z, text)                                           \
    case __COUNTER__ - first:                                                       \
        asm(text : AS_##To("=", to) : AS_##X("", x), AS_##Y("", y), AS_##Z("", z)); \
        break;
        ROWS
#undef ROW
    }
    results[index] = to64 | to32 | to16;
}

struct Row {
    Precision precision;
    const Operand *to, *from[3];
    const char *text;
};
#define ROW(precision, To, X, Y, Z, text) {precision, &To, {&X, &Y, &Z}, text},
constexpr Row rows[] = {ROWS};

// Every combination of the most telling values, and then random ones of all the values.
constexpr size_t most_cases = 3072;
std::vector<Case> cases_of(const Row &row) {
    const List xs = row.from[0]->edges(), ys = row.from[1]->edges(), zs = row.from[2]->edges();
    const size_t each = zs.size() > 1 ? 12 : ys.size() > 1 ? 32 : xs.size();
    std::vector<Case> cases;
    for (size_t x = 0; x < each; ++x)
        for (size_t y = 0; y < each && y < ys.size(); ++y)
            for (size_t z = 0; z < each && z < zs.size(); ++z) cases.push_back({xs[x], ys[y], zs[z]});
    for (std::mt19937 random; ys.size() > 1 ? cases.size() < most_cases : cases.size() % 32;)
        cases.push_back({xs[random() % xs.size()], ys[random() % ys.size()], zs[random() % zs.size()]});
    return cases;
}

int main() {
    Case *on_device;
    Bits *taken;
    cudaMalloc(&on_device, most_cases * sizeof(Case)), cudaMalloc(&taken, most_cases * sizeof(Bits));
    for (const Row &row : rows) {
        const std::vector<Case> cases = cases_of(row);
        List all(cases.size());
        cudaMemcpy(on_device, cases.data(), cases.size() * sizeof(Case), cudaMemcpyHostToDevice);
        apply<<<cases.size() / 32, 32>>>(&row - rows, on_device, taken);
        if (cudaMemcpy(all.data(), taken, all.size() * sizeof(Bits), cudaMemcpyDeviceToHost)) return 1;
        std::vector<Result> results;
        const short fraction = row.to->fraction, width = fraction ? row.to->width : 64;
        for (Bits bits : all) results.push_back({bits, fraction, width, row.to == &HH || row.to == &BB ? 2 : 1});
        print(row.precision == exact ? "device" : "rough", row.text, row.precision, cases, results);
    }
}
