// Puts a cell's limbs together with the value that it holds.
#pragma once

#include "table.h"

// Where the limbs of one cell may be. A GPU's kernel needs registers for all that it could call, however seldom it
// does. So the steps here are functions of their own, and keep their state in memory.
typedef struct {
    u64 tag;
    LimbSet in_pool, in_table;
    Table table;
    // The slot of each limb in the pool, if those have been looked up for the whole page.
    bool is_looked_up;
    const SHARED u32 *slots;
    // The lowest and the highest limb in either set.
    u32 first, last;
} Pending;

// Returns whether the sets have any limb.
INLINE bool find_range(Pending *sum) {
    LimbSet all = {sum->in_pool.low | sum->in_table.low, sum->in_pool.high | sum->in_table.high};
    if (is_empty(all)) return false;
    sum->first = lowest_limb(all), sum->last = highest_limb(all);
    return true;
}

INLINE GLOBAL i64 *limb_in_pool(const Pending *sum, u32 limb) {
    Format format = format_of(sum->tag);
    u32 slot = NO_SLOT;
    if (sum->is_looked_up) slot = sum->slots[limb];
    else if (has_limb(&sum->in_pool, limb))
        slot = find(pool.limb_keys, key_of(limb_tag(sum->tag, limb), format), format, false);
    return slot == NO_SLOT ? 0 : limb_in_slot(slot, sum->tag, format);
}

INLINE u32 limb_in_table(const Pending *sum, u32 limb) {
    if (sum->is_looked_up || !has_limb(&sum->in_table, limb)) return NO_ENTRY;
    return find_entry(sum->table, limb_tag(sum->tag, limb), format_of(sum->tag));
}

// A number in the form that `round_digits` takes.
typedef struct {
    u32 first, last, digits[MOST_DIGITS];
} Total;

// Adds a limb to a total that has room for it.
INLINE void add_to_total(Total *total, u32 limb, i64 amount) {
#pragma nounroll
    for (; amount && limb <= total->last; limb++) {
        u64 digit = (u64)total->digits[limb] + (u32)amount;
        total->digits[limb] = digit;
        amount = (amount >> 32) + (digit >> 32);
    }
}

INLINE i64 take_from_table(Table table, u32 entry) {
    u32 low = __atomic_exchange_n(low_halves(table) + entry, 0, RELAXED);
    return (i64)((u64)__atomic_exchange_n(high_halves(table) + entry, 0, RELAXED) << 32 | low);
}

// Makes a total of the cell's limbs, and returns whether any is not zero. The highest spans two digits, and a third
// takes the sign. With `takes`, it empties each limb as it reads it, so an addend that arrives meanwhile is not lost.
OUTLINE bool gather(const Pending *sum, Total *total, bool takes) {
    total->first = sum->first, total->last = sum->last + 2;
#pragma nounroll
    for (u32 limb = total->first; limb <= total->last; limb++) total->digits[limb] = 0;
    bool has_addends = false;
#pragma nounroll
    for (u32 limb = sum->first; limb <= sum->last; limb++) {
        GLOBAL i64 *pooled = limb_in_pool(sum, limb);
        i64 amount = !pooled ? 0 : takes ? __atomic_exchange_n(pooled, 0, RELAXED) : __atomic_load_n(pooled, RELAXED);
        has_addends |= amount != 0, add_to_total(total, limb, amount);
        u32 entry = limb_in_table(sum, limb);
        amount = entry == NO_ENTRY ? 0 : takes ? take_from_table(sum->table, entry) : limb_at(sum->table, entry);
        has_addends |= amount != 0, add_to_total(total, limb, amount);
    }
    return has_addends;
}

// The sum of a total and a cell's old value, rounded once. It does not keep the total.
OUTLINE u64 rounded(Format format, Total *total, u64 old) {
    if (!is_finite(format, old)) return old;
    if (magnitude(format, old)) {
        Parts own = split(format, old);
#pragma nounroll
        while (total->first > own.limb) total->digits[--total->first] = 0;
#pragma nounroll
        for (; total->last < own.limb + 3; total->last++)
            total->digits[total->last + 1] = (int)total->digits[total->last] >> 31;
        add_to_total(total, own.limb, own.low), add_to_total(total, own.limb + 1, own.high);
    }
    return round_digits(format, total->digits, total->first, total->last);
}

OUTLINE void discard(const Pending *sum) {
#pragma nounroll
    for (u32 limb = sum->first; limb <= sum->last; limb++) {
        GLOBAL i64 *pooled = limb_in_pool(sum, limb);
        if (pooled) __atomic_store_n(pooled, 0, RELAXED);
        u32 entry = limb_in_table(sum, limb);
        if (entry != NO_ENTRY) low_halves(sum->table)[entry] = 0, high_halves(sum->table)[entry] = 0;
    }
}
