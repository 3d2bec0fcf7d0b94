// The atomics that take an order and a scope: __hip_atomic_*, __scoped_atomic_*, __opencl_atomic_* and __nv_atomic_*.
#pragma once

#ifdef __ATOMSCOPE_DEVICE__
namespace __atomscope {
template <int Family, class Value> __AS_BOTH Value *scoped(Value *cell, int scope) {
    return (Value *)__atomscope_scoped((const volatile void *)cell, __atomscope_scope(Family, scope),
                                       TypeOf<Plain<Value>>::value);
}
} // namespace __atomscope

#define __AS_TAGGED(family, cell, scope) ::__atomscope::scoped<family>(cell, scope)
#include <atomscope/scoped_builtins.h>

#define __AS_OPENCL(builtin, scope, cell, ...) \
    builtin(__AS_TAGGED(__AS_FAMILY_OPENCL, cell, scope), __VA_ARGS__, __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES)
#define __opencl_atomic_load(p, o, s) __AS_OPENCL(__opencl_atomic_load, s, p, o)
#define __opencl_atomic_store(p, v, o, s) __AS_OPENCL(__opencl_atomic_store, s, p, v, o)
#define __opencl_atomic_exchange(p, v, o, s) __AS_OPENCL(__opencl_atomic_exchange, s, p, v, o)
#define __opencl_atomic_compare_exchange_strong(p, e, v, o, f, s) \
    __AS_OPENCL(__opencl_atomic_compare_exchange_strong, s, p, e, v, o, f)
#define __opencl_atomic_compare_exchange_weak(p, e, v, o, f, s) \
    __AS_OPENCL(__opencl_atomic_compare_exchange_weak, s, p, e, v, o, f)
#define __opencl_atomic_fetch_add(p, v, o, s) __AS_OPENCL(__opencl_atomic_fetch_add, s, p, v, o)
#define __opencl_atomic_fetch_sub(p, v, o, s) __AS_OPENCL(__opencl_atomic_fetch_sub, s, p, v, o)
#define __opencl_atomic_fetch_and(p, v, o, s) __AS_OPENCL(__opencl_atomic_fetch_and, s, p, v, o)
#define __opencl_atomic_fetch_or(p, v, o, s) __AS_OPENCL(__opencl_atomic_fetch_or, s, p, v, o)
#define __opencl_atomic_fetch_xor(p, v, o, s) __AS_OPENCL(__opencl_atomic_fetch_xor, s, p, v, o)
#define __opencl_atomic_fetch_min(p, v, o, s) __AS_OPENCL(__opencl_atomic_fetch_min, s, p, v, o)
#define __opencl_atomic_fetch_max(p, v, o, s) __AS_OPENCL(__opencl_atomic_fetch_max, s, p, v, o)
#endif

#ifdef __ATOMSCOPE_CUDA__
enum {
    __NV_ATOMIC_RELAXED,
    __NV_ATOMIC_CONSUME,
    __NV_ATOMIC_ACQUIRE,
    __NV_ATOMIC_RELEASE,
    __NV_ATOMIC_ACQ_REL,
    __NV_ATOMIC_SEQ_CST
};
enum {
    __NV_THREAD_SCOPE_THREAD,
    __NV_THREAD_SCOPE_BLOCK,
    __NV_THREAD_SCOPE_CLUSTER,
    __NV_THREAD_SCOPE_DEVICE,
    __NV_THREAD_SCOPE_SYSTEM
};

#define __AS_NV_MODES int order, int scope = __NV_THREAD_SCOPE_SYSTEM
#define __AS_NV_SCOPE __atomscope_scope(__AS_FAMILY_NV, scope)
#define __AS_NV_UPDATE(Result, name, op)                                                                            \
    template <class Value> __AS_DEVICE Result name(Value *cell, __atomscope::Plain<Value> operand, __AS_NV_MODES) { \
        return (Result)__atomscope::apply<op>(cell, operand, order, __AS_NV_SCOPE);                       \
    }
#define __AS_NV_PAIR(name, op)                                              \
    __AS_NV_UPDATE(__atomscope::Plain<Value>, __nv_atomic_fetch_##name, op) \
    __AS_NV_UPDATE(void, __nv_atomic_##name, op)

__AS_NV_PAIR(add, __AS_OP_ADD)
__AS_NV_PAIR(sub, __AS_OP_SUB)
__AS_NV_PAIR(and, __AS_OP_AND)
__AS_NV_PAIR(or, __AS_OP_OR)
__AS_NV_PAIR(xor, __AS_OP_XOR)
__AS_NV_PAIR(min, __AS_OP_MIN)
__AS_NV_PAIR(max, __AS_OP_MAX)
__AS_NV_UPDATE(void, __nv_atomic_store_n, __AS_OP_STORE)
__AS_NV_UPDATE(__atomscope::Plain<Value>, __nv_atomic_exchange_n, __AS_OP_EXCHANGE)

template <class Value> __AS_DEVICE __atomscope::Plain<Value> __nv_atomic_load_n(Value *cell, __AS_NV_MODES) {
    return __atomscope::load(cell, order, __AS_NV_SCOPE);
}
template <class Value>
__AS_DEVICE bool __nv_atomic_compare_exchange_n(Value *cell, __atomscope::Plain<Value> *expected,
                                                __atomscope::Plain<Value> desired, bool, int order, int failure_order,
                                                int scope = __NV_THREAD_SCOPE_SYSTEM) {
    return __atomscope::compare_exchange(cell, expected, desired, order, failure_order, __AS_NV_SCOPE);
}

template <class Value>
__AS_DEVICE void __nv_atomic_load(Value *cell, __atomscope::Plain<Value> *result, __AS_NV_MODES) {
    *result = __nv_atomic_load_n(cell, order, scope);
}
template <class Value>
__AS_DEVICE void __nv_atomic_store(Value *cell, const __atomscope::Plain<Value> *value, __AS_NV_MODES) {
    __nv_atomic_store_n(cell, *value, order, scope);
}
template <class Value>
__AS_DEVICE void __nv_atomic_exchange(Value *cell, const __atomscope::Plain<Value> *value,
                                      __atomscope::Plain<Value> *result, __AS_NV_MODES) {
    *result = __nv_atomic_exchange_n(cell, *value, order, scope);
}
template <class Value>
__AS_DEVICE bool __nv_atomic_compare_exchange(Value *cell, __atomscope::Plain<Value> *expected,
                                              const __atomscope::Plain<Value> *desired, bool weak, int order,
                                              int failure_order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    return __nv_atomic_compare_exchange_n(cell, expected, *desired, weak, order, failure_order, scope);
}

__AS_DEVICE void __nv_atomic_thread_fence(__AS_NV_MODES) { __atomscope_fence(order, __AS_NV_SCOPE, __AS_ORDERS_ALL); }
#endif
