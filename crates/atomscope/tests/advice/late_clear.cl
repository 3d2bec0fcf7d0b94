// launch: 1 64 64
// A plain store clears the flag after it has been set.
kernel void test(global int *a, global int *b) {
    if (get_local_id(0) == 1) atomic_xchg(a, 1);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) a[0] = 0; // if told "write at line 6 resets":
    barrier(CLK_GLOBAL_MEM_FENCE);
    while (atomic_add(a, 0) == 0) {}
    atomic_inc(b);
}
