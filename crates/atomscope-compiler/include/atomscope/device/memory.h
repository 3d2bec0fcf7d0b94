// Loads and stores with a cache hint, and address space tests.
#pragma once

namespace __atomscope {
// A hint that bypasses the nearest cache is how programs poll, so such an access is volatile.
template <class Value> __AS_DEVICE Value load_uncached(const Value *address) {
    constexpr size_t bytes = alignof(Value) < 8 ? alignof(Value) : 8;
    using Word = typename Unsigned<bytes>::type;
    struct {
        Word at[sizeof(Value) / bytes];
    } words;
    for (size_t index = 0; index < sizeof(Value) / bytes; ++index)
        words.at[index] = ((const volatile Word *)address)[index];
    return __builtin_bit_cast(Value, words);
}
} // namespace __atomscope

#define __AS_LOAD(name, expression) \
    template <class Value> __AS_DEVICE Value name(const Value *address) { return expression; }
__AS_LOAD(__ldg, *address)
__AS_LOAD(__ldca, *address)
__AS_LOAD(__ldcs, *address)
__AS_LOAD(__ldlu, *address)
__AS_LOAD(__ldcg, __atomscope::load_uncached(address))
__AS_LOAD(__ldcv, __atomscope::load_uncached(address))

#define __AS_STORE(name) \
    template <class Value> __AS_DEVICE void name(Value *address, __atomscope::Plain<Value> value) { *address = value; }
__AS_STORE(__stwb)
__AS_STORE(__stcg)
__AS_STORE(__stcs)
__AS_STORE(__stwt)

__AS_DEVICE unsigned __isGlobal(const void *address) {
    return __atomscope_space_of((unsigned long)address) == __AS_SPACE_GLOBAL;
}
__AS_DEVICE unsigned __isShared(const void *address) {
    return __atomscope_space_of((unsigned long)address) == __AS_SPACE_SHARED;
}
__AS_DEVICE unsigned __isLocal(const void *address) {
    return __atomscope_space_of((unsigned long)address) == __AS_SPACE_PRIVATE;
}

#define __AS_FETCHES_TEXTURE(name) template <class Texel = float> __device__ Texel name(...) __AS_LACKING("textures");
__AS_FETCHES_TEXTURE(tex1Dfetch)
__AS_FETCHES_TEXTURE(tex1D)
__AS_FETCHES_TEXTURE(tex2D)
__AS_FETCHES_TEXTURE(tex3D)
