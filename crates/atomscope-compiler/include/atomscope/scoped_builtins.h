// clang's __hip_atomic_* and __scoped_atomic_* keep their type checks, but would lose their scope, so the
// pointer carries it. Each language defines __AS_TAGGED(family, cell, scope) to give that pointer.
#pragma once

// The builtin sees a constant scope too, only so that clang rejects an invalid one with the file's other errors.
#define __AS_HIP(builtin, scope, cell, ...)                         \
    builtin(__AS_TAGGED(__AS_FAMILY_HIP, cell, scope), __VA_ARGS__, \
            __builtin_choose_expr(__builtin_constant_p(scope), scope, 1))
#define __hip_atomic_load(p, o, s) __AS_HIP(__hip_atomic_load, s, p, o)
#define __hip_atomic_store(p, v, o, s) __AS_HIP(__hip_atomic_store, s, p, v, o)
#define __hip_atomic_exchange(p, v, o, s) __AS_HIP(__hip_atomic_exchange, s, p, v, o)
#define __hip_atomic_compare_exchange_strong(p, e, v, o, f, s) \
    __AS_HIP(__hip_atomic_compare_exchange_strong, s, p, e, v, o, f)
#define __hip_atomic_compare_exchange_weak(p, e, v, o, f, s) \
    __AS_HIP(__hip_atomic_compare_exchange_weak, s, p, e, v, o, f)
#define __hip_atomic_fetch_add(p, v, o, s) __AS_HIP(__hip_atomic_fetch_add, s, p, v, o)
#define __hip_atomic_fetch_sub(p, v, o, s) __AS_HIP(__hip_atomic_fetch_sub, s, p, v, o)
#define __hip_atomic_fetch_and(p, v, o, s) __AS_HIP(__hip_atomic_fetch_and, s, p, v, o)
#define __hip_atomic_fetch_or(p, v, o, s) __AS_HIP(__hip_atomic_fetch_or, s, p, v, o)
#define __hip_atomic_fetch_xor(p, v, o, s) __AS_HIP(__hip_atomic_fetch_xor, s, p, v, o)
#define __hip_atomic_fetch_min(p, v, o, s) __AS_HIP(__hip_atomic_fetch_min, s, p, v, o)
#define __hip_atomic_fetch_max(p, v, o, s) __AS_HIP(__hip_atomic_fetch_max, s, p, v, o)

#define __AS_SCOPED(builtin, scope, cell, ...) \
    builtin(__AS_TAGGED(__AS_FAMILY_SCOPED, cell, scope), __VA_ARGS__, __MEMORY_SCOPE_SYSTEM)
#define __scoped_atomic_load_n(p, o, s) __AS_SCOPED(__scoped_atomic_load_n, s, p, o)
#define __scoped_atomic_load(p, r, o, s) __AS_SCOPED(__scoped_atomic_load, s, p, r, o)
#define __scoped_atomic_store_n(p, v, o, s) __AS_SCOPED(__scoped_atomic_store_n, s, p, v, o)
#define __scoped_atomic_store(p, v, o, s) __AS_SCOPED(__scoped_atomic_store, s, p, v, o)
#define __scoped_atomic_exchange_n(p, v, o, s) __AS_SCOPED(__scoped_atomic_exchange_n, s, p, v, o)
#define __scoped_atomic_exchange(p, v, r, o, s) __AS_SCOPED(__scoped_atomic_exchange, s, p, v, r, o)
#define __scoped_atomic_compare_exchange_n(p, e, v, w, o, f, s) \
    __AS_SCOPED(__scoped_atomic_compare_exchange_n, s, p, e, v, w, o, f)
#define __scoped_atomic_compare_exchange(p, e, v, w, o, f, s) \
    __AS_SCOPED(__scoped_atomic_compare_exchange, s, p, e, v, w, o, f)
#define __scoped_atomic_fetch_add(p, v, o, s) __AS_SCOPED(__scoped_atomic_fetch_add, s, p, v, o)
#define __scoped_atomic_add_fetch(p, v, o, s) __AS_SCOPED(__scoped_atomic_add_fetch, s, p, v, o)
#define __scoped_atomic_fetch_sub(p, v, o, s) __AS_SCOPED(__scoped_atomic_fetch_sub, s, p, v, o)
#define __scoped_atomic_sub_fetch(p, v, o, s) __AS_SCOPED(__scoped_atomic_sub_fetch, s, p, v, o)
#define __scoped_atomic_fetch_and(p, v, o, s) __AS_SCOPED(__scoped_atomic_fetch_and, s, p, v, o)
#define __scoped_atomic_and_fetch(p, v, o, s) __AS_SCOPED(__scoped_atomic_and_fetch, s, p, v, o)
#define __scoped_atomic_fetch_or(p, v, o, s) __AS_SCOPED(__scoped_atomic_fetch_or, s, p, v, o)
#define __scoped_atomic_or_fetch(p, v, o, s) __AS_SCOPED(__scoped_atomic_or_fetch, s, p, v, o)
#define __scoped_atomic_fetch_xor(p, v, o, s) __AS_SCOPED(__scoped_atomic_fetch_xor, s, p, v, o)
#define __scoped_atomic_xor_fetch(p, v, o, s) __AS_SCOPED(__scoped_atomic_xor_fetch, s, p, v, o)
#define __scoped_atomic_fetch_nand(p, v, o, s) __AS_SCOPED(__scoped_atomic_fetch_nand, s, p, v, o)
#define __scoped_atomic_nand_fetch(p, v, o, s) __AS_SCOPED(__scoped_atomic_nand_fetch, s, p, v, o)
#define __scoped_atomic_fetch_min(p, v, o, s) __AS_SCOPED(__scoped_atomic_fetch_min, s, p, v, o)
#define __scoped_atomic_min_fetch(p, v, o, s) __AS_SCOPED(__scoped_atomic_min_fetch, s, p, v, o)
#define __scoped_atomic_fetch_max(p, v, o, s) __AS_SCOPED(__scoped_atomic_fetch_max, s, p, v, o)
#define __scoped_atomic_max_fetch(p, v, o, s) __AS_SCOPED(__scoped_atomic_max_fetch, s, p, v, o)
#define __scoped_atomic_fetch_uinc(p, v, o, s) __AS_SCOPED(__scoped_atomic_fetch_uinc, s, p, v, o)
#define __scoped_atomic_fetch_udec(p, v, o, s) __AS_SCOPED(__scoped_atomic_fetch_udec, s, p, v, o)
#define __scoped_atomic_thread_fence(o, s) \
    __atomscope_fence(o, __atomscope_scope(__AS_FAMILY_SCOPED, s), __AS_ORDERS_ALL)
