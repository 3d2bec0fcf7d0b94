// expect: data-race
// launch: 4 1 4 -cl-std=CL3.0
// Two work-items can draw one ticket, and then both hold the lock.
kernel void test(global atomic_int *a, global int *b) {
#ifdef FIXED
    int ticket = atomic_fetch_add(a, 1);
#else
    int ticket = atomic_load(a);
    atomic_store(a, ticket + 1);
#endif
    while (atomic_load(a + 1) < ticket) {}
    b[0] += 1; // <-
    atomic_fetch_add(a + 1, 1);
}
