// One wave sums local memory, with FLAGS as its fences' flags. Launch one group of 32.
kernel void test(global int *a, global int *b) {
    local int cells[32];
    int lane = get_local_id(0);
    cells[lane] = lane;
    for (int step = 16; step > 0; step /= 2) {
        mem_fence(FLAGS);
        if (lane < step) cells[lane] += cells[lane + step];
    }
    mem_fence(FLAGS);
    volatile global int *copies = a;
    copies[lane] = cells[0];
    if (lane == 0) b[0] = copies[31];
}
