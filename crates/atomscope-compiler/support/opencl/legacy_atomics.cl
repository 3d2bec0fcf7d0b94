// The atomics of OpenCL 1.x and its extensions: relaxed, at device scope.
#include "common.h"

#define APPLY(OP, T, cell, operand, expected)                                                        \
    VALUE_##T(__atomscope_atomic(__AS_OP_##OP, TYPE_##T, __AS_FLAVOR_PLAIN, (ulong)cell,             \
                                 BITS_##T((T)operand), BITS_##T((T)expected), memory_order_relaxed, \
                                 memory_order_relaxed, __AS_SCOPE_DEVICE, 0))

#define BINARY(name, OP, T, space) \
    BUILTIN T name(volatile space T *cell, T operand) { return APPLY(OP, T, cell, operand, 0); }

#define FAMILY(prefix, T, space)                                                              \
    BINARY(prefix##_add, ADD, T, space) BINARY(prefix##_sub, SUB, T, space)                   \
    BINARY(prefix##_min, MIN, T, space) BINARY(prefix##_max, MAX, T, space)                   \
    BINARY(prefix##_and, AND, T, space) BINARY(prefix##_or, OR, T, space)                     \
    BINARY(prefix##_xor, XOR, T, space) BINARY(prefix##_xchg, EXCHANGE, T, space)             \
    BUILTIN T prefix##_inc(volatile space T *cell) { return APPLY(ADD, T, cell, 1, 0); }      \
    BUILTIN T prefix##_dec(volatile space T *cell) { return APPLY(SUB, T, cell, 1, 0); }      \
    BUILTIN T prefix##_cmpxchg(volatile space T *cell, T expected, T operand) {               \
        return APPLY(CAS, T, cell, operand, expected);                                        \
    }

#define CORE(space) FAMILY(atomic, int, space) FAMILY(atomic, uint, space) BINARY(atomic_xchg, EXCHANGE, float, space)
#define EXTENSIONS(space) \
    FAMILY(atom, int, space) FAMILY(atom, uint, space) FAMILY(atom, long, space) FAMILY(atom, ulong, space)

CORE(global)
CORE(local)
// C++ for OpenCL has these.
CORE(generic)
EXTENSIONS(global)
EXTENSIONS(local)
