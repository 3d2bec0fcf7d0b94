// Views of global and local memory.
#pragma once

namespace AscendC {
enum class TPosition : int32_t {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    LCM = VECCALC,
    TSCM,
    MAX
};
using QuePosition = TPosition;
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };
enum class CacheMode : uint8_t { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT };
enum class CacheRwMode : uint8_t { READ = 1, WRITE, RW };
} // namespace AscendC

namespace __atomscope {
inline void require_vector_memory(AscendC::TPosition position) {
    if (position < AscendC::TPosition::VECIN || position > AscendC::TPosition::VECCALC)
        __atomscope_unsupported("the matrix unit's memory (A1, B1, CO1 and the like)");
}

// An element that the vendor's compiler orders against the other pipes.
template <class Element> inline Element &guarded(Element *element) {
    __atomscope_event_guard(element);
    return *element;
}
} // namespace __atomscope

namespace AscendC {
template <class T> struct GlobalTensor {
    using PrimType = T;
    T *__data = nullptr;
    uint64_t __size = 0;

    void SetGlobalBuffer(T *buffer, uint64_t size = 0) { __data = buffer, __size = size; }
    T *GetPhyAddr(uint64_t offset = 0) const { return __data + offset; }
    uint64_t GetSize() const { return __size; }
    GlobalTensor operator[](uint64_t offset) const { return {__data + offset, __size > offset ? __size - offset : 0}; }
    template <class U> GlobalTensor<U> ReinterpretCast() const { return {(U *)__data, __size * sizeof(T) / sizeof(U)}; }

    T GetValue(uint64_t index) const { return __atomscope::guarded(__data + index); }
    T &operator()(uint64_t index) const { return __atomscope::guarded(__data + index); }
    void SetValue(uint64_t index, T value) const { __data[index] = value; }
    // A hint about speed, which changes no result.
    template <CacheRwMode = CacheRwMode::RW> void SetL2CacheHint(CacheMode) {}
};

template <class T> struct LocalTensor {
    using PrimType = T;
    T *__data = nullptr;
    // The bytes from here to the end of the buffer, which are negative past it, and those that GetSize counts.
    int64_t __room = 0;
    uint32_t __bytes = 0;

    LocalTensor() = default;
    LocalTensor(void *data, int64_t room, uint32_t bytes, int) : __data((T *)data), __room(room), __bytes(bytes) {}
    LocalTensor(TPosition position, uint32_t address, uint32_t count)
        : __room(uint64_t(count) * sizeof(T)), __bytes(__room) {
        using namespace __atomscope;
        require_vector_memory(position);
        require<__AS_FAULT_MISALIGNED>(address % block_bytes == 0, "a local tensor starts at a multiple of 32 bytes");
        require<__AS_FAULT_OUTOFBOUNDS>(address + __room <= local_bytes, "the tensor fits in the core's local memory");
        __room = whole_blocks(__room);
        // Tensors that the program places may overlap, so they all go to the same memory.
        __data = (T *)__atomscope_core_buffer(address, local_bytes);
    }

    T *GetPhyAddr(uint32_t offset = 0) const { return __data + offset; }
    uint32_t GetSize() const { return __bytes / sizeof(T); }
    uint32_t GetLength() const { return __bytes; }
    void SetSize(uint32_t count) { __bytes = count * sizeof(T); }
    LocalTensor operator[](uint32_t offset) const {
        int64_t skipped = int64_t(offset) * sizeof(T);
        return {__data + offset, __room - skipped, uint32_t(max(__bytes - skipped, 0)), 0};
    }
    template <class U> LocalTensor<U> ReinterpretCast() const { return {__data, __room, __bytes, 0}; }

    T &operator()(uint32_t index) const {
        __atomscope::require<__AS_FAULT_OUTOFBOUNDS>((int64_t(index) + 1) * int64_t(sizeof(T)) <= __room,
                                                     "the index lies inside the local tensor's buffer");
        return __atomscope::guarded(__data + index);
    }
    // Volatile, so that a core which polls global memory through copies gives way to the others.
    T GetValue(uint32_t index) const {
        return __atomscope::from_bits<T>((volatile __atomscope::Bits<T> &)(*this)(index));
    }
    template <class Value> void SetValue(uint32_t index, Value value) const { (*this)(index) = T(value); }

    // The start of so many bytes for a copy or a vector operation.
    T *__operand(uint64_t bytes) const {
        using namespace __atomscope;
        require<__AS_FAULT_MISALIGNED>((size_t)__data % block_bytes == 0,
                                       "a local tensor starts at a multiple of 32 bytes");
        require<__AS_FAULT_OUTOFBOUNDS>(bytes <= uint64_t(max(__room, 0)),
                                        "the operation fits in the local tensor's buffer");
        return __data;
    }
};

template <Hardware Memory = Hardware::UB> class LocalMemAllocator {
    uint32_t next = 0;

public:
    LocalMemAllocator() {
        if (Memory != Hardware::UB) __atomscope::require_vector_memory(TPosition::A1);
    }
    uint32_t GetCurAddr() const { return next; }
    template <class T> LocalTensor<T> Alloc(uint32_t count) {
        using namespace __atomscope;
        uint64_t start = next, room = whole_blocks(uint64_t(count) * sizeof(T));
        require<__AS_FAULT_OUTOFBOUNDS>(start + room <= local_bytes, "the tensor fits in the core's local memory");
        next += room;
        return {__atomscope_core_buffer(start, next), int64_t(room), uint32_t(count * sizeof(T)), 0};
    }
    template <class T, uint32_t Count> LocalTensor<T> Alloc() { return Alloc<T>(Count); }
    template <TPosition, class T> LocalTensor<T> Alloc(uint32_t count) { return Alloc<T>(count); }
    template <TPosition, class T, uint32_t Count> LocalTensor<T> Alloc() { return Alloc<T>(Count); }
};
} // namespace AscendC
