// The program's own cells, and the two things that an addend does to them directly, which no limb can hold.
#pragma once

#include "formats.h"

INLINE u64 load_cell(Format format, const char *cell) {
    switch (log_bytes(format)) {
    case 1: return __atomic_load_n((const u16 *)cell, RELAXED);
    case 2: return __atomic_load_n((const u32 *)cell, RELAXED);
    default: return __atomic_load_n((const u64 *)cell, RELAXED);
    }
}

INLINE bool replace_cell(Format format, char *cell, u64 old, u64 bits) {
    switch (log_bytes(format)) {
    case 1: return __atomic_compare_exchange_n((u16 *)cell, &(u16){old}, bits, false, RELAXED, RELAXED);
    case 2: return __atomic_compare_exchange_n((u32 *)cell, &(u32){old}, bits, false, RELAXED, RELAXED);
    default: return __atomic_compare_exchange_n((u64 *)cell, &old, bits, false, RELAXED, RELAXED);
    }
}

// A NaN in the cell stays, and a new one always has the same bits, so the order of these addends does not matter
// either.
OUTLINE void add_infinity_or_nan(Format format, char *cell, u64 addend) {
    u64 nan = infinity(format) | 1ull << (fraction_bits(format) - 1);
    for (;;) {
        u64 old = load_cell(format, cell);
        if (is_nan(format, old)) return;
        u64 sum = is_nan(format, addend) || old == (addend ^ sign_bit(format)) ? nan : addend;
        if (sum == old || replace_cell(format, cell, old, sum)) return;
    }
}

// A sum is -0 only if all its terms are. Rounding leaves a cell alone if its limbs are zero, so whoever adds +0, or
// makes a limb zero, comes here. The plain load may be served from a cache: at worst it finds a -0 that has gone.
INLINE void add_positive_zero(Format format, char *cell) {
    u64 old = format == F64 ? *(u64 *)cell : format == F32 ? *(u32 *)cell : *(u16 *)cell;
    if (RARELY(old == sign_bit(format))) replace_cell(format, cell, old, 0);
}
