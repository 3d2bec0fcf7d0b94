// BITS is half of the smallest normal number, negated: a denormal, or zero if it is flushed.

TEST(halved, 1, 1, 1) {
    float half_of = as_float(as_int(-0.5f) + data[0]);
    global float2 *results = (global float2 *)data + 1;
    *results = (float2)(FLT_MIN, 1) * half_of;
    EXPECT(as_uint(results->x) == BITS && results->y == -0.5f);
}
