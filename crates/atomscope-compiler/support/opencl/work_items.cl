// Work-item functions, barriers, fences and address space qualifier functions.
#include "common.h"

#define PER_DIMENSION(name, QUERY, beyond)                      \
    BUILTIN size_t name(uint dimension) {                       \
        switch (dimension) {                                    \
        case 0: return __atomscope_query(__AS_QUERY_##QUERY, 0); \
        case 1: return __atomscope_query(__AS_QUERY_##QUERY, 1); \
        case 2: return __atomscope_query(__AS_QUERY_##QUERY, 2); \
        default: return beyond;                                 \
        }                                                       \
    }
PER_DIMENSION(get_local_id, LOCALID, 0)
PER_DIMENSION(get_group_id, GROUPID, 0)
PER_DIMENSION(get_local_size, GROUPSIZE, 1)
PER_DIMENSION(get_enqueued_local_size, GROUPSIZE, 1)
PER_DIMENSION(get_num_groups, GROUPCOUNT, 1)
PER_DIMENSION(get_global_offset, GLOBALOFFSET, 0)

HELPER size_t position(uint dimension) {
    return get_group_id(dimension) * get_local_size(dimension) + get_local_id(dimension);
}
HELPER uint group_items(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

BUILTIN uint get_work_dim(void) { return __atomscope_query(__AS_QUERY_DIMENSIONS, 0); }
BUILTIN size_t get_global_id(uint dimension) { return position(dimension) + get_global_offset(dimension); }
BUILTIN size_t get_global_size(uint dimension) { return get_num_groups(dimension) * get_local_size(dimension); }
BUILTIN size_t get_global_linear_id(void) {
    return (position(2) * get_global_size(1) + position(1)) * get_global_size(0) + position(0);
}
BUILTIN size_t get_local_linear_id(void) {
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}

// A sub-group is a wave: WAVE_WIDTH consecutive work-items, or the rest of the group.
BUILTIN uint get_sub_group_id(void) { return get_local_linear_id() / WAVE_WIDTH; }
BUILTIN uint get_sub_group_local_id(void) { return get_local_linear_id() % WAVE_WIDTH; }
BUILTIN uint get_num_sub_groups(void) { return (group_items() + WAVE_WIDTH - 1) / WAVE_WIDTH; }
BUILTIN uint get_enqueued_num_sub_groups(void) { return get_num_sub_groups(); }
BUILTIN uint get_max_sub_group_size(void) { return __builtin_elementwise_min(group_items(), (uint)WAVE_WIDTH); }
BUILTIN uint get_sub_group_size(void) {
    return __builtin_elementwise_min(group_items() - get_sub_group_id() * WAVE_WIDTH, (uint)WAVE_WIDTH);
}

BUILTIN void barrier(cl_mem_fence_flags flags) { __atomscope_barrier(0, OUR_SPACES(flags), __AS_SCOPE_GROUP); }
BUILTIN void work_group_barrier(cl_mem_fence_flags flags) { barrier(flags); }
BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    __atomscope_barrier(0, OUR_SPACES(flags), OUR_SCOPE(scope));
}

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
    __atomscope_fence(order, OUR_SCOPE(scope), OUR_SPACES(flags));
}

// The older fences reach one work-group, whatever their flags.
#define GROUP_FENCE(name, order) \
    BUILTIN void name(cl_mem_fence_flags flags) { __atomscope_fence(order, __AS_SCOPE_GROUP, OUR_SPACES(flags)); }
GROUP_FENCE(mem_fence, memory_order_acq_rel)
GROUP_FENCE(read_mem_fence, memory_order_acquire)
GROUP_FENCE(write_mem_fence, memory_order_release)

HELPER bool lies_in(const void *pointer, int space) { return __atomscope_space_of((ulong)pointer) == space; }

// clang calls these for to_global, to_local and to_private.
#define TO_SPACE(space, SPACE)                                                \
    __attribute__((always_inline)) space void *__to_##space(void *pointer) { \
        return pointer && lies_in(pointer, SPACE) ? (space void *)pointer : (space void *)NULL; \
    }
TO_SPACE(global, __AS_SPACE_GLOBAL)
TO_SPACE(local, __AS_SPACE_SHARED)
TO_SPACE(private, __AS_SPACE_PRIVATE)

BUILTIN cl_mem_fence_flags get_fence(const void *pointer) {
    return lies_in(pointer, __AS_SPACE_SHARED) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}
BUILTIN cl_mem_fence_flags get_fence(void *pointer) { return get_fence((const void *)pointer); }
