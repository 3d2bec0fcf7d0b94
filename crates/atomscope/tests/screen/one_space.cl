// Each work-item reads its neighbour's word of MEMORY, after a barrier with FLAGS.
kernel void test(global int *a, global int *b) {
    local int in_local[48];
    global int *in_global = a + get_group_id(0) * 48;
    int own = get_local_id(0);
    MEMORY[own] = own + 1;
    barrier(FLAGS);
    b[1 + get_global_id(0)] = MEMORY[(own + 1) % 48];
}
