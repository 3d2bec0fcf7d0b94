// Separate compiling and linking, binaries, and what kernels say about themselves.
#include "support.h"

cl_program_binary_type type_of(cl_program program) {
    return ASK(cl_program_binary_type, clGetProgramBuildInfo, program, device, CL_PROGRAM_BINARY_TYPE);
}

cl_program reloaded(cl_program program) {
    size_t size;
    unsigned char *bytes = binary_of(program, &size);
    REFUSED(from_binary(bytes, size - 1), CL_INVALID_BINARY);
    cl_program copy = CREATED(from_binary(bytes, size));
    EQUAL(type_of(copy), type_of(program));
    return copy;
}

int result_of(cl_program program, const char *name) {
    cl_mem out = zeroed_ints(1);
    launch(queue, with(kernel_of(program, name), out));
    return int_at(out, 0);
}

void compile_and_link() {
    cl_program header = from_source("int twice(int);\nextern constant int base;\n#define ADDED 2\n");
    const char *name = "lib/twice.h";
    cl_program user =
        from_source("#include \"lib/twice.h\"\nkernel void k(global int *out) { *out = twice(base) + ADDED * SCALE; }");
    cl_program provider = from_source("constant int base = 20; int twice(int x) { return 2 * x + get_local_id(0); }");
    OK(clCompileProgram(user, 0, nullptr, "-D SCALE=100", 1, &header, &name, nullptr, nullptr));
    OK(clCompileProgram(provider, 0, nullptr, nullptr, 0, nullptr, nullptr, nullptr, nullptr));
    EQUAL(type_of(user), CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
    REFUSED(clCreateKernel(user, "k", &status), CL_INVALID_PROGRAM_EXECUTABLE);
    cl_program library =
        CREATED(clLinkProgram(context, 0, nullptr, "-create-library", 1, &provider, nullptr, nullptr, &status));
    EQUAL(type_of(library), CL_PROGRAM_BINARY_TYPE_LIBRARY);
    cl_program parts[] = {reloaded(library), reloaded(user)};
    cl_program linked = CREATED(clLinkProgram(context, 0, nullptr, nullptr, 2, parts, nullptr, nullptr, &status));
    EQUAL(result_of(linked, "k"), 240);
    EQUAL(result_of(built(reloaded(linked)), "k"), 240);
}

void languages() {
    const char *source = "kernel void k(global int *out) { *out = __OPENCL_C_VERSION__ + __OPENCL_VERSION__ * 1000; }";
    EQUAL(result_of(built(from_source(source)), "k"), 300120);
    EQUAL(result_of(built(from_source(source), "-cl-std=CL2.0"), "k"), 300200);
    const char *lax = "kernel void k(global uint *out) { global short2 *pair = out; const seven = 7; pair->y = seven; }";
    EQUAL(result_of(built(from_source(lax)), "k"), 7 << 16);
    const char *cxx = "template <class T> struct Counter { T *cell; T bump() { return atomic_add(cell, 7); } };\n"
                      "kernel void k(global int *out) { Counter<int> counter{out}; counter.bump(); counter.bump(); }";
    EQUAL(result_of(built(from_source(cxx), "-cl-std=CLC++2021"), "k"), 14);
}

void descriptions() {
    cl_program program = built(
        from_source("kernel __attribute__((reqd_work_group_size(40, 2, 1))) __attribute__((vec_type_hint(uint4)))\n"
                    "void k(global const volatile float4 *restrict values, local int *scratch, unsigned short count, "
                    "sampler_t how) {}"),
        "-cl-kernel-arg-info");
    cl_kernel kernel = kernel_of(program, "k");
    EXPECT(!strcmp(ASK_TEXT(clGetKernelInfo, kernel, CL_KERNEL_ATTRIBUTES),
                   "reqd_work_group_size(40,2,1) vec_type_hint(uint4)"));
    EXPECT(!strcmp(ASK_TEXT(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_NAME), "values"));
    EXPECT(!strcmp(ASK_TEXT(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_NAME), "float4*"));
    EXPECT(!strcmp(ASK_TEXT(clGetKernelArgInfo, kernel, 2, CL_KERNEL_ARG_TYPE_NAME), "ushort"));
    EQUAL(ASK(cl_ulong, clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER),
          CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_VOLATILE | CL_KERNEL_ARG_TYPE_RESTRICT);
    EQUAL(ASK(cl_uint, clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_ADDRESS_QUALIFIER), CL_KERNEL_ARG_ADDRESS_LOCAL);
    EQUAL(clSetKernelArg(kernel, 3, sizeof queue, &queue), CL_INVALID_SAMPLER);
    size_t group[] = {40, 2};
    EQUAL(ASK(size_t, clGetKernelSubGroupInfo, kernel, device, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, sizeof group,
              group),
          3);
}

int main() {
    start();
    compile_and_link();
    languages();
    descriptions();
}
