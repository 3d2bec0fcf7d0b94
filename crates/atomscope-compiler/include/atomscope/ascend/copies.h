// DataCopy, DataCopyPad, and fills of global memory.
#pragma once

namespace AscendC {
// Gaps run from the end of one block to the start of the next; "stride" is their older name.
struct DataCopyParams {
    uint16_t blockCount = 1, blockLen = 0;
    union {
        uint16_t srcStride = 0, srcGap;
    };
    union {
        uint16_t dstStride = 0, dstGap;
    };
    DataCopyParams() {}
    DataCopyParams(uint16_t count, uint16_t length, uint16_t source_gap, uint16_t destination_gap)
        : blockCount(count), blockLen(length), srcStride(source_gap), dstStride(destination_gap) {}
};

struct DataCopyExtParams {
#if __NPU_ARCH__ == 3510 || __NPU_ARCH__ == 3101 || __NPU_ARCH__ == 5102
    using Gap = int64_t;
#else
    using Gap = uint32_t;
#endif
    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    Gap srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;
    // A list of five is one of these, and a list of four a DataCopyParams.
    DataCopyExtParams() {}
    DataCopyExtParams(uint16_t count, uint32_t length, Gap source_gap, Gap destination_gap, uint32_t reserved)
        : blockCount(count), blockLen(length), srcStride(source_gap), dstStride(destination_gap), rsv(reserved) {}
};

template <class T> struct DataCopyPadExtParams {
    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    T paddingValue = T(0);
};

// Its value is the padding's bits.
struct DataCopyPadParams {
    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    uint64_t paddingValue = 0;
};
} // namespace AscendC

namespace __atomscope {
// Equally spaced runs of bytes, on both sides of a copy.
struct Rows {
    uint32_t count, bytes;
    int64_t to_pitch, from_pitch;

    static Rows of(const AscendC::DataCopyParams &blocks) {
        uint32_t bytes = blocks.blockLen * block_bytes;
        return {blocks.blockCount, bytes, bytes + blocks.dstGap * block_bytes, bytes + blocks.srcGap * block_bytes};
    }

    static Rows of_whole_blocks(uint64_t bytes) {
        if (bytes % block_bytes) __atomscope_event_short_copy(bytes);
        return {1, uint32_t(min(bytes, UINT32_MAX) / block_bytes * block_bytes), 0, 0};
    }

    // The bytes of a local tensor that one side covers, if each row takes up `room`.
    uint64_t span(int64_t pitch, uint64_t room) const {
        require<__AS_FAULT_OUTOFBOUNDS>(count <= 4095 && pitch >= 0,
                                        "a copy has at most 4095 blocks, at rising local addresses");
        return count && bytes ? (count - 1) * pitch + room : 0;
    }
};

template <pipe_t Pipe, class Element> inline void copy(Element *to, const Element *from, Rows rows) {
    size_t boundaries = (size_t)to | (size_t)from | rows.bytes | rows.to_pitch | rows.from_pitch;
    require<__AS_FAULT_MISALIGNED>(boundaries % alignof(Element) == 0,
                                   "a copy's addresses and lengths are whole elements");
    uint32_t mode = Pipe == PIPE_MTE3 ? core().mode : 0, mode_bytes = core().mode_bytes;
    if (mode)
        require<__AS_FAULT_MODE>(!(boundaries & (mode_bytes - 1)),
                                 "an atomic copy is whole elements of the mode's type");
    __atomscope_core_copy_rows((void *)to, (const void *)from, rows.count, rows.bytes, rows.to_pitch, rows.from_pitch,
                               Pipe, mode, mode_bytes, type_number<Element>, alignof(Element));
}

// Writes `count` elements, in each of some rows.
template <pipe_t Pipe, class Element>
inline void fill(Element *start, uint32_t count, Element value, bool is_junk = false, uint32_t rows = 1,
                 int64_t pitch = 0) {
    if (count == 0) return;
    bool is_bad = false;
    for (uint32_t row = 0; row < rows; row++)
        is_bad |= __atomscope_event_write((uint8_t *)start + row * pitch, count, sizeof(Element), Pipe, is_junk);
    if (is_bad || is_junk) return;
    spread(rows * count, [=](uint32_t index) {
        uint32_t row = rows == 1 ? 0 : index / count;
        unwatched((Element *)((uint8_t *)start + row * pitch))[index - row * count] = value;
    });
}

template <class Element> inline uint32_t padded_row_bytes(const AscendC::DataCopyExtParams &blocks) {
    require<__AS_FAULT_MISALIGNED>(blocks.blockLen % sizeof(Element) == 0, "blockLen is a whole number of elements");
    require<__AS_FAULT_OUTOFBOUNDS>(blocks.blockLen < 1 << 21, "blockLen is below 2 MiB");
    return blocks.blockLen;
}
} // namespace __atomscope

namespace AscendC {
#define __AS_DATA_COPY(To, From, Pipe)                                                                            \
    template <class T> inline void DataCopy(const To<T> &to, const From<T> &from, __atomscope::Rows rows, int) {  \
        __atomscope::copy<Pipe>(__AS_SIDE_##To(to, to_pitch), __AS_SIDE_##From(from, from_pitch), rows);          \
    }                                                                                                             \
    template <class T> inline void DataCopy(const To<T> &to, const From<T> &from, const DataCopyParams &blocks) { \
        DataCopy(to, from, __atomscope::Rows::of(blocks), 0);                                                     \
    }                                                                                                             \
    template <class T> inline void DataCopy(const To<T> &to, const From<T> &from, uint32_t count) {               \
        DataCopy(to, from, __atomscope::Rows::of_whole_blocks(uint64_t(count) * sizeof(T)), 0);                   \
    }
#define __AS_SIDE_LocalTensor(tensor, pitch) tensor.__operand(rows.span(rows.pitch, rows.bytes))
#define __AS_SIDE_GlobalTensor(tensor, pitch) tensor.__data
__AS_DATA_COPY(LocalTensor, GlobalTensor, PIPE_MTE2)
__AS_DATA_COPY(GlobalTensor, LocalTensor, PIPE_MTE3)
__AS_DATA_COPY(LocalTensor, LocalTensor, PIPE_V)

// Gaps count bytes in global memory and blocks in local memory, where each row is padded to whole blocks.
template <class T>
inline void DataCopyPad(const GlobalTensor<T> &to, const LocalTensor<T> &from, const DataCopyExtParams &blocks) {
    using namespace __atomscope;
    int64_t bytes = padded_row_bytes<T>(blocks), room = whole_blocks(bytes);
    Rows rows{blocks.blockCount, uint32_t(bytes), bytes + blocks.dstStride,
              room + int64_t(blocks.srcStride) * block_bytes};
    if (rows.count == 1) rows.to_pitch = rows.from_pitch = 0;
    copy<PIPE_MTE3>(to.__data, from.__operand(rows.span(rows.from_pitch, room)), rows);
}

template <class T>
inline void DataCopyPad(const LocalTensor<T> &to, const GlobalTensor<T> &from, const DataCopyExtParams &blocks,
                        const DataCopyPadExtParams<T> &padding) {
    using namespace __atomscope;
    uint32_t left = padding.leftPadding, right = padding.rightPadding;
    require<__AS_FAULT_OUTOFBOUNDS>(max(left, right) * sizeof(T) <= block_bytes, "each padding is at most 32 bytes");
    int64_t bytes = padded_row_bytes<T>(blocks), room = whole_blocks(bytes + (left + right) * sizeof(T));
    Rows rows{blocks.blockCount, uint32_t(bytes), room + int64_t(blocks.dstStride) * block_bytes,
              bytes + blocks.srcStride};
    if (rows.count == 1) rows.to_pitch = rows.from_pitch = 0;
    T *start = to.__operand(rows.span(rows.to_pitch, room));
    if (!bytes) return;
    copy<PIPE_MTE2>(start + left, from.__data, rows);
    uint32_t end = left + bytes / sizeof(T);
    fill<PIPE_MTE2>(start, left, padding.paddingValue, !padding.isPad, rows.count, rows.to_pitch);
    fill<PIPE_MTE2>(start + end, room / sizeof(T) - end, padding.paddingValue, !padding.isPad, rows.count,
                    rows.to_pitch);
}

template <class T>
inline void DataCopyPad(const GlobalTensor<T> &to, const LocalTensor<T> &from, const DataCopyParams &blocks) {
    DataCopyPad(to, from, DataCopyExtParams{blocks.blockCount, blocks.blockLen, blocks.srcGap, blocks.dstGap, 0});
}

template <class T>
inline void DataCopyPad(const LocalTensor<T> &to, const GlobalTensor<T> &from, const DataCopyParams &blocks,
                        const DataCopyPadParams &padding) {
    T value = __atomscope::from_bits<T>(padding.paddingValue);
    DataCopyPad(to, from, DataCopyExtParams{blocks.blockCount, blocks.blockLen, blocks.srcGap, blocks.dstGap, 0},
                DataCopyPadExtParams<T>{padding.isPad, padding.leftPadding, padding.rightPadding, value});
}

// It has landed when it returns.
template <class T>
inline void InitGlobalMemory(const GlobalTensor<T> &to, uint64_t count, __atomscope::Plain<T> value) {
    using namespace __atomscope;
    require<__AS_FAULT_MODE>(!core().mode, "the DMA mode is off while global memory is initialised");
    constexpr uint64_t piece = 1 << 30, own_flag = 1024;
    for (uint64_t done = 0; done < count; done += piece)
        fill<PIPE_MTE3>(to.__data + done, min(count - done, piece), value);
    __atomscope_event_signal(PIPE_MTE3, own_flag);
    __atomscope_event_await(PIPE_S, own_flag);
}
template <class T> inline void InitOutput(const GlobalTensor<T> &to, uint32_t count, __atomscope::Plain<T> value = 0) {
    InitGlobalMemory(to, count, value);
}
} // namespace AscendC
