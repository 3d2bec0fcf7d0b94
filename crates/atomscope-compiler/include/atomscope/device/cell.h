// Typed access to the atomic markers. Every vendor spelling is a call of `apply` or `compare_exchange`.
#pragma once

#include <atomscope/bits.h>

namespace __atomscope {
template <int TypeNumber> struct Typed {
    static constexpr int value = TypeNumber;
};
// Anything that is not a known number is bits of its width.
template <class Value, bool IsEnum = __is_enum(Value)>
struct TypeOf : Typed<sizeof(Value) == 1   ? (__is_signed(Value) ? __AS_TYPE_I8 : __AS_TYPE_U8)
                      : sizeof(Value) == 2 ? (__is_signed(Value) ? __AS_TYPE_I16 : __AS_TYPE_U16)
                      : sizeof(Value) == 4 ? (__is_signed(Value) ? __AS_TYPE_I32 : __AS_TYPE_U32)
                      : sizeof(Value) == 8 ? (__is_signed(Value) ? __AS_TYPE_I64 : __AS_TYPE_U64)
                                           : __AS_TYPE_B128> {};
template <class Value> struct TypeOf<Value, true> : TypeOf<__underlying_type(Value)> {};
template <class Value> struct TypeOf<_Atomic(Value), false> : TypeOf<Value> {};
template <> struct TypeOf<float> : Typed<__AS_TYPE_F32> {};
template <> struct TypeOf<double> : Typed<__AS_TYPE_F64> {};
template <> struct TypeOf<_Float16> : Typed<__AS_TYPE_F16> {};
template <> struct TypeOf<__bf16> : Typed<__AS_TYPE_BF16> {};

template <int Op, int TypeNumber, int Flavor, class Word>
__AS_DEVICE Word marker(const volatile void *cell, Word operand, Word expected, int order, int failure_order,
                        int scope) {
    if constexpr (sizeof(Word) == 16)
        return __atomscope_atomic_wide(Op, TypeNumber, Flavor, (unsigned long)cell, operand, expected, order,
                                       failure_order, scope, 0);
    else
        return __atomscope_atomic(Op, TypeNumber, Flavor, (unsigned long)cell, operand, expected, order, failure_order,
                                  scope, 0);
}

// Any operation that takes one operand. Returns the old value.
template <int Op, int Flavor = __AS_FLAVOR_PLAIN, class Value>
__AS_DEVICE Plain<Value> apply(Value *cell, Plain<Value> operand, int order, int scope) {
    static_assert(Op < __AS_OP_ADD || __is_scalar(Value) || TypeOf<Plain<Value>>::value > __AS_TYPE_B128,
                  "there is no atomic arithmetic on this type");
    return from_bits<Plain<Value>>(marker<Op, TypeOf<Plain<Value>>::value, Flavor, Bits<Value>>(
        cell, bits_of(operand), 0, order, __ATOMIC_RELAXED, scope));
}

template <class Value> __AS_DEVICE Plain<Value> load(Value *cell, int order, int scope) {
    return apply<__AS_OP_LOAD>(cell, from_bits<Plain<Value>>(0), order, scope);
}

// Returns the old value.
template <class Value>
__AS_DEVICE Plain<Value> compare_and_swap(Value *cell, Plain<Value> expected, Plain<Value> desired, int order,
                                          int failure_order, int scope) {
    return from_bits<Plain<Value>>(marker<__AS_OP_CAS, TypeOf<Plain<Value>>::value, __AS_FLAVOR_PLAIN>(
        cell, bits_of(desired), bits_of(expected), order, failure_order, scope));
}

// C++'s form, which writes `expected` only on failure. NVIDIA's weak forms are strong too.
template <class Value>
__AS_DEVICE bool compare_exchange(Value *cell, Plain<Value> *expected, Plain<Value> desired, int order,
                                  int failure_order, int scope) {
    Bits<Value> guess = bits_at(expected);
    Bits<Value> old = marker<__AS_OP_CAS, TypeOf<Plain<Value>>::value, __AS_FLAVOR_PLAIN>(cell, bits_of(desired), guess,
                                                                                          order, failure_order, scope);
    if (old == guess) return true;
    set_bits_at(expected, old);
    return false;
}
} // namespace __atomscope
