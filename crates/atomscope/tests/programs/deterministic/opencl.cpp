// OpenCL's float atomics, and the compare-exchange loop that programs write in their place. Denormals count,
// although the kernels' other arithmetic flushes them.
#include "../../opencl/support.h"
#include "reference.h"

constexpr unsigned CELLS = 8 * KINDS, ROUNDS = 200;

const char *SOURCE = R"(
#define EACH(i, n) for (uint i = get_global_id(0); i < (n); i += get_global_size(0))

kernel void built_in(global atomic_float *cells, global const float *addends, uint count, uint n, local float *unused) {
    EACH(i, n) atomic_fetch_add(cells + i % count, addends[i]);
}

#define ADD_BY_LOOP(space, cell, addend) {                                        \
    union { uint bits; float real; } old, sum;                                     \
    do old.real = *(volatile space float *)(cell), sum.real = old.real + addend;   \
    while (atomic_cmpxchg((volatile space uint *)(cell), old.bits, sum.bits) != old.bits); \
}

kernel void by_loop(global float *cells, global const float *addends, uint count, uint n, local float *unused) {
    EACH(i, n) {
        float addend = addends[i];
        ADD_BY_LOOP(global, cells + i % count, addend)
    }
}

kernel void in_local(global float *cells, global const float *addends, uint count, uint n, local float *own) {
    if (get_group_id(0)) return;
    for (uint i = get_local_id(0); i < count; i += get_local_size(0)) own[i] = cells[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < n; i += get_local_size(0)) {
        float addend = addends[i];
        ADD_BY_LOOP(local, own + i % count, addend)
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < count; i += get_local_size(0)) cells[i] = own[i];
})";

cl_mem buffer_of(std::vector<char> bytes) {
    return CREATED(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data(), &status));
}

int main() {
    start();
    const Problem problem(F32, CELLS, ROUNDS);
    cl_program program = built(from_source(SOURCE), "-cl-std=CL3.0 -cl-denorms-are-zero");
    cl_mem addends = buffer_of(problem.addends);
    int failures = 0;
    for (const char *name : {"built_in", "by_loop", "in_local"}) {
        for (size_t items : {7, 8192}) {
            float found[CELLS];
            cl_mem cells = buffer_of(problem.old);
            cl_kernel kernel = with(kernel_of(program, name), cells, addends, CELLS, CELLS * ROUNDS);
            OK(clSetKernelArg(kernel, 4, sizeof found, nullptr));
            launch(queue, kernel, items);
            OK(clEnqueueReadBuffer(queue, cells, CL_TRUE, 0, sizeof found, found, NO_EVENTS));
            failures += !problem.is_solved_by(found, name);
        }
    }
    printf("%d failures\n", failures);
}
