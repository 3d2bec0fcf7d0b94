// The usual ways to add floats, and to take their maximum, in OpenCL 1.2 and 2.0. b[0] gets the results, added.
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

void add_standard(volatile global atomic_uint *cell, float x) {
    uint old = atomic_load_explicit(cell, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(cell, &old, as_uint(as_float(old) - x))) {
    }
}

kernel void test(global int *a, global int *b) {
    add_float((global float *)a, 1.0f);
    add_standard((global atomic_uint *)a + 2, 1.0f);
    max_float(a + 1, get_local_id(0));
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) b[0] = as_float(a[0]) + as_float(a[1]) + as_float(a[2]);
}
