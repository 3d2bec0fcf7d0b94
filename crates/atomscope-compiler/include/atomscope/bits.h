// Values as unsigned integers of their width, and a few traits that save including <type_traits>.
#pragma once

#include <atomscope/qualifiers.h>
#include <stddef.h>
// A build may compile its host files with g++.
#ifndef __clang__
#include <type_traits>
#endif

namespace __atomscope {
template <class Value> struct Same {
    using type = Value;
};
template <class Value> struct Same<const Value> : Same<Value> {};
template <class Value> struct Same<volatile Value> : Same<Value> {};
template <class Value> struct Same<const volatile Value> : Same<Value> {};
// A type without its qualifiers, which also takes no part in deduction.
template <class Value> using Plain = typename Same<Value>::type;

template <bool, class Result = int> struct If {};
template <class Result> struct If<true, Result> {
    using type = Result;
};
#define __AS_IF(...) typename __atomscope::If<(__VA_ARGS__)>::type = 0
#ifdef __clang__
#define __AS_IF_SCALAR(Scalar) __AS_IF(__is_arithmetic(Scalar) || __is_enum(Scalar))
#else
#define __AS_IF_SCALAR(Scalar) __AS_IF(std::is_arithmetic<Scalar>::value || __is_enum(Scalar))
#endif

template <size_t Bytes> struct Unsigned;
template <> struct Unsigned<1> {
    using type = unsigned char;
};
template <> struct Unsigned<2> {
    using type = unsigned short;
};
template <> struct Unsigned<4> {
    using type = unsigned;
};
template <> struct Unsigned<8> {
    using type = unsigned long;
};
template <> struct Unsigned<16> {
    using type = unsigned __int128;
};
template <class Value> using Bits = typename Unsigned<sizeof(Value)>::type;

template <class Value> __AS_BOTH Bits<Value> bits_of(Value value) { return __builtin_bit_cast(Bits<Value>, value); }
template <class Value> __AS_BOTH Value from_bits(Bits<Value> bits) { return __builtin_bit_cast(Value, bits); }

// These keep a structure's padding, which passing or returning it may lose.
template <class Value> __AS_BOTH Bits<Value> bits_at(const Value *place) {
    return __builtin_bit_cast(Bits<Value>, *place);
}
template <class Value> __AS_BOTH void set_bits_at(Value *place, Bits<Value> bits) {
    __builtin_memcpy((void *)place, &bits, sizeof bits);
}
} // namespace __atomscope
