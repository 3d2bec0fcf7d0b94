// Few enough sub-group calls to stay a sweep. Launch one group; b[0] counts the work-items that got the right results.
kernel void test(global int *a, global int *b) {
    int lane = get_sub_group_local_id(), size = get_sub_group_size(), sum = 0;
    for (uint round = 0; round <= get_sub_group_id(); round++) sum += sub_group_reduce_add(lane);
    bool is_right = sum == (get_sub_group_id() + 1) * size * (size - 1) / 2;
    if (get_sub_group_id() == 1) is_right &= sub_group_scan_exclusive_add(1) == lane && sub_group_any(lane == 3);
    int right = work_group_reduce_add((int)is_right);
    if (get_local_id(0) == 0) b[0] = right;
}
