// Every work-item takes a lock, or with -DFIXED one of each sub-group. Launch one group of 128.
kernel void test(global int *lock, global int *total) {
    int amount = 1;
#ifdef FIXED
    if (get_local_id(0) % 64 != 0) return;
    amount = 64;
#endif
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    *total += amount;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(lock, 0);
}
