// A GPU's places for shared memory, and its kernel that rounds.
#pragma once

#include "rounding.h"

// Every block sees its shared memory at the same addresses, so a block with sums there leases a *window* of places.
// What an earlier block left in the window is discarded when this one initialises its cells.
typedef struct {
    u32 window, threads_left;
} Lease;

#define WINDOW_BYTES (1ull << 19)

// Each multiprocessor takes the first free window of its own range, so few windows ever get pages.
INLINED void __atomscope_sum_take_window(SHARED Lease *lease) {
    if (thread_index() == 0) {
        u32 window = REGISTER(smid) * 32 % WINDOWS;
#pragma nounroll
        while (__atomic_exchange_n(pool.counters->windows + window, 1, RELAXED)) window = (window + 1) % WINDOWS;
        fence();
        *lease = (Lease){window, thread_count()};
    }
    barrier();
}

// Threads may end at different times, so the last one to leave does it.
INLINED void __atomscope_sum_leave_window(SHARED Lease *lease) {
    __asm__ volatile("fence.acq_rel.cta;" ::: "memory");
    if (__atomic_fetch_sub(&lease->threads_left, 1, RELAXED) != 1) return;
    fence();
    __atomic_store_n(pool.counters->windows + lease->window, 0, RELAXED);
}

// The lease is that of the block whose memory the pointer leads into.
INLINED u64 __atomscope_sum_shared_place(char *pointer, Lease *lease) {
    return IN_SHARED | ((lease->window + 1) * WINDOW_BYTES + (int)(pointer - (char *)lease));
}

// Up to so many pages stay claimed for the next launch, whose threads would otherwise all rush to claim the same ones.
#define KEPT_PAGES 256

__attribute__((nvptx_kernel)) void ROUND_SYMBOL(void) {
    static SHARED u32 slots[MOST_DIGITS] __attribute__((loader_uninitialized));
    u32 pages = pool.counters->claimed_pages, thread = REGISTER(tid_x);
    bool frees = pages > KEPT_PAGES;
    // A small launch waits for each load in turn here, so this one does not wait for the count.
    u32 page = __atomic_load_n(pool.claimed + (REGISTER(ctaid_x) < pool.slots ? REGISTER(ctaid_x) : 0), RELAXED);
#pragma nounroll
    for (u32 index = REGISTER(ctaid_x); index < pages; index += REGISTER(nctaid_x)) {
        Pending sum = pending_in_page(page, slots);
        if (thread < MOST_DIGITS) slots[thread] = take_slot(sum, thread, frees);
        barrier();
        if (frees && thread == 0) free_page(page);
        if (index + REGISTER(nctaid_x) < pages) page = pool.claimed[index + REGISTER(nctaid_x)];
        round_cell(sum, thread);
        barrier();
    }
    if (!frees) return;
    // Every thread has read the count by the time that the last block gets here.
    barrier();
    if (thread == 0 && __atomic_add_fetch(&pool.counters->finished_blocks, 1, RELAXED) == REGISTER(nctaid_x))
        pool.counters->claimed_pages = pool.counters->finished_blocks = 0;
}
