// Sub-group and work-group functions.
//
// Apart from the barriers, they order no memory in OpenCL, so they must not here, or they would
// hide races. They use shuffles, and barriers that name no address space.
#include "common.h"

// A cell for each sub-group, which checked code does not watch.
local ulong *__atomscope_cl_scratch(void);
HELPER local ulong *scratch(void) { return __atomscope_cl_scratch(); }

// Returns how many predicates held.
HELPER uint meet(bool predicate) { return __atomscope_barrier(predicate, 0, __AS_SCOPE_GROUP); }

#define WAVE(OP, value, lane) __atomscope_wave(__AS_WAVE_##OP, 1, ~0UL >> (64 - get_sub_group_size()), value, lane)
#define SHUFFLE(T, value, lane) VALUE_##T(WAVE(SHUFFLE, BITS_##T(value), lane))

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags) { WAVE(SYNC, 0, __AS_ORDERS_ALL & ~flags); }
BUILTIN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    atomic_work_item_fence(flags, memory_order_acq_rel, scope);
    sub_group_barrier(flags);
    atomic_work_item_fence(flags, memory_order_acq_rel, scope);
}

BUILTIN int sub_group_any(int predicate) { return WAVE(BALLOT, predicate != 0, 0) != 0; }
BUILTIN int sub_group_all(int predicate) { return !sub_group_any(!predicate); }
BUILTIN int work_group_any(int predicate) { return meet(predicate) != 0; }
BUILTIN int work_group_all(int predicate) { return !work_group_any(!predicate); }

#define BROADCASTS(T)                                                                       \
    BUILTIN T sub_group_broadcast(T value, uint lane) { return SHUFFLE(T, value, lane); }   \
    HELPER T broadcast_if(bool sends, T value) {                                            \
        if (sends) *scratch() = BITS_##T(value);                                            \
        meet(false);                                                                        \
        value = VALUE_##T(*scratch());                                                      \
        meet(false);                                                                        \
        return value;                                                                       \
    }                                                                                       \
    BUILTIN T work_group_broadcast(T value, size_t x, size_t y, size_t z) {                 \
        return broadcast_if(get_local_id(0) == x && get_local_id(1) == y && get_local_id(2) == z, value); \
    }                                                                                       \
    BUILTIN T work_group_broadcast(T value, size_t x, size_t y) { return work_group_broadcast(value, x, y, 0); } \
    BUILTIN T work_group_broadcast(T value, size_t x) { return broadcast_if(get_local_linear_id() == x, value); }

#define COMBINE_add(a, b) ((a) + (b))
// A NaN loses to a number, as in fmin and fmax.
#define COMBINE_min(a, b) ((b) < (a) || (a) != (a) ? (b) : (a))
#define COMBINE_max(a, b) ((b) > (a) || (a) != (a) ? (b) : (a))

#define SCANS(op, T, identity)                                                                      \
    HELPER T combine_##op(T a, T b) { return COMBINE_##op(a, b); }                                  \
    BUILTIN T sub_group_scan_inclusive_##op(T value) {                                              \
        uint lane = get_sub_group_local_id();                                                       \
        for (uint distance = 1; distance < WAVE_WIDTH; distance *= 2) {                             \
            T below = SHUFFLE(T, value, lane >= distance ? lane - distance : lane);                 \
            value = lane >= distance ? combine_##op(below, value) : value;                          \
        }                                                                                           \
        return value;                                                                               \
    }                                                                                               \
    HELPER T exclusive_##op(T inclusive) {                                                          \
        uint lane = get_sub_group_local_id();                                                       \
        T below = SHUFFLE(T, inclusive, lane ? lane - 1 : 0);                                       \
        return lane ? below : identity;                                                             \
    }                                                                                               \
    BUILTIN T sub_group_scan_exclusive_##op(T value) {                                              \
        return exclusive_##op(sub_group_scan_inclusive_##op(value));                                \
    }                                                                                               \
    BUILTIN T sub_group_reduce_##op(T value) {                                                      \
        return sub_group_broadcast(sub_group_scan_inclusive_##op(value), get_sub_group_size() - 1); \
    }                                                                                               \
    /* Combines the totals of the first `count` sub-groups, and then `own`. */                      \
    HELPER T after_sub_groups_##op(uint count, T inclusive, T own) {                                \
        if (get_sub_group_local_id() == get_sub_group_size() - 1) scratch()[get_sub_group_id()] = BITS_##T(inclusive); \
        meet(false);                                                                                \
        while (count--) own = combine_##op(VALUE_##T(scratch()[count]), own);                       \
        meet(false);                                                                                \
        return own;                                                                                 \
    }                                                                                               \
    BUILTIN T work_group_scan_inclusive_##op(T value) {                                             \
        value = sub_group_scan_inclusive_##op(value);                                               \
        return after_sub_groups_##op(get_sub_group_id(), value, value);                             \
    }                                                                                               \
    BUILTIN T work_group_scan_exclusive_##op(T value) {                                             \
        value = sub_group_scan_inclusive_##op(value);                                               \
        return after_sub_groups_##op(get_sub_group_id(), value, exclusive_##op(value));             \
    }                                                                                               \
    BUILTIN T work_group_reduce_##op(T value) {                                                     \
        return after_sub_groups_##op(get_num_sub_groups(), sub_group_scan_inclusive_##op(value), (T)identity); \
    }

#define COLLECTIVES(T, lowest, highest) BROADCASTS(T) SCANS(add, T, 0) SCANS(min, T, highest) SCANS(max, T, lowest)
COLLECTIVES(int, INT_MIN, INT_MAX)
COLLECTIVES(uint, 0, UINT_MAX)
COLLECTIVES(long, LONG_MIN, LONG_MAX)
COLLECTIVES(ulong, 0, ULONG_MAX)
COLLECTIVES(half, -INFINITY, INFINITY)
COLLECTIVES(float, -INFINITY, INFINITY)
COLLECTIVES(double, -INFINITY, INFINITY)
