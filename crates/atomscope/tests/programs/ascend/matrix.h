// The kernels and the host of the generated matrix. Each job applies one atomic to pairs of values, alone
// and contended, and prints the bits.
#pragma once
#include "support.h"
#include <cstring>

constexpr uint32_t edges = 16, pairs = edges * edges, contenders = 8;

// Each core offers `pairs` operands to the same cells. The odd ones use both kinds of copy.
template <class T> __aicore__ inline void copy_out(T *cells, T *operands) {
    using namespace AscendC;
    auto tile = local<T>(pairs);
    DataCopy(tile, global(operands), pairs);
    order<HardEvent::MTE2_MTE3>();
    uint32_t padded = GetBlockIdx() % 2 * 32;
    DataCopy(global(cells)[padded], tile[padded], pairs - padded);
    if (padded) DataCopyPad(global(cells), tile, {1, uint32_t(padded * sizeof(T)), 0, 0, 0});
}

#define DMA(name, T, setter)                                      \
    __global__ __aicore__ void name(T *cells, T *operands, T *) { \
        AscendC::TPipe pipe;                                      \
        setter;                                                   \
        copy_out(cells, operands);                                \
        AscendC::SetAtomicNone();                                 \
    }

// A compare-exchange expects the operand of the next pair.
#define EACH(first, step, cells, statement)                               \
    for (uint32_t i = first; i < pairs; i += step) {                      \
        auto *cell = cells + i;                                           \
        auto *old = olds + blockIdx.x * pairs + i;                        \
        auto operand = operands[i], expected = operands[(i + 1) % pairs]; \
        statement;                                                        \
    }
#define PARAMETERS(T) (T * cells, T * operands, T * olds)
#define SCALAR(name, T, statement) \
    __global__ __aicore__ void name PARAMETERS(T) { EACH(0, 1, cells, statement) }
#define PURE(name, T, statement) \
    __global__ void name PARAMETERS(T) { EACH(threadIdx.x, blockDim.x, cells, statement) }

// In local memory the contenders are threads, of one core.
#define HYBRID(name, T, statement)                                                                               \
    __simt_vf__ inline void name##_threads(__ubuf__ T *cells, T *operands, T *all_olds) {                        \
        T *olds = all_olds + threadIdx.y * pairs;                                                                \
        EACH(threadIdx.x, blockDim.x, cells, statement)                                                          \
    }                                                                                                            \
    __global__ __vector__ void name PARAMETERS(T) {                                                              \
        using namespace AscendC;                                                                                 \
        if (GetBlockIdx() > 0) return;                                                                           \
        TPipe pipe;                                                                                              \
        auto tile = local<T>(pairs);                                                                             \
        DataCopy(tile, global(cells), pairs);                                                                    \
        order<HardEvent::MTE2_V>();                                                                              \
        asc_vf_call<name##_threads>(dim3(8, min(GetBlockNum(), contenders)), tile.GetPhyAddr(), operands, olds); \
        order<HardEvent::V_MTE3>();                                                                              \
        DataCopy(global(cells), tile, pairs);                                                                    \
    }

// Prints the cells and the old values after one launch alone, and the cells after a contended one.
inline void run_job(const char *name, size_t width, const std::vector<uint64_t> &values,
                    void (*launch)(int blocks, void *cells, void *operands, void *olds)) {
    std::vector<uint8_t> held(pairs * width), offered(pairs * width);
    for (uint32_t i = 0; i < pairs; i++) {
        memcpy(&held[i * width], &values[i / edges], width);
        memcpy(&offered[i * width], &values[i % edges], width);
    }
    auto print = [&](const std::vector<uint8_t> &bytes) {
        for (uint32_t i = 0; i < pairs; i++) {
            uint64_t bits = 0;
            memcpy(&bits, &bytes[i * width], width);
            printf(" %lx", bits);
        }
    };
    Array<uint8_t> alone(held), contended(held), operands(offered), olds(contenders * pairs * width, 0);
    printf("%s", name);
    launch(1, alone, operands, olds);
    print(alone.read()), print(olds.read());
    launch(contenders, contended, operands, olds);
    print(contended.read());
    puts("");
}

#define JOB(name, T, values, ...)                                                               \
    run_job(#name, sizeof(T), values, [](int blocks, void *cells, void *operands, void *olds) { \
        name<<<blocks, __VA_ARGS__, stream()>>>((T *)cells, (T *)operands, (T *)olds);          \
    });
