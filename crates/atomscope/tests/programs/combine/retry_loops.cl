// The usual ways to add floats, and to take their maximum, in OpenCL 1.2. b[0] gets the sum and the maximum, added.
void add_float(volatile global float *cell, float x) {
    union { unsigned bits; float value; } old, next;
    do {
        old.value = *cell;
        next.value = old.value + x;
    } while (atomic_cmpxchg((volatile global unsigned *)cell, old.bits, next.bits) != old.bits);
}

void max_float(volatile global int *cell, float x) {
    for (int old = *cell, seen; (seen = atomic_cmpxchg(cell, old, as_int(fmax(as_float(old), x)))) != old;) old = seen;
}

kernel void test(global int *a, global int *b) {
    add_float((global float *)a, 1.0f);
    max_float(a + 1, get_local_id(0));
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) b[0] = as_float(a[0]) + as_float(a[1]);
}
