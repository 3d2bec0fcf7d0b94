// SIMT threads: those of a kernel without `__aicore__`, and those that a core starts with `asc_vf_call`.
#pragma once

#include <math.h>

namespace __atomscope {
template <int Query> struct ThreadIndex {
    __declspec(property(get = read_x)) unsigned x;
    __declspec(property(get = read_y)) unsigned y;
    __declspec(property(get = read_z)) unsigned z;
    static unsigned read_x() { return __atomscope_query(Query, 0); }
    static unsigned read_y() { return __atomscope_query(Query, 1); }
    static unsigned read_z() { return __atomscope_query(Query, 2); }
    operator dim3() const { return dim3(read_x(), read_y(), read_z()); }
};

constexpr uint32_t most_threads = 2048, warp = 32;
inline uint32_t warp_lane() { return __atomscope_query(__AS_QUERY_LANE, 0); }
inline uint32_t warp_ballot(bool vote) { return __atomscope_wave(__AS_WAVE_BALLOT, false, 0, vote, 0); }
template <class Value> inline Value read_warp_lane(Value value, uint32_t lane) {
    return from_bits<Value>(__atomscope_wave(__AS_WAVE_SHUFFLE, false, 0, bits_of(value), lane));
}
template <class Value, class Combine> inline Value reduce_warp(Value value, Combine combine) {
    uint32_t lanes = warp_ballot(true);
    Value result = read_warp_lane(value, __builtin_ctz(lanes));
    while (lanes &= lanes - 1) result = combine(result, read_warp_lane(value, __builtin_ctz(lanes)));
    return result;
}
} // namespace __atomscope

static constexpr __atomscope::ThreadIndex<__AS_QUERY_LOCALID> threadIdx{};
static constexpr __atomscope::ThreadIndex<__AS_QUERY_GROUPID> blockIdx{};
static constexpr __atomscope::ThreadIndex<__AS_QUERY_GROUPSIZE> blockDim{};
static constexpr __atomscope::ThreadIndex<__AS_QUERY_GROUPCOUNT> gridDim{};
static constexpr int warpSize = __atomscope::warp;

template <auto Function, class... Arguments> inline void asc_vf_call(dim3 threads, Arguments... arguments) {
    using namespace __atomscope;
    uint64_t count = uint64_t(threads.x) * threads.y * min(threads.z, most_threads + 1);
    require<__AS_FAULT_OUTOFBOUNDS>(count - 1 < most_threads, "a SIMT call has 1 to 2048 threads");
    __atomscope_event_simt_start(count);
    __atomscope_core_begin_simt(threads.x, threads.y, threads.z);
    Function(arguments...);
    __atomscope_core_end();
    __atomscope_event_simt_end();
}

// In a core's scalar code, the compiler makes these scalar atomics.
#define __AS_SIMT_ATOMIC(name, Name, op)                                                     \
    template <class T> inline T asc_atomic_##name(T *address, __atomscope::Plain<T> value) { \
        return __atomscope::atomic<op, __AS_FLAVOR_PLAIN>(address, value);                   \
    }                                                                                        \
    namespace AscendC::Simt {                                                                \
    template <class T> inline T Atomic##Name(T *address, __atomscope::Plain<T> value) {      \
        return asc_atomic_##name(address, value);                                            \
    }                                                                                        \
    }
__AS_SIMT_ATOMIC(add, Add, __AS_OP_ADD)
__AS_SIMT_ATOMIC(sub, Sub, __AS_OP_SUB)
__AS_SIMT_ATOMIC(min, Min, __AS_OP_MIN)
__AS_SIMT_ATOMIC(max, Max, __AS_OP_MAX)
__AS_SIMT_ATOMIC(and, And, __AS_OP_AND)
__AS_SIMT_ATOMIC(or, Or, __AS_OP_OR)
__AS_SIMT_ATOMIC(xor, Xor, __AS_OP_XOR)
__AS_SIMT_ATOMIC(inc, Inc, __AS_OP_INC)
__AS_SIMT_ATOMIC(dec, Dec, __AS_OP_DEC)
__AS_SIMT_ATOMIC(exch, Exch, __AS_OP_EXCHANGE)
template <class T> inline T asc_atomic_cas(T *address, __atomscope::Plain<T> expected, __atomscope::Plain<T> desired) {
    return __atomscope::atomic<__AS_OP_CAS, __AS_FLAVOR_PLAIN>(address, desired, expected);
}

inline void asc_syncthreads() { __atomscope_barrier(0, __AS_ORDERS_ALL, __AS_SCOPE_GROUP); }
inline void asc_threadfence() { __atomscope_fence(__ATOMIC_SEQ_CST, __AS_SCOPE_DEVICE, __AS_ORDERS_ALL); }
inline void asc_threadfence_block() { __atomscope_fence(__ATOMIC_SEQ_CST, __AS_SCOPE_GROUP, __AS_ORDERS_ALL); }

inline uint32_t asc_ballot(int32_t predicate) { return __atomscope::warp_ballot(predicate); }
inline uint32_t asc_activemask() { return asc_ballot(1); }
inline int32_t asc_any(int32_t predicate) { return asc_ballot(predicate) != 0; }
inline int32_t asc_all(int32_t predicate) { return asc_ballot(!predicate) == 0; }

// `width` cuts the warp into segments, and a lane whose source lies past its segment reads itself.
#define __AS_SIMT_SHUFFLE(name, ...)                                                        \
    template <class T> inline T name(T value, uint32_t offset, uint32_t width = warpSize) { \
        uint32_t lane = __atomscope::warp_lane();                                           \
        return __atomscope::read_warp_lane(value, __VA_ARGS__);                             \
    }
__AS_SIMT_SHUFFLE(asc_shfl, (lane & -width) | offset % width)
__AS_SIMT_SHUFFLE(asc_shfl_up, lane % width >= offset ? lane - offset : lane)
__AS_SIMT_SHUFFLE(asc_shfl_down, offset < width - lane % width ? lane + offset : lane)
__AS_SIMT_SHUFFLE(asc_shfl_xor, (lane ^ offset) < (lane & -width) + width ? lane ^ offset : lane)

template <class T> inline T asc_reduce_add(T value) {
    return __atomscope::reduce_warp(value, [](T x, T y) { return T(x + y); });
}
template <class T> inline T asc_reduce_min(T value) {
    return __atomscope::reduce_warp(value, [](T x, T y) { return y < x ? y : x; });
}
template <class T> inline T asc_reduce_max(T value) {
    return __atomscope::reduce_warp(value, [](T x, T y) { return x < y ? y : x; });
}

namespace AscendC::Simt {
using Dim3 = dim3;
template <auto Function, class... Arguments> inline void VF_CALL(dim3 threads, Arguments... arguments) {
    asc_vf_call<Function>(threads, arguments...);
}
template <int32_t Axis = 0> inline uint32_t GetThreadIdx() { return __atomscope_query(__AS_QUERY_LOCALID, Axis); }
template <int32_t Axis = 0> inline uint32_t GetThreadNum() { return __atomscope_query(__AS_QUERY_GROUPSIZE, Axis); }
inline uint32_t GetBlockIdx() { return blockIdx.x; }
inline uint32_t GetBlockNum() { return gridDim.x; }
inline void ThreadBarrier() { asc_syncthreads(); }
inline void ThreadFence() { asc_threadfence(); }
template <class T> inline T AtomicCas(T *address, __atomscope::Plain<T> expected, __atomscope::Plain<T> desired) {
    return asc_atomic_cas(address, expected, desired);
}

// Division by a constant, from the multiplier and shift that GetUintDivMagicAndShift gives for it.
template <class T> inline T UintDiv(T dividend, T magic, T shift) {
    using Wide = unsigned __int128;
    return ((Wide(dividend) * magic >> 8 * sizeof(T)) + dividend) >> shift;
}
} // namespace AscendC::Simt

namespace AscendC {
template <class T> inline void GetUintDivMagicAndShift(T &magic, T &shift, T divisor) {
    using Wide = unsigned __int128;
    for (shift = 0; Wide(1) << shift < divisor;) shift++;
    // Long division, since not every back end divides 128 bits.
    Wide remainder = (Wide(1) << shift) - divisor;
    magic = 0;
    for (uint32_t bit = 0; bit < 8 * sizeof(T); bit++) {
        remainder <<= 1, magic = magic << 1 | (remainder >= divisor);
        if (magic & 1) remainder -= divisor;
    }
    magic++;
}
} // namespace AscendC
