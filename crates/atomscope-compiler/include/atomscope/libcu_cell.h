// What cuda::atomic does to its cell: the markers in a kernel, and the compiler's own atomics on the host.
#pragma once

namespace __atomscope {
// A pointer moves by elements.
template <class Value> struct Step {
    using type = Value;
    static __AS_BOTH Value operand(Value step) { return step; }
};
template <class Element> struct Step<Element *> {
    using type = ptrdiff_t;
    static __AS_BOTH Element *operand(ptrdiff_t step) { return (Element *)(step * sizeof(Element)); }
};

__AS_BOTH int order_for_read(int order) {
    return order == __ATOMIC_ACQ_REL ? __ATOMIC_ACQUIRE : order == __ATOMIC_RELEASE ? __ATOMIC_RELAXED : order;
}

#ifdef __ATOMSCOPE_DEVICE__
__AS_BOTH void libcu_fence(int order, int scope) {
    __atomscope_fence(order, __atomscope_scope(__AS_FAMILY_LIBCU, scope), __AS_ORDERS_ALL);
}

template <class Value, int Scope> struct LibcuCell {
    static __AS_BOTH int scope() { return __atomscope_scope(__AS_FAMILY_LIBCU, Scope); }
    static __AS_BOTH Value load(Value *cell, int order) { return __atomscope::load(cell, order, scope()); }
    static __AS_BOTH bool compare_exchange(Value *cell, Value *expected, Value desired, int order, int failure_order) {
        return __atomscope::compare_exchange(cell, expected, desired, order, failure_order, scope());
    }
    static constexpr int extreme = TypeOf<Value>::value > __AS_TYPE_B128 ? __AS_FLAVOR_COMPARED : __AS_FLAVOR_PLAIN;
#define __AS_CELL_UPDATE(name, op, flavor, expression)               \
    static __AS_BOTH Value name(Value *cell, Value y, int order) {   \
        return apply<op, flavor>(cell, y, order, scope()); \
    }
#else
__AS_BOTH void libcu_fence(int order, int) { __atomic_thread_fence(order); }

template <class Value, int Scope> struct LibcuCell {
    using Word = Bits<Value>;
    static __AS_BOTH Value load(Value *cell, int order) {
        return from_bits<Value>(__atomic_load_n((Word *)cell, order));
    }
    static __AS_BOTH bool compare_exchange(Value *cell, Value *expected, Value desired, int order, int failure_order) {
        Word old = bits_at(expected);
        if (__atomic_compare_exchange_n((Word *)cell, &old, bits_of(desired), false, order, failure_order)) return true;
        set_bits_at(expected, old);
        return false;
    }
    template <class Number> static __AS_BOTH Number number(Number value) { return value; }
    template <class Element> static __AS_BOTH uintptr_t number(Element *value) { return (uintptr_t)value; }
#define __AS_CELL_UPDATE(name, op, flavor, expression)                                    \
    static __AS_BOTH Value name(Value *cell, Value y, int order) {                        \
        Value x = load(cell, __ATOMIC_RELAXED);                                           \
        while (!compare_exchange(cell, &x, Value(expression), order, __ATOMIC_RELAXED)) { \
        }                                                                                 \
        return x;                                                                         \
    }
#endif
    __AS_CELL_UPDATE(store, __AS_OP_STORE, __AS_FLAVOR_PLAIN, y)
    __AS_CELL_UPDATE(exchange, __AS_OP_EXCHANGE, __AS_FLAVOR_PLAIN, y)
    __AS_CELL_UPDATE(fetch_add, __AS_OP_ADD, __AS_FLAVOR_PLAIN, number(x) + number(y))
    __AS_CELL_UPDATE(fetch_sub, __AS_OP_SUB, __AS_FLAVOR_PLAIN, number(x) - number(y))
    __AS_CELL_UPDATE(fetch_and, __AS_OP_AND, __AS_FLAVOR_PLAIN, x & y)
    __AS_CELL_UPDATE(fetch_or, __AS_OP_OR, __AS_FLAVOR_PLAIN, x | y)
    __AS_CELL_UPDATE(fetch_xor, __AS_OP_XOR, __AS_FLAVOR_PLAIN, x ^ y)
    __AS_CELL_UPDATE(fetch_min, __AS_OP_MIN, extreme, y < x ? y : x)
    __AS_CELL_UPDATE(fetch_max, __AS_OP_MAX, extreme, x < y ? y : x)
};
} // namespace __atomscope
