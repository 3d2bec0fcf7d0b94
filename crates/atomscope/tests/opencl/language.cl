// Work-item functions, address spaces, copies and arithmetic that must not trap. Runs in 3 groups.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

TEST(ids, 5, 4, 3) {
    size_t x = get_local_id(0), y = get_local_id(1), z = get_local_id(2), linear = (z * 4 + y) * 5 + x;
    EXPECT(get_work_dim() == 3 && get_num_groups(0) == 3 && get_global_size(0) == 15 && get_global_size(2) == 3);
    EXPECT(get_global_id(0) == 5 + 5 * get_group_id(0) + x && get_global_id(1) == 6 + y && get_global_id(2) == 7 + z);
    EXPECT(get_local_linear_id() == linear && get_enqueued_local_size(1) == 4);
    EXPECT(get_global_linear_id() == (z * 4 + y) * 15 + get_global_id(0) - 5);
    uint beyond = 3 + data[0];
    EXPECT(get_global_id(beyond) == 0 && get_local_size(beyond) == 1 && get_global_offset(beyond - 1) == 7);

    uint width = get_max_sub_group_size();
    EXPECT(get_sub_group_id() * width + get_sub_group_local_id() == linear);
    EXPECT(get_num_sub_groups() == (60 + width - 1) / width);
    EXPECT(get_sub_group_size() == min(width, 60 - get_sub_group_id() * width));
}

int space_of(int *pointer) { return !!to_global(pointer) + 2 * !!to_local(pointer) + 4 * !!to_private(pointer); }

global atomic_int program_scope = ATOMIC_VAR_INIT(40);

TEST(address_spaces, 3, 1, 1) {
    local int shared[3];
    int own, lane = get_local_id(0);
    int *pointers[] = {&data[get_global_linear_id()], &shared[lane], &own};
    EXPECT(space_of(pointers[lane]) == 1 << lane && space_of(NULL) == 0);
    EXPECT(lane == 2 || get_fence(pointers[lane]) == (lane ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE));
    *pointers[lane] = 7;
    EXPECT(lane != 1 || *to_local(pointers[lane]) == 7);
    int ticket = atomic_fetch_add(&program_scope, 1);
    EXPECT(ticket >= 40 && ticket < 49);
}

TEST(async_copies, 16, 2, 1) {
    local int tile[50];
    global int *own = data + 200 * get_group_id(0);
    for (int index = get_local_linear_id(); index < 100; index += 32) own[index] = index;
    barrier(CLK_GLOBAL_MEM_FENCE);
    event_t event = async_work_group_strided_copy(tile, own, 50, 2, 0);
    wait_group_events(1, &event);
    EXPECT(tile[49 - get_local_linear_id()] == 98 - 2 * get_local_linear_id());
    event = async_work_group_copy(own + 100, tile, 50, 0);
    wait_group_events(1, &event);
    EXPECT(own[149] == 98);
}

TEST(arithmetic, 1, 1, 1) {
    int zero = data[0];
    // The values are unspecified, but the program must live.
    data[1 + get_group_id(0)] = 7 / zero + 7u % zero + (INT_MIN + zero) / (zero - 1) + ((int2)7 / zero).y;
    EXPECT(fabs(native_exp(zero + 1.0f) - M_E_F) < 1e-5f);
    EXPECT(fabs(native_powr((float2)2, (float2)zero + 3).y - 8) < 1e-5f);
    EXPECT(fabs(sin(zero + 1.0) - 0.8414709848078965) < 1e-15 && convert_uchar_sat(zero + 300.0f) == 255);
}

TEST(halves, 1, 1, 1) {
    half one = data[0] + 1, step = 0x1p-10f;
    EXPECT(sqrt(one * 9) == 3 && fma(one, one + one, step * 2) == 2 + step * 2);
    EXPECT(dot((half2)(one, 2), (half2)(3, 4)) == 11);
    EXPECT(convert_half_rtp(one + 1e-5f) == one + step && convert_half_rtz(one + 1e-5f) == one);
    EXPECT(convert_half_rtn(-1e-5 - one) == -one - step);
    EXPECT(convert_half_rtz(100000 * (int)one) == HALF_MAX && isinf(convert_half(100000 * (int)one)));
    EXPECT(all(convert_char2_sat_rtp((half2)(one + step, 999)) == (char2)(2, 127)));
    EXPECT(nextafter(one, 2 * one) == one + step && nextafter(-one, one) == step / 2 - one);
    EXPECT(as_ushort(nextafter(one - one, -one)) == 0x8001);
    EXPECT(all(isnormal((half2)(one, HALF_MIN / 2)) == (short2)(-1, 0)) && isnormal(one) == 1 && isnan(nan((ushort)0)));
    half whole;
    EXPECT(fract(-HALF_MIN * one, &whole) == one - step / 2 && whole == -1);
    half parts[4];
    vstore4(shuffle((half2)(one, 2), (ushort4)(1, 0, 0, 1)), 0, parts);
    EXPECT(all(select(vload2(1, parts), (half2)9, (short2)(-1, 0)) == (half2)(9, 2)));
}
