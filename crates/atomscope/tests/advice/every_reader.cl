// launch: 2 64 5334 -cl-std=CL3.0
// The first reader to race is in the writer's sub-group, and others are in another group.
kernel void test(global int *a, global int *b) {
    global atomic_int *ready = (global atomic_int *)(a + 1);
    if (get_global_id(0) == 0) {
        a[0] = 42;
        atomic_store_explicit(ready, 1, memory_order_release, memory_scope_device);
        return;
    }
    while (!atomic_load_explicit(ready, memory_order_relaxed, memory_scope_device)) {}
    atomic_add(b, a[0]);
}
