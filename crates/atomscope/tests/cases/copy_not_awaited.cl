// expect: data-race
// launch: 1 64 0
// Each work-item reads its own element of a tile that is still being copied.
kernel void test(global int *a, global int *b) {
    local int tile[64];
    tile[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t copied = async_work_group_copy(tile, a, 64, 0); // <-
#ifdef FIXED
    wait_group_events(1, &copied);
#endif
    b[get_local_id(0)] = tile[get_local_id(0)]; // <-
}
