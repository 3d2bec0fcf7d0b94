// A 16-bit float, a pair of them, and their conversions. The including header defines:
//   __AS_HALF, __AS_PAIR      the types, whose plain twins are __AS_HALF_RAW and __AS_PAIR_RAW
//   __AS_NAME(before, after)  a function name with the format's word in the middle
//   __AS_WIDEN, __AS_NARROW   bits to float, and float to bits with rounding to nearest

struct __AS_HALF {
    unsigned short __x;

    __AS_HALF() = default;
    __AS_BOTH constexpr __AS_HALF(__AS_HALF_RAW raw) : __x(raw.x) {}
    __AS_BOTH __AS_HALF(float x) : __x(__AS_NARROW(x)) {}
    template <class Number, __AS_IF_SCALAR(Number)>
    __AS_BOTH __AS_HALF(Number x) : __AS_HALF(__atomscope::to_odd(+x)) {}

    __AS_BOTH operator __AS_HALF_RAW() const { return {__x}; }
    __AS_BOTH operator float() const { return __AS_WIDEN(__x); }
    __AS_BOTH operator float() const volatile { return __AS_WIDEN(__x); }
    // As templates, these leave the type trivially copyable.
    template <class = void> __AS_BOTH __AS_HALF(const volatile __AS_HALF &other) : __x(other.__x) {}
    template <class = void> __AS_BOTH void operator=(__AS_HALF other) volatile { __x = other.__x; }
};

struct __align__(4) __AS_PAIR {
    __AS_HALF x, y;

    __AS_PAIR() = default;
    __AS_BOTH constexpr __AS_PAIR(const __AS_HALF &x, const __AS_HALF &y) : x(x), y(y) {}
    __AS_BOTH constexpr __AS_PAIR(__AS_PAIR_RAW raw) : x(__AS_HALF_RAW{raw.x}), y(__AS_HALF_RAW{raw.y}) {}
#ifdef __ATOMSCOPE_HIP__
    template <class Number, __AS_IF_SCALAR(Number)> __AS_BOTH explicit __AS_PAIR(Number both) : x(both), y(both) {}
#endif
    __AS_BOTH operator __AS_PAIR_RAW() const { return {x.__x, y.__x}; }
};

__AS_BOTH float __AS_NAME(__, 2float)(__AS_HALF x) { return x; }
__AS_BOTH __AS_HALF __AS_NAME(__float2, )(float x) { return x; }
__AS_BOTH __AS_HALF __AS_NAME(__double2, )(double x) { return x; }
__AS_BOTH short __AS_NAME(__, _as_short)(__AS_HALF x) { return x.__x; }
__AS_BOTH unsigned short __AS_NAME(__, _as_ushort)(__AS_HALF x) { return x.__x; }
__AS_BOTH __AS_HALF __AS_NAME(__ushort_as_, )(unsigned short bits) { return __AS_HALF_RAW{bits}; }
__AS_BOTH __AS_HALF __AS_NAME(__short_as_, )(short bits) { return __AS_HALF_RAW{(unsigned short)bits}; }

#define __AS_TO_HALF(suffix, mode, from, From) \
    __AS_BOTH __AS_HALF __AS_NAME(__##from##2, suffix)(From x) { return __atomscope::to_narrow<__AS_HALF, mode>(x); }
#define __AS_FROM_HALF(suffix, mode, to, To) \
    __AS_BOTH To __AS_NAME(__, 2##to##suffix)(__AS_HALF x) { return __atomscope::to_integer<To, mode>(float(x)); }
#define __AS_HALF_CONVERSIONS(name, Integer)    \
    __AS_EACH_MODE(__AS_TO_HALF, name, Integer) \
    __AS_EACH_MODE(__AS_FROM_HALF, name, Integer)
__AS_EACH_MODE(__AS_TO_HALF, float, float)
__AS_HALF_CONVERSIONS(short, short)
__AS_HALF_CONVERSIONS(ushort, unsigned short)
__AS_HALF_CONVERSIONS(int, int)
__AS_HALF_CONVERSIONS(uint, unsigned)
__AS_HALF_CONVERSIONS(ll, long long)
__AS_HALF_CONVERSIONS(ull, unsigned long long)

__AS_BOTH __AS_PAIR __AS_NAME(make_, 2)(__AS_HALF x, __AS_HALF y) { return {x, y}; }
__AS_BOTH __AS_PAIR __AS_NAME(__halves2, 2)(__AS_HALF x, __AS_HALF y) { return {x, y}; }
__AS_BOTH __AS_PAIR __AS_NAME(__floats2, 2_rn)(float x, float y) { return {x, y}; }
__AS_BOTH __AS_PAIR __AS_NAME(__float2, 2_rn)(float x) { return {x, x}; }
__AS_BOTH __AS_PAIR __AS_NAME(__float22, 2_rn)(float2 pair) { return {pair.x, pair.y}; }
__AS_BOTH float2 __AS_NAME(__, 22float2)(__AS_PAIR pair) { return make_float2(pair.x, pair.y); }
__AS_BOTH float __low2float(__AS_PAIR pair) { return pair.x; }
__AS_BOTH float __high2float(__AS_PAIR pair) { return pair.y; }
__AS_BOTH __AS_HALF __AS_NAME(__low2, )(__AS_PAIR pair) { return pair.x; }
__AS_BOTH __AS_HALF __AS_NAME(__high2, )(__AS_PAIR pair) { return pair.y; }
__AS_BOTH __AS_PAIR __AS_NAME(__low2, 2)(__AS_PAIR pair) { return {pair.x, pair.x}; }
__AS_BOTH __AS_PAIR __AS_NAME(__high2, 2)(__AS_PAIR pair) { return {pair.y, pair.y}; }
__AS_BOTH __AS_PAIR __AS_NAME(__lows2, 2)(__AS_PAIR first, __AS_PAIR second) { return {first.x, second.x}; }
__AS_BOTH __AS_PAIR __AS_NAME(__highs2, 2)(__AS_PAIR first, __AS_PAIR second) { return {first.y, second.y}; }
__AS_BOTH __AS_PAIR __lowhigh2highlow(__AS_PAIR pair) { return {pair.y, pair.x}; }
