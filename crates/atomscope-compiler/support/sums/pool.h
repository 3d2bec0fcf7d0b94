// A device's accumulators, in hash tables that are keyed by address. So an array's size, and where its pointer came
// from, do not matter. A slot owns its memory, which is zero while it is free: to claim one is a single
// compare-exchange, and no thread ever waits for another's claim.
#pragma once

#include "cells.h"

// Both are laid out by `atomscope_image::sums::Pool`, which describes them.
typedef struct {
    u32 claimed_pages, finished_blocks, locks[LOCKS], windows[WINDOWS];
} Counters;

typedef struct {
    GLOBAL i64 *limbs;
    GLOBAL u64 *limb_keys, *page_keys, *page_limbs;
    GLOBAL u32 *claimed;
    GLOBAL Counters *counters;
    GLOBAL u32 *exhausted;
    u64 slots;
} Pool;

_Static_assert(sizeof(Pool) == POOL_BYTES, "the runtime's pool is this one");
CONSTANT Pool POOL_SYMBOL;
#define pool POOL_SYMBOL

// A *tag* names one limb of one cell. From its lowest bit up, it has the cell's *place*, its format and the limb's
// number. A place is a global address or, with `IN_SHARED`, a number for a byte of one group's shared memory.
#define IN_SHARED (1ull << 52)
#define FORMAT_SHIFT 53
#define LIMB_SHIFT 56

INLINE u64 first_tag(u64 place, Format format) { return place | (u64)format << FORMAT_SHIFT; }
INLINE u64 limb_tag(u64 tag, u32 limbs_on) {
    return (u64)((u32)(tag >> 32) + (limbs_on << (LIMB_SHIFT - 32))) << 32 | (u32)tag;
}
INLINE u64 place_of(u64 tag) { return tag & ((1ull << FORMAT_SHIFT) - 1); }
INLINE Format format_of(u64 tag) { return tag >> FORMAT_SHIFT & 7; }
INLINE u32 limb_of(u64 tag) { return tag >> LIMB_SHIFT; }
INLINE u32 page_bytes(Format format) { return PAGE_CELLS << log_bytes(format); }

// What the tags of a page have in common. No cell lies in the first page of memory, so it is never zero.
INLINE u64 key_of(u64 tag, Format format) { return tag & -(u64)page_bytes(format); }

// A set of limbs' numbers.
typedef struct {
    u64 low, high;
} LimbSet;

INLINE bool has_limb(const LimbSet *set, u32 limb) { return (limb < 64 ? set->low : set->high) >> limb % 64 & 1; }
INLINE bool is_empty(LimbSet set) { return !(set.low | set.high); }
INLINE u32 lowest_limb(LimbSet set) { return set.low ? __builtin_ctzll(set.low) : 64 + __builtin_ctzll(set.high); }
INLINE u32 highest_limb(LimbSet set) {
    return set.high ? 127 - __builtin_clzll(set.high) : 63 - __builtin_clzll(set.low);
}

#define NO_SLOT (~0u)
// A search fails by chance only when over nine tenths of the slots are taken.
#define PROBES 256

INLINE u32 probe(u64 key, Format format, u32 attempt) {
    u64 page = key >> log_bytes(format) >> __builtin_ctz(PAGE_CELLS), run = page / RUN_PAGES;
    u32 mixed = (u32)run * 0x9e3779b1 + (u32)(run >> 32) * 0x85ebca6b;
    mixed += attempt * ((mixed ^ mixed >> 15) * 0xc2b2ae35 | 1u << 28);
    return ((u64)mixed * ((u32)pool.slots - RUN_PAGES) >> 32) + (u32)page % RUN_PAGES;
}

// Rounding frees slots while it searches for others, so there a free slot must not end the search.
INLINE u32 find(GLOBAL u64 *keys, u64 key, Format format, bool passes_free_slots) {
#pragma nounroll
    for (u32 attempt = 0; attempt < PROBES; attempt++) {
        u32 slot = probe(key, format, attempt);
        u64 held = __atomic_load_n(keys + slot, RELAXED);
        if (held == key) return slot;
        if (!held && !passes_free_slots) break;
    }
    return NO_SLOT;
}

INLINE u32 claim(GLOBAL u64 *keys, u64 key, Format format, bool *is_new) {
#pragma nounroll
    for (u32 attempt = 0; attempt < PROBES; attempt++) {
        u32 slot = probe(key, format, attempt);
        u64 held = __atomic_load_n(keys + slot, RELAXED);
        *is_new = !held && __atomic_compare_exchange_n(keys + slot, &held, key, false, RELAXED, RELAXED);
        if (*is_new || held == key) return slot;
    }
    __atomic_store_n(pool.exhausted, 1, RELAXED);
    give_up();
    return NO_SLOT;
}

// The page learns of its limb first, so that whoever adds to the limb can count on a later reader finding it.
INLINE u32 claim_limb(u64 key, Format format) {
    u32 slot = find(pool.limb_keys, key, format, false), limb = limb_of(key);
    if (slot != NO_SLOT) return slot;
    bool is_new;
    u32 page = claim(pool.page_keys, limb_tag(key, -limb), format, &is_new);
    if (page == NO_SLOT) return NO_SLOT;
    if (is_new) pool.claimed[__atomic_fetch_add(&pool.counters->claimed_pages, 1, RELAXED)] = page;
    GLOBAL u64 *set = pool.page_limbs + 2 * page + limb / 64;
    if (!(__atomic_load_n(set, RELAXED) >> limb % 64 & 1)) __atomic_fetch_or(set, 1ull << limb % 64, RELAXED);
    fence();
    return claim(pool.limb_keys, key, format, &is_new);
}

INLINE LimbSet limbs_of_page(u32 page) {
    if (page == NO_SLOT) return (LimbSet){0, 0};
    GLOBAL u64 *set = pool.page_limbs + 2 * page;
    return (LimbSet){__atomic_load_n(set, RELAXED), __atomic_load_n(set + 1, RELAXED)};
}

INLINE GLOBAL i64 *limb_in_slot(u32 slot, u64 tag, Format format) {
    return pool.limbs + (u64)slot * PAGE_CELLS + ((u32)tag >> log_bytes(format)) % PAGE_CELLS;
}

// A limb that wraps has lost 2^64, which is one unit of the limb after the next. So no number of addends is too many.
INLINE void add_to_pool(Format format, char *cell, u64 tag, i64 amount) {
#pragma nounroll
    for (;; tag = limb_tag(tag, 2), amount = amount < 0 ? -1 : 1) {
        u64 key = key_of(tag, format);
        u32 slot = probe(key, format, 0);
        if (RARELY(cached_key(pool.limb_keys + slot) != key)) {
            // Once the launch has failed, searching a full pool for every addend would only keep the user waiting.
            if (!ON_GPU && __atomic_load_n(pool.exhausted, RELAXED)) return;
            if ((slot = claim_limb(key, format)) == NO_SLOT) return;
        }
        i64 sum, old = __atomic_fetch_add(limb_in_slot(slot, tag, format), amount, RELAXED);
        bool wraps = __builtin_add_overflow(old, amount, &sum);
        if (RARELY(!sum)) add_positive_zero(format, cell);
        if (!RARELY(wraps)) return;
    }
}
