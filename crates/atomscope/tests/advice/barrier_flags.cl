// launch: 1 64 128
kernel void test(global int *a, global int *b) {
    a[get_local_id(0)] = 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(b, a[63 - get_local_id(0)]);
}
