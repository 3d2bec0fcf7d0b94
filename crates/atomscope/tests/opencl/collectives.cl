// Sub-group and work-group functions, against loops. The last sub-group of 75 work-items is partial.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

int value_of(int item) { return (item * 37 + 11) % 23 - 5; }

#define plus(a, b) ((a) + (b))
#define FOLD(T, combine, identity, from, to) ({                                      \
    T total = identity;                                                              \
    for (int item = from; item < to; item++) total = combine(total, (T)value_of(item)); \
    total;                                                                           \
})

#define SCANS(T, op, combine, identity)                                                              \
    EXPECT(work_group_reduce_##op((T)own) == FOLD(T, combine, identity, 0, 75));                     \
    EXPECT(work_group_scan_inclusive_##op((T)own) == FOLD(T, combine, identity, 0, item_id + 1));    \
    EXPECT(work_group_scan_exclusive_##op((T)own) == FOLD(T, combine, identity, 0, item_id));        \
    EXPECT(sub_group_reduce_##op((T)own) == FOLD(T, combine, identity, first, end));                 \
    EXPECT(sub_group_scan_inclusive_##op((T)own) == FOLD(T, combine, identity, first, item_id + 1)); \
    EXPECT(sub_group_scan_exclusive_##op((T)own) == FOLD(T, combine, identity, first, item_id));

#define PLACE                                                                                       \
    int item_id = get_local_linear_id(), own = value_of(item_id);                                   \
    int first = item_id - get_sub_group_local_id(), end = first + get_sub_group_size();

TEST(sums, 5, 5, 3) {
    PLACE
    SCANS(int, add, plus, 0)
    SCANS(double, add, plus, 0)
}

TEST(extremes, 5, 5, 3) {
    PLACE
    SCANS(ulong, min, min, ULONG_MAX)
    SCANS(float, max, fmax, -INFINITY)
}

TEST(votes_and_broadcasts, 5, 5, 3) {
    PLACE
    EXPECT(work_group_any(item_id == 74) && !work_group_any(item_id == 75));
    EXPECT(work_group_all(item_id + 2) && !work_group_all(item_id));
    EXPECT(!!sub_group_any(item_id == 74) == (end == 75) && !!sub_group_all(item_id) == (first > 0));
    EXPECT(work_group_broadcast((long)own << 33, 1, 2, 2) == (long)value_of(61) << 33);
    EXPECT(sub_group_broadcast((half)own, 3) == value_of(first + 3));
}

TEST(sub_group_exchange, 75, 1, 1) {
    PLACE
    local int cells[75];
    cells[item_id] = own;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    EXPECT(cells[first + end - 1 - item_id] == value_of(first + end - 1 - item_id));
}
