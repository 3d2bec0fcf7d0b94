// The limbs of one resident block, in its shared memory, or of one CPU worker. They keep the addends of hot cells away
// from the pool. The first limb to ask for an entry keeps it, and those that find no room go to the pool.
#pragma once

#include "pool.h"

// The memory has `entries` tags, as many low halves of limbs and as many high halves, and then a `Summary`. Halves are
// added apart because a GPU's shared memory has no 64-bit addition. With no entries there is no table.
typedef struct {
    SHARED u64 *tags;
    u32 entries;
} Table;

// It lets a reader pass over the table quickly: one bit for each page, by a hash, and the set of limbs.
typedef struct {
    u32 pages[32], limbs[4];
} Summary;

_Static_assert(sizeof(Summary) == SUMMARY_BYTES, "the compiler leaves room for it");

#define NO_ENTRY (~0u)

INLINE SHARED u32 *low_halves(Table table) { return (SHARED u32 *)(table.tags + table.entries); }
INLINE SHARED u32 *high_halves(Table table) { return low_halves(table) + table.entries; }
INLINE SHARED Summary *summary(Table table) { return (SHARED Summary *)(table.tags + 2 * table.entries); }

// Neighbouring cells get neighbouring entries. The limbs of a short array lie end to end, for up to eight of them.
INLINE u32 entry_for(Table table, u32 place, u32 limb, Format format) {
    return (((place + place / table.entries) >> log_bytes(format)) + limb * (table.entries / 8 * 5)) % table.entries;
}

INLINE u32 first_entry(Table table, u64 tag, Format format) { return entry_for(table, tag, limb_of(tag), format); }

INLINE u32 second_entry(Table table, u32 first) { return (first + table.entries / 16 * 5) % table.entries; }
INLINE u32 page_bit(u64 tag, Format format) { return (u32)tag / page_bytes(format) % (32 * 32); }
INLINE u64 tag_at(Table table, u32 entry) { return SHARED_LOAD(table.tags + entry); }
INLINE i64 limb_at(Table table, u32 entry) {
    return (i64)((u64)high_halves(table)[entry] << 32 | low_halves(table)[entry]);
}

INLINE bool may_have_page(Table table, u64 tag, Format format) {
    u32 bit = page_bit(tag, format);
    return table.entries && summary(table)->pages[bit / 32] >> bit % 32 & 1;
}

INLINE LimbSet limbs_of_table(Table table, u64 tag, Format format) {
    if (!may_have_page(table, tag, format)) return (LimbSet){0, 0};
    SHARED u32 *words = summary(table)->limbs;
    return (LimbSet){words[0] | (u64)words[1] << 32, words[2]};
}

INLINE u32 find_entry(Table table, u64 tag, Format format) {
    u32 first = first_entry(table, tag, format), second = second_entry(table, first);
    return tag_at(table, first) == tag ? first : tag_at(table, second) == tag ? second : NO_ENTRY;
}

INLINE void set_bit(SHARED u32 *words, u32 bit) {
    if (!(SHARED_LOAD(words + bit / 32) >> bit % 32 & 1)) shared_or(words + bit / 32, 1u << bit % 32);
}

// What is known of an addend's way to its limb.
typedef struct {
    Table table;
    Format format;
    char *cell;
    // Unless the kernel may overwrite the cell, its -0 goes once and for all when it gets an entry.
    bool may_discard;
} Route;

INLINE u32 claim_entry(Route route, u64 tag) {
    Table table = route.table;
    u32 entry = first_entry(table, tag, route.format);
#pragma nounroll
    for (int choices = 2; choices; choices--, entry = second_entry(table, entry)) {
        u64 held = tag_at(table, entry);
        if (!held) {
            // The summary comes first, for another thread may use the entry as soon as it has the tag.
            set_bit(summary(table)->pages, page_bit(tag, route.format));
            set_bit(summary(table)->limbs, limb_of(tag));
            add_positive_zero(route.format, route.cell);
            held = shared_claim(table.tags + entry, tag);
        }
        if (held == tag) return entry;
    }
    return NO_ENTRY;
}

// Returns whether the entry has wrapped. The amount then becomes the carry.
INLINE bool add_to_entry(Route route, u32 entry, i64 *amount) {
    int high = (*amount + shared_add(low_halves(route.table) + entry, *amount)) >> 32, sum;
    int old = shared_add(high_halves(route.table) + entry, high);
    if (route.may_discard && RARELY((u32)old + high == 0)) add_positive_zero(route.format, route.cell);
    *amount = high < 0 ? -1 : 1;
    return __builtin_add_overflow(old, high, &sum);
}

INLINE void add_to_limb(Route route, u64 tag, i64 amount) {
    u32 entry = route.table.entries ? claim_entry(route, tag) : NO_ENTRY;
    if (entry != NO_ENTRY) {
        if (!RARELY(add_to_entry(route, entry, &amount))) return;
        tag = limb_tag(tag, 2);
    }
    add_to_pool(route.format, route.cell, tag, amount);
}
