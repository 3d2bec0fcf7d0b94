// Uses a read-only and a write-only buffer as promised, or with an argument the other way round.
#include "support.h"

int main(int count, char **) {
    start();
    int value = 5;
    auto buffer = [&](cl_mem_flags flags) {
        return CREATED(clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, sizeof value, &value, &status));
    };
    cl_mem from = buffer(count > 1 ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY);
    cl_mem to = buffer(count > 1 ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY);
    const char *source = "kernel void next(global int *from, global int *to) {\nint read = *from;\n*to = read + 1; }";
    launch(queue, with(kernel_of(built(from_source(source)), "next"), from, to));
    EQUAL(int_at(to, 0), 6);
}
