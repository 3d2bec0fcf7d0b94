// Vector operations that cross elements: comparisons into bit masks, selection, gathers and reductions.
#pragma once

namespace AscendC {
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
} // namespace AscendC

namespace __atomscope {
// These tell the checker. What is written is initialised where all that was read for it is.
template <class Element> inline Element *read(const LocalTensor<Element> &tensor, uint64_t count) {
    note_operand(tensor.__operand(count * sizeof(Element)), count);
    return unwatched(tensor.__data);
}
template <class Element> inline Element *written(const LocalTensor<Element> &tensor, uint64_t count) {
    note_result(tensor.__operand(count * sizeof(Element)), count);
    return unwatched(tensor.__data);
}
// For an operand of which each result needs only a part, so that junk in the rest must not spread.
template <class Element> inline Element *consulted(const LocalTensor<Element> &tensor, uint64_t count) {
    note_operand(tensor.__operand(count * sizeof(Element)), count, /*junk_is_harmless=*/true);
    return unwatched(tensor.__data);
}

template <class Number> inline bool compares(Number x, Number y, AscendC::CMPMODE mode) {
    using AscendC::CMPMODE;
    return mode == CMPMODE::LT   ? x < y
           : mode == CMPMODE::GT ? x > y
           : mode == CMPMODE::EQ ? x == y
           : mode == CMPMODE::LE ? x <= y
           : mode == CMPMODE::GE ? x >= y
                                 : x != y;
}

template <class Bits, class Test> inline void write_bits(const LocalTensor<Bits> &to, uint32_t count, Test test) {
    uint8_t *bytes = written(to.template ReinterpretCast<uint8_t>(), (count + 7) / 8);
    spread((count + 7) / 8, [=](uint32_t index) {
        uint8_t byte = 0;
        for (uint32_t bit = 0; bit < min(8u, count - 8 * index); bit++) byte |= test(8 * index + bit) << bit;
        bytes[index] = byte;
    });
}

template <class Element, class Bits, class Otherwise>
inline void select(const LocalTensor<Element> &to, const LocalTensor<Bits> &mask, const LocalTensor<Element> &chosen,
                   uint32_t count, AscendC::SELMODE mode, Otherwise otherwise) {
    // In this mode, one repeat's mask serves them all.
    uint32_t period = mode == AscendC::SELMODE::VSEL_CMPMASK_SPR ? min(count, 256 / sizeof(Element)) : count;
    const uint8_t *bits = consulted(mask.template ReinterpretCast<uint8_t>(), (period + 7) / 8);
    Element *from = consulted(chosen, count), *result = written(to, count);
    spread(count, [=](uint32_t index) {
        result[index] = bits[index % period / 8] >> index % 8 & 1 ? from[index] : otherwise(index);
    });
}

// The extreme's index, if it is wanted, follows it as the bits of an element.
template <class Element, class Wins>
inline void reduce_to_extreme(const LocalTensor<Element> &to, const LocalTensor<Element> &from, int32_t count,
                              bool with_index, Wins wins) {
    Element *values = read(from, max(count, 1)), *result = written(to, 1 + with_index);
    uint32_t best = 0;
    for (int32_t index = 1; index < count; index++)
        if (values[best] == values[best] && (values[index] != values[index] || wins(values[index], values[best])))
            best = index;
    result[0] = values[best];
    if (with_index) result[1] = from_bits<Element>(best);
}
} // namespace __atomscope

namespace AscendC {
template <class T, class U>
inline void Compare(const LocalTensor<U> &to, const LocalTensor<T> &left, const LocalTensor<T> &right, CMPMODE mode,
                    uint32_t count) {
    T *x = __atomscope::consulted(left, count), *y = __atomscope::consulted(right, count);
    __atomscope::write_bits(to, count, [=](uint32_t index) { return __atomscope::compares(x[index], y[index], mode); });
}
template <class T, class U>
inline void CompareScalar(const LocalTensor<U> &to, const LocalTensor<T> &left, __atomscope::Plain<T> y, CMPMODE mode,
                          uint32_t count) {
    T *x = __atomscope::consulted(left, count);
    __atomscope::write_bits(to, count, [=](uint32_t index) { return __atomscope::compares(x[index], y, mode); });
}

template <class T, class U>
inline void Select(const LocalTensor<T> &to, const LocalTensor<U> &mask, const LocalTensor<T> &chosen,
                   const LocalTensor<T> &otherwise, SELMODE mode, uint32_t count) {
    T *others = __atomscope::consulted(otherwise, count);
    __atomscope::select(to, mask, chosen, count, mode, [=](uint32_t index) { return others[index]; });
}
template <class T, class U>
inline void Select(const LocalTensor<T> &to, const LocalTensor<U> &mask, const LocalTensor<T> &chosen,
                   __atomscope::Plain<T> otherwise, SELMODE mode, uint32_t count) {
    __atomscope::select(to, mask, chosen, count, mode, [=](uint32_t) { return otherwise; });
}

template <class T> inline void CreateVecIndex(const LocalTensor<T> &to, __atomscope::Plain<T> first, uint32_t count) {
    T *result = __atomscope::written(to, count);
    __atomscope::spread(count, [=](uint32_t index) { result[index] = T(__atomscope::operand(first) + index); });
}

// Sums in order, and 16-bit floats as floats. The work tensors go unused.
template <class T>
inline void ReduceSum(const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<T> &, int32_t count) {
    T *values = __atomscope::read(from, count), *result = __atomscope::written(to, 1);
    auto sum = __atomscope::operand(T(0));
    for (int32_t index = 0; index < count; index++) sum += __atomscope::operand(values[index]);
    *result = T(sum);
}
template <class T>
inline void ReduceMax(const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<T> &, int32_t count,
                      bool with_index = false) {
    __atomscope::reduce_to_extreme(to, from, count, with_index, [](T x, T y) { return x > y; });
}
template <class T>
inline void ReduceMin(const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<T> &, int32_t count,
                      bool with_index = false) {
    __atomscope::reduce_to_extreme(to, from, count, with_index, [](T x, T y) { return x < y; });
}
} // namespace AscendC
