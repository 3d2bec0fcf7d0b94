// The atomics of OpenCL C 2.0 and 3.0, and those of cl_ext_float_atomics.
// Each address space has a file of its own, so that a program waits only for those that it uses.
#include "common.h"

#define APPLY(OP, T, cell, operand, expected, order, failure_order, scope, exchanged)                      \
    VALUE_##T(__atomscope_atomic(__AS_OP_##OP, TYPE_##T, __AS_FLAVOR_PLAIN, (ulong)cell, BITS_##T((T)operand), \
                                 BITS_##T((T)expected), order, failure_order, OUR_SCOPE(scope), (ulong)exchanged))
#define SIMPLE(OP, T, operand) APPLY(OP, T, cell, operand, 0, order, memory_order_relaxed, scope, 0)

// The three spellings of a function, whose body sees `order` and `scope`.
#define SPELLINGS(Result, name, body, ...)                                                         \
    BUILTIN Result name##_explicit(__VA_ARGS__, memory_order order, memory_scope scope) { body; }  \
    BUILTIN Result name##_explicit(__VA_ARGS__, memory_order order) {                              \
        const memory_scope scope = memory_scope_device;                                            \
        body;                                                                                      \
    }                                                                                              \
    BUILTIN Result name(__VA_ARGS__) {                                                             \
        const memory_order order = memory_order_seq_cst;                                           \
        const memory_scope scope = memory_scope_device;                                            \
        body;                                                                                      \
    }

#define UPDATE(name, OP, T, Operand, space) \
    SPELLINGS(T, atomic_##name, return SIMPLE(OP, T, operand), volatile space atomic_##T *cell, Operand operand)

#define COMPARE_EXCHANGE(name, OP, T, space, expected_space)                                                    \
    BUILTIN bool name##_explicit(volatile space atomic_##T *cell, expected_space T *expected, T desired,        \
                                 memory_order order, memory_order failure_order, memory_scope scope) {          \
        bool exchanged = false;                                                                                 \
        T old = APPLY(OP, T, cell, desired, *expected, order, failure_order, scope, &exchanged);                \
        if (!exchanged) *expected = old;                                                                        \
        return exchanged;                                                                                       \
    }                                                                                                           \
    BUILTIN bool name##_explicit(volatile space atomic_##T *cell, expected_space T *expected, T desired,        \
                                 memory_order order, memory_order failure_order) {                              \
        return name##_explicit(cell, expected, desired, order, failure_order, memory_scope_device);             \
    }                                                                                                           \
    BUILTIN bool name(volatile space atomic_##T *cell, expected_space T *expected, T desired) {                 \
        return name##_explicit(cell, expected, desired, memory_order_seq_cst, memory_order_seq_cst);            \
    }
#define COMPARE_EXCHANGES(T, space, expected_space)                                 \
    COMPARE_EXCHANGE(atomic_compare_exchange_strong, CAS, T, space, expected_space) \
    COMPARE_EXCHANGE(atomic_compare_exchange_weak, WEAKCAS, T, space, expected_space)

#define ARITHMETIC(T, Operand, space)                                                   \
    UPDATE(fetch_add, ADD, T, Operand, space) UPDATE(fetch_sub, SUB, T, Operand, space) \
    UPDATE(fetch_min, MIN, T, Operand, space) UPDATE(fetch_max, MAX, T, Operand, space)
#define BITWISE(T, Operand, space)                                                    \
    UPDATE(fetch_and, AND, T, Operand, space) UPDATE(fetch_or, OR, T, Operand, space) \
    UPDATE(fetch_xor, XOR, T, Operand, space)

// A private pointer is mangled like a generic one on this target, so one definition serves both.
#define ANY_TYPE(T, space)                                                                              \
    BUILTIN void atomic_init(volatile space atomic_##T *cell, T value) { *(space T *)cell = value; }    \
    SPELLINGS(T, atomic_load, return SIMPLE(LOAD, T, 0), volatile space atomic_##T *cell)               \
    SPELLINGS(void, atomic_store, (void)SIMPLE(STORE, T, value), volatile space atomic_##T *cell, T value) \
    UPDATE(exchange, EXCHANGE, T, T, space)                                                             \
    ARITHMETIC(T, T, space)
#define COMPARABLE(T, space) \
    ANY_TYPE(T, space) COMPARE_EXCHANGES(T, space, generic) \
    COMPARE_EXCHANGES(T, space, global) COMPARE_EXCHANGES(T, space, local)
#define INTEGER(T, space) COMPARABLE(T, space) BITWISE(T, T, space)

#define IN_SPACE(space)                                                                                        \
    INTEGER(int, space) INTEGER(uint, space) INTEGER(long, space) INTEGER(ulong, space)                        \
    COMPARABLE(float, space) COMPARABLE(double, space) ANY_TYPE(half, space)                                   \
    /* The pointer-sized types also take an operand of the other signedness. */                                \
    ARITHMETIC(ulong, long, space) BITWISE(ulong, long, space)                                                 \
    ARITHMETIC(long, ulong, space) BITWISE(long, ulong, space)                                                 \
    /* The declaration that clang makes on demand has this operand type, by mistake. */                        \
    SPELLINGS(void, atomic_store, (void)SIMPLE(STORE, half, *(half *)&value), volatile space atomic_half *cell, \
              atomic_half value)                                                                               \
    SPELLINGS(bool, atomic_flag_test_and_set, return SIMPLE(EXCHANGE, int, 1), volatile space atomic_flag *cell) \
    SPELLINGS(void, atomic_flag_clear, (void)SIMPLE(STORE, int, 0), volatile space atomic_flag *cell)
