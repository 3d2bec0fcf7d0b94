// How a kernel reads its tiling data and key.
//
// A tiling header registers structures under operators' names. GET_TILING_DATA takes the one whose
// operator is named as the kernel is, or else the only one; overload resolution does the choosing.
#pragma once

namespace optiling {
// Names are alike if they differ only in case and underscores.
constexpr unsigned long __name_hash(const char *name) {
    unsigned long hash = 0;
    for (; *name; name++) hash = *name == '_' ? hash : hash * 131 + (*name | 32);
    return hash;
}
// A structure inside another is registered under a name that ends in "Op", and one for a key under "_KEY".
template <unsigned long Length> constexpr bool __is_secondary(const char (&name)[Length]) {
    unsigned long end = Length - 1;
    while (end > 1 && name[end - 1] >= '0' && name[end - 1] <= '9') end--;
    return name[end - 1] == '_' || (Length > 3 && name[Length - 3] == 'O' && name[Length - 2] == 'p');
}

template <bool IsSecondary> struct __AnyOperator {};
template <> struct __AnyOperator<false> : __AnyOperator<true> {};
template <unsigned long Hash> struct __Operator : __AnyOperator<false> {};
void __tiling_structure(...) __attribute__((unavailable("give the header that defines the tiling data with --tiling")));
} // namespace optiling

#define REGISTER_TILING_DATA_CLASS(name, Structure)                                            \
    Structure __tiling_structure(::optiling::__Operator<::optiling::__name_hash(#name)>,       \
                                 struct __tag_##name * = nullptr);                             \
    Structure __tiling_structure(::optiling::__AnyOperator<::optiling::__is_secondary(#name)>, \
                                 struct __tag_##name * = nullptr);
#define REGISTER_TILING_DEFAULT(Structure) Structure __tiling_structure(::optiling::__AnyOperator<false>, int = 0)

#define GET_TILING_DATA_WITH_STRUCT(Structure, name, address) \
    Structure name;                                           \
    __builtin_memcpy((void *)&name, (const void *)(address), sizeof name)
#define GET_TILING_DATA(name, address) \
    GET_TILING_DATA_WITH_STRUCT(       \
        decltype(__tiling_structure(::optiling::__Operator<::optiling::__name_hash(__func__)>{})), name, address)

// The vendor compiles a kernel once for each key, with this defined.
#ifndef TILING_KEY_VAR
#define TILING_KEY_VAR __atomscope_core_tiling_key()
#endif
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
