TEST(count, 1, 1, 1) {
    __opencl_atomic_fetch_add((global atomic_int *)data, 1, __ATOMIC_RELAXED, __OPENCL_MEMORY_SCOPE_WORK_GROUP);
}
