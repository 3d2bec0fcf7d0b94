// What differs between the back ends.
#pragma once

#include <stdbool.h>

typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef long long i64;

#define INLINE static inline __attribute__((always_inline))
#define OUTLINE static __attribute__((noinline))
// These two are for the functions that kernels call.
#define INLINED __attribute__((always_inline))
#define CALLED __attribute__((noinline))

#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define RELAXED __ATOMIC_RELAXED

#if ON_GPU
#define GLOBAL __attribute__((address_space(1)))
#define SHARED __attribute__((address_space(3)))
#define CONSTANT __attribute__((address_space(4)))
#define REGISTER(name) ((u32)__nvvm_read_ptx_sreg_##name())

INLINE void fence(void) { __asm__ volatile("fence.acq_rel.gpu;" ::: "memory"); }
// A key does not change while a launch runs, so a match in the nearest cache is final.
INLINE u64 cached_key(GLOBAL u64 *place) {
    u64 key;
    __asm__ volatile("ld.global.ca.u64 %0, [%1];" : "=l"(key) : "l"(place));
    return key;
}
INLINE void give_up(void) { __asm__ volatile("fence.sc.sys; trap;" ::: "memory"); }
INLINE void keep_in_memory(void *state) { __asm__ volatile("" ::"l"(state) : "memory"); }

// These are for the threads that share a table.
INLINE u32 thread_index(void) {
    return REGISTER(tid_x) + REGISTER(ntid_x) * (REGISTER(tid_y) + REGISTER(ntid_y) * REGISTER(tid_z));
}
INLINE u32 thread_count(void) { return REGISTER(ntid_x) * REGISTER(ntid_y) * REGISTER(ntid_z); }
INLINE void barrier(void) { __nvvm_barrier_sync(0); }
#define SHARED_LOAD(place) __atomic_load_n(place, RELAXED)
INLINE u32 shared_add(SHARED u32 *place, u32 amount) { return __atomic_fetch_add(place, amount, RELAXED); }
INLINE void shared_or(SHARED u32 *place, u32 bits) { __atomic_fetch_or(place, bits, RELAXED); }
// Returns what the place holds afterwards.
INLINE u64 shared_claim(SHARED u64 *place, u64 tag) {
    u64 held = 0;
    return __atomic_compare_exchange_n(place, &held, tag, false, RELAXED, RELAXED) ? tag : held;
}
#else
#define GLOBAL
#define SHARED
#define CONSTANT

INLINE void fence(void) { __atomic_thread_fence(__ATOMIC_ACQ_REL); }
INLINE u64 cached_key(u64 *place) { return __atomic_load_n(place, RELAXED); }
// The runtime fails the launch when it ends.
INLINE void give_up(void) {}
INLINE void keep_in_memory(void *state) { (void)state; }

// A worker has its table to itself.
INLINE u32 thread_index(void) { return 0; }
INLINE u32 thread_count(void) { return 1; }
INLINE void barrier(void) {}
#define SHARED_LOAD(place) *(place)
INLINE u32 shared_add(u32 *place, u32 amount) { return (*place += amount) - amount; }
INLINE void shared_or(u32 *place, u32 bits) { *place |= bits; }
INLINE u64 shared_claim(u64 *place, u64 tag) { return *place = tag; }
#endif
