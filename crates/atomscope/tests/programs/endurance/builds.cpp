#include "../../opencl/support.h"
#include "usage.h"

int main() {
    start();
    // Released handles stay reserved until there are 2^18 of them.
    for (int index = 0; index < 1 << 18; index++) OK(clReleaseEvent(clCreateUserEvent(context, nullptr)));
    cl_mem total = zeroed_ints(1);
    int expected = 0;
    auto build = [&](int step) {
        char options[32];
        snprintf(options, sizeof options, "-DSTEP=%d", step);
        cl_program program = from_source("kernel void count(global int *total) { atomic_add(total, STEP); }");
        OK(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr));
        cl_kernel kernel = with(kernel_of(program, "count"), total);
        OK(clReleaseProgram(program));
        return kernel;
    };
    expect_no_leak("builds", 1000, [&](int round) {
        cl_kernel kernel = build(round % 3);
        OK(clReleaseEvent(launch(queue, kernel)));
        OK(clReleaseKernel(kernel));
        EQUAL(int_at(total, 0), expected += round % 3);
    });
    cl_kernel kernel = build(1);
    expect_no_leak("launches", 100000, [&](int round) {
        OK(clReleaseEvent(launch(queue, kernel)));
        expected++;
        if (round % 100 == 99) EQUAL(int_at(total, 0), expected);
    });
}
