// launch: 1 64 2646 -cl-std=CL3.0
// The flag has its orders, but it is in local memory and the data is not.
kernel void test(global int *a, global int *b) {
    local atomic_int ready;
    if (get_local_id(0) == 0) atomic_init(&ready, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        a[0] = 42;
        atomic_store_explicit(&ready, 1, memory_order_release, memory_scope_work_group);
    } else {
        while (!atomic_load_explicit(&ready, memory_order_acquire, memory_scope_work_group)) {}
        atomic_add(b, a[0]);
    }
}
