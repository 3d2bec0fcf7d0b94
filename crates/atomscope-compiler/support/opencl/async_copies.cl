// Asynchronous copies. The work-items share the copy between them at once, and the wait is a barrier.
//
// No work-item takes the element of its own number, which it is the likeliest to use too early or to have
// just written: program order would hide that race. The barrier orders nothing, but shows divergence.
#include "common.h"

#define SHARE(to, to_stride, from, from_stride)                                            \
    __atomscope_barrier(false, 0, __AS_SCOPE_GROUP);                                       \
    size_t items = get_local_size(0) * get_local_size(1) * get_local_size(2);              \
    size_t first = (get_local_linear_id() + items / 2) % items;                            \
    for (size_t index = first; index < count; index += items)                              \
        to[index * to_stride] = from[index * from_stride];                                 \
    return event;

#define COPIES(T)                                                                                              \
    BUILTIN event_t async_work_group_strided_copy(local T *to, const global T *from, size_t count, size_t stride, \
                                                  event_t event) {                                             \
        SHARE(to, 1, from, stride)                                                                          \
    }                                                                                                          \
    BUILTIN event_t async_work_group_strided_copy(global T *to, const local T *from, size_t count, size_t stride, \
                                                  event_t event) {                                             \
        SHARE(to, stride, from, 1)                                                                          \
    }                                                                                                          \
    BUILTIN event_t async_work_group_copy(local T *to, const global T *from, size_t count, event_t event) {    \
        return async_work_group_strided_copy(to, from, count, 1, event);                                       \
    }                                                                                                          \
    BUILTIN event_t async_work_group_copy(global T *to, const local T *from, size_t count, event_t event) {    \
        return async_work_group_strided_copy(to, from, count, 1, event);                                       \
    }                                                                                                          \
    BUILTIN void prefetch(const global T *from, size_t count) {}

FOR_WIDTHS(COPIES, char) FOR_WIDTHS(COPIES, uchar) FOR_WIDTHS(COPIES, short) FOR_WIDTHS(COPIES, ushort)
FOR_WIDTHS(COPIES, int) FOR_WIDTHS(COPIES, uint) FOR_WIDTHS(COPIES, long) FOR_WIDTHS(COPIES, ulong)
FOR_WIDTHS(COPIES, half) FOR_WIDTHS(COPIES, float) FOR_WIDTHS(COPIES, double)

BUILTIN void wait_group_events(int count, event_t *events) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
