// expect: data-race
// launch: 2 1 2 -cl-std=CL3.0
// says: seq_cst
// Peterson's lock needs each side's stores to come before its loads.
#ifdef FIXED
#define STORE(cell, value) atomic_store(cell, value)
#define LOAD(cell) atomic_load(cell)
#else
#define STORE(cell, value) atomic_store_explicit(cell, value, memory_order_release)
#define LOAD(cell) atomic_load_explicit(cell, memory_order_acquire)
#endif
kernel void test(global atomic_int *a, global int *b) {
    int own = get_group_id(0), other = 1 - own;
    STORE(a + own, 1);
    STORE(a + 2, other);
    while (LOAD(a + other) && LOAD(a + 2) == other) {}
    b[0] += 1; // <-
    STORE(a + own, 0);
}
