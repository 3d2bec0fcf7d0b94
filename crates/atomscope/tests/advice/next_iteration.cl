// launch: 1 64 384
kernel void test(global int *a, global int *b) {
    local int row[64];
    int round = 1;
    do {
        row[get_local_id(0)] = round;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(b, row[63 - get_local_id(0)]);
    } while (++round <= 3);
}
