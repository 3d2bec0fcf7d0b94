// Exact float sums, for `--deterministic`: what the compiler's `deterministic` module has kernels call, and the
// rounding that follows their launches. Both back ends run this same code, and so give the same bits.

#include "rounding.h"

INLINED void __atomscope_sum_add(char *cell, u64 place, Format format, u64 addend, SHARED u64 *tags, u32 entries,
                                 u32 may_discard) {
    Route route = {{tags, entries}, format, cell, may_discard};
    Parts parts;
    u64 tag = first_tag(place, format);
    // A GPU's time goes by the count of instructions here. So one test lets the most common case through: an ordinary
    // addend whose limb has its first choice of entry.
    if (entries && format != F64) {
        bool is_ordinary = split_quickly(format, addend, &parts);
        u32 entry = entry_for(route.table, place, parts.limb, format);
        if (!RARELY(!is_ordinary | (tag_at(route.table, entry) != limb_tag(tag, parts.limb)))) {
            if (!RARELY(add_to_entry(route, entry, &parts.low))) return;
            parts.limb += 2;
            goto add_parts;
        }
    }
    if (format == SATURATING_F16 && !is_finite(format, addend)) addend = is_nan(format, addend) ? 0 : addend - 1;
    if (!has_limbs(format, addend)) {
        if (!addend) add_positive_zero(format, cell);
        else if (addend != sign_bit(format)) add_infinity_or_nan(format, cell, addend);
        return;
    }
    parts = split(format, addend);
add_parts:
    if (format != F64 || parts.low) add_to_limb(route, limb_tag(tag, parts.limb), parts.low);
    if (parts.high) add_to_limb(route, limb_tag(tag, parts.limb + 1), parts.high);
}

INLINED void __atomscope_sum_clear_table(SHARED u64 *tags, u32 entries) {
#pragma nounroll
    for (u32 index = thread_index(); index < entries + sizeof(Summary) / 16; index += thread_count())
        tags[2 * index] = tags[2 * index + 1] = 0;
    barrier();
}

// All the threads that share the table come here.
INLINED void __atomscope_sum_flush_table(SHARED u64 *tags, u32 entries, Format format) {
    Table table = {tags, entries};
    barrier();
#pragma nounroll
    for (u32 entry = thread_index(); entry < entries; entry += thread_count()) {
        u64 tag = tags[entry];
        i64 amount = limb_at(table, entry);
        if (amount && format_of(tag) == format && !(tag & IN_SHARED))
            add_to_pool(format, (char *)place_of(tag), tag, amount);
    }
}

// Whether any of these bytes may belong to a cell that has addends.
CALLED bool __atomscope_sum_may_cover(u64 place, u64 bytes, Format format, SHARED u64 *tags, u32 entries) {
    u64 start = first_tag(place, format);
#pragma nounroll
    for (u64 key = key_of(start, format); key < start + bytes; key += page_bytes(format))
        if (may_have_page((Table){tags, entries}, key, format) || find(pool.page_keys, key, format, false) != NO_SLOT)
            return true;
    return false;
}

// The compiler's `Visit` has the same numbers.
typedef enum { READ, OVERWRITE, UPDATE } Visit;

// An access that is being shown its cells' addends.
typedef struct {
    Visit visit;
    char *start, *copy;
    u64 first_tag;
    // The offset is that of the current cell, which may start before the access does.
    i64 bytes, offset;
    Pending sum;
    Total total, spare;
} Access;

INLINE i64 cell_end(const Access *access) { return access->offset + (1 << log_bytes(format_of(access->first_tag))); }

// Returns whether the current cell may have limbs.
OUTLINE bool look_up(Access *access) {
    u64 tag = access->sum.tag = access->first_tag + access->offset;
    Format format = format_of(tag);
    access->sum.in_pool = limbs_of_page(find(pool.page_keys, key_of(tag, format), format, false));
    access->sum.in_table = limbs_of_table(access->sum.table, tag, format);
    return find_range(&access->sum);
}

INLINE void correct_copy(Access *access) {
    if (!gather(&access->sum, &access->total, false)) return;
    Format format = format_of(access->first_tag);
    u64 bits = rounded(format, &access->total, load_cell(format, access->start + access->offset));
#pragma nounroll
    for (i64 byte = access->offset; byte < cell_end(access); byte++, bits >>= 8)
        if (byte >= 0 && byte < access->bytes) access->copy[byte] = bits;
}

// Other threads may be about to write the same cell, and only one of them must round into it.
INLINE void settle(Access *access) {
    u32 lock = (u32)access->sum.tag / 4 % LOCKS;
    while (__atomic_exchange_n(pool.counters->locks + lock, 1, RELAXED)) {}
    fence();
    Format format = format_of(access->first_tag);
    char *cell = access->start + access->offset;
    // An atomic that has had its turn here may change the cell at any time.
#pragma nounroll
    for (bool is_left = gather(&access->sum, &access->total, true); is_left;) {
        access->spare = access->total;
        u64 old = load_cell(format, cell);
        is_left = !replace_cell(format, cell, old, rounded(format, &access->spare, old));
    }
    fence();
    __atomic_store_n(pool.counters->locks + lock, 0, RELAXED);
}

// Lets an ordinary access to these bytes see the addends so far. A read has been made, and `copy` has what it got: that
// becomes the rounded total, and the sum goes on unrounded. A write is about to be made, and ends the sum.
CALLED void __atomscope_sum_visit(Visit visit, char *start, u64 place, u64 bytes, Format format, char *copy,
                                  SHARED u64 *tags, u32 entries) {
    Access access;
    access.visit = visit, access.start = start, access.copy = copy, access.bytes = bytes;
    access.first_tag = first_tag(place, format), access.offset = -(place % (1 << log_bytes(format)));
    access.sum.table = (Table){tags, entries}, access.sum.is_looked_up = false;
    keep_in_memory(&access);
#pragma nounroll
    for (; access.offset < access.bytes; access.offset = cell_end(&access)) {
        if (!look_up(&access)) continue;
        if (access.visit == READ) correct_copy(&access);
        else if (access.visit == OVERWRITE && access.offset >= 0 && cell_end(&access) <= access.bytes)
            discard(&access.sum);
        else settle(&access);
    }
}

#if ON_GPU
#include "gpu.h"
#else
// A group's shared memory has an address of its own while the group lives.
INLINED u64 __atomscope_sum_shared_place(char *pointer) { return IN_SHARED | (u64)pointer; }

void ROUND_SYMBOL(u32 first, u32 step) {
    for (u32 index = first; index < pool.counters->claimed_pages; index += step) {
        u32 page = pool.claimed[index], slots[MOST_DIGITS];
        Pending sum = pending_in_page(page, slots);
        for (u32 limb = sum.first; limb <= sum.last; limb++) slots[limb] = take_slot(sum, limb, true);
        for (u32 cell = 0; cell < PAGE_CELLS; cell++) round_cell(sum, cell);
        free_page(page);
    }
}
#endif
