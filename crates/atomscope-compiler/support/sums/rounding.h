// The steps of rounding a page's sums into its cells, once a launch has ended.
#pragma once

#include "totals.h"

// The caller fills `slots` in.
INLINE Pending pending_in_page(u32 page, const SHARED u32 *slots) {
    Pending sum = {.tag = pool.page_keys[page], .in_pool = limbs_of_page(page), .is_looked_up = true, .slots = slots};
    find_range(&sum);
    return sum;
}

INLINE u32 take_slot(Pending sum, u32 limb, bool frees) {
    if (!has_limb(&sum.in_pool, limb)) return NO_SLOT;
    u32 slot = find(pool.limb_keys, limb_tag(sum.tag, limb), format_of(sum.tag), true);
    if (frees) __atomic_store_n(pool.limb_keys + slot, 0, RELAXED);
    return slot;
}

INLINE void free_page(u32 page) {
    pool.page_keys[page] = pool.page_limbs[2 * page] = pool.page_limbs[2 * page + 1] = 0;
}

// A page may reach past the program's allocation, so a cell that nothing was added to must not even be read. The host
// may be adding to the cell too, and its addends must not be lost. A launch's shared memory is gone by now.
INLINE void round_cell(Pending sum, u32 index) {
    Format format = format_of(sum.tag);
    sum.tag += index << log_bytes(format);
    char *cell = (char *)place_of(sum.tag);
    Total total;
#pragma nounroll
    while (!(sum.tag & IN_SHARED)) {
        [[clang::always_inline]] if (!gather(&sum, &total, false))
            return;
        u64 old = load_cell(format, cell), bits;
        [[clang::always_inline]] bits = rounded(format, &total, old);
        if (bits == old || replace_cell(format, cell, old, bits)) break;
    }
    [[clang::always_inline]] discard(&sum);
}
