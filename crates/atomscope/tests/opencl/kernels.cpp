// Runs every kernel of a file, as `kernel void k(global int *failed, global int *data)`.
// Usage: kernels FILE GROUPS [OPTIONS]. Groups have the kernel's required size,
// and the range starts at (5, 6, 7). EXPECT in a kernel records its line if it fails.
#include "support.h"

int main(int argc, char **argv) {
    start();
    size_t size;
    char preamble[512];
    snprintf(preamble, sizeof preamble,
             "#define EXPECT(...) if (!(__VA_ARGS__)) atom_max(failed, __LINE__)\n"
             "#define TEST(name, x, y, z) kernel __attribute__((reqd_work_group_size(x, y, z))) \\\n"
             "    void name(global int *failed, global int *data)\n"
             "#line 1 \"%s\"\n",
             strrchr(argv[1], '/') + 1);
    const char *parts[] = {preamble, read_file(argv[1], &size)};
    cl_program program = CREATED(clCreateProgramWithSource(context, 2, parts, nullptr, &status));
    cl_kernel kernels[64];
    cl_uint count;
    OK(clCreateKernelsInProgram(built(program, argc > 3 ? argv[3] : ""), 64, kernels, &count));
    EXPECT(count > 0);
    for (cl_uint index = 0; index < count; index++) {
        size_t group[3], offset[] = {5, 6, 7};
        OK(clGetKernelWorkGroupInfo(kernels[index], device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof group, group,
                                    nullptr));
        size_t range[] = {group[0] * atoi(argv[2]), group[1], group[2]};
        cl_mem failed = zeroed_ints(1);
        OK(clEnqueueNDRangeKernel(queue, with(kernels[index], failed, zeroed_ints(4096)), 3, offset, range, group,
                                  NO_EVENTS));
        expect_equal(int_at(failed, 0), 0, "the failed line", argv[1], 0);
    }
}
