// CUDA's arithmetic on the bytes or halves of a word.
#pragma once

namespace __atomscope {
template <class Byte> __AS_DEVICE unsigned dot4(unsigned x, unsigned y, unsigned sum) {
    for (int shift = 0; shift < 32; shift += 8) sum += Byte(x >> shift) * Byte(y >> shift);
    return sum;
}

template <class Part> __AS_DEVICE int clamp_to(int x) {
    constexpr int least = __is_signed(Part) ? -(1 << (sizeof(Part) * 8 - 1)) : 0;
    return min(max(x, least), least + (1 << sizeof(Part) * 8) - 1);
}
} // namespace __atomscope

__AS_DEVICE int __dp4a(int x, int y, int sum) { return __atomscope::dot4<signed char>(x, y, sum); }
__AS_DEVICE unsigned __dp4a(unsigned x, unsigned y, unsigned sum) {
    return __atomscope::dot4<unsigned char>(x, y, sum);
}
__AS_DEVICE int __dp4a(char4 x, char4 y, int sum) {
    return __dp4a((int)__atomscope::bits_of(x), (int)__atomscope::bits_of(y), sum);
}
__AS_DEVICE unsigned __dp4a(uchar4 x, uchar4 y, unsigned sum) {
    return __dp4a(__atomscope::bits_of(x), __atomscope::bits_of(y), sum);
}

// As templates, they cost little to parse.
#define __AS_PACKED(name, Element, expression)                                                 \
    template <class Part = Element> __AS_DEVICE unsigned name(unsigned left, unsigned right) { \
        unsigned result = 0;                                                                   \
        for (unsigned shift = 0; shift < 32; shift += sizeof(Part) * 8) {                      \
            int x = Part(left >> shift), y = Part(right >> shift);                             \
            result |= unsigned(__atomscope::Bits<Part>(expression)) << shift;                  \
        }                                                                                      \
        return result;                                                                         \
    }
#define __AS_PACKED_UNSIGNED(name, expression) \
    __AS_PACKED(name##4, unsigned char, expression) __AS_PACKED(name##2, unsigned short, expression)
#define __AS_PACKED_SIGNED(name, expression) \
    __AS_PACKED(name##4, signed char, expression) __AS_PACKED(name##2, short, expression)
#define __AS_PACKED_BOTH(name, expression) \
    __AS_PACKED_UNSIGNED(name##u, expression) __AS_PACKED_SIGNED(name##s, expression)

__AS_PACKED_UNSIGNED(__vadd, x + y)
__AS_PACKED_UNSIGNED(__vsub, x - y)
__AS_PACKED_UNSIGNED(__vaddus, __atomscope::clamp_to<Part>(x + y))
__AS_PACKED_UNSIGNED(__vsubus, __atomscope::clamp_to<Part>(x - y))
__AS_PACKED_SIGNED(__vaddss, __atomscope::clamp_to<Part>(x + y))
__AS_PACKED_SIGNED(__vsubss, __atomscope::clamp_to<Part>(x - y))
__AS_PACKED_UNSIGNED(__vcmpeq, -(x == y))
__AS_PACKED_UNSIGNED(__vcmpne, -(x != y))
__AS_PACKED_BOTH(__vmin, min(x, y))
__AS_PACKED_BOTH(__vmax, max(x, y))
__AS_PACKED_BOTH(__vabsdiff, abs(x - y))
__AS_PACKED_BOTH(__vcmplt, -(x < y))
__AS_PACKED_BOTH(__vcmple, -(x <= y))
__AS_PACKED_BOTH(__vcmpgt, -(x > y))
__AS_PACKED_BOTH(__vcmpge, -(x >= y))
