// expect: barrier-divergence
// launch: 1 64 0
// The whole group must make an asynchronous copy.
kernel void test(global int *a, global int *b) {
    local int tile[64];
    event_t copied = 0;
#ifndef FIXED
    if (get_local_id(0) == 0)
#endif
        copied = async_work_group_copy(tile, a, 64, 0); // <-
    wait_group_events(1, &copied);
}
