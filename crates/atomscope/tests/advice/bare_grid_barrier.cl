// launch: 3 64 960 -cl-std=CL3.0
// Work-item 0 makes a grid barrier for its group, with no barrier on either side and no order.
kernel void test(global int *a, global int *b) {
    global atomic_int *arrived = (global atomic_int *)(a + 1024);
    a[get_global_id(0)] = 5;
    if (get_local_id(0) == 0) {
        atomic_fetch_add_explicit(arrived, 1, memory_order_relaxed, memory_scope_device);
        while (atomic_load_explicit(arrived, memory_order_relaxed, memory_scope_device) < 3) {}
    }
    atomic_add(b, a[(get_global_id(0) + 64) % 192]);
}
