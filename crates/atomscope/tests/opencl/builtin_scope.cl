#ifdef NARROW
#define SCOPE(group, device) group
#else
#define SCOPE(group, device) device
#endif

TEST(scoped, 4, 1, 1) {
    __scoped_atomic_fetch_add(data, 1, __ATOMIC_RELAXED, SCOPE(__MEMORY_SCOPE_WRKGRP, __MEMORY_SCOPE_DEVICE));

    local int least[1];
    if (get_local_id(0) == 0) *least = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    __scoped_atomic_fetch_min(least, -(int)get_local_id(0), __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
    __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_WRKGRP);
    barrier(CLK_LOCAL_MEM_FENCE);
    EXPECT(__scoped_atomic_load_n(least, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP) == -3);
}

// clang names these scopes only in HIP.
TEST(hip, 1, 1, 1) { __hip_atomic_fetch_add(data + 1, 1, __ATOMIC_RELAXED, SCOPE(3, 4)); }

#if __OPENCL_C_VERSION__ >= 200 || defined(__cplusplus)
TEST(opencl, 1, 1, 1) {
    __opencl_atomic_fetch_add((global atomic_int *)data, 1, memory_order_relaxed,
                              SCOPE(memory_scope_work_group, memory_scope_device));
}
#endif
