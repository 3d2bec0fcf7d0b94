// expect: fails
// says: stale
// launch: 64 1 128 -cl-std=CL3.0
#define FENCE atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device)
kernel void test(global int *a, global int *b) {
    atomic_add(a, 2);
#ifdef FIXED
    FENCE;
#endif
    if (atomic_inc(a + 1) != get_num_groups(0) - 1) return;
    FENCE;
    b[0] = atomic_add(a, 0);
}
