// Builds and kernels that fail return an error, and the application goes on.
#include "support.h"

void says(cl_program program, const char *text) {
    if (!strstr(log_of(program), text)) fprintf(stderr, "wanted `%s` in:\n%s\n", text, log_of(program));
    EXPECT(strstr(log_of(program), text));
    EQUAL(ASK(cl_int, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS), CL_BUILD_ERROR);
}

void fails(const char *source, const char *text, const char *options = "", cl_int code = CL_BUILD_PROGRAM_FAILURE) {
    cl_program program = from_source(source);
    EQUAL(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr), code);
    says(program, text);
}

void builds() {
    fails("#line 70 \"mine.cl\"\nkernel void k() { oops; }",
          "mine.cl:70:19: error: use of undeclared identifier 'oops'");
    fails("kernel void k() {}", "invalid option `-fplugin=x`", "-fplugin=x", CL_INVALID_BUILD_OPTIONS);
    fails("int absent(void);\nkernel void k(global int *a) { *a = absent(); }",
          ".cl:2:37: error: `absent` is not defined");
    fails("extern constant int absent;\nkernel void k(global int *a) { *a = absent; }", "`absent` is not defined");
    fails("kernel void k(read_only image2d_t picture, global float4 *a) { *a = read_imagef(picture, (int2)0); }",
          "read_imagef");
    fails("kernel void k() { printf(\"%v4hld\", 1); }", "does not match its argument");
    fails("struct S { int x; S() { x = get_work_dim(); } }; S s; kernel void k(global int *a) { *a = s.x; }",
          "constructors", "-cl-std=CLC++2021");
}

void links() {
    cl_program twice[2];
    for (cl_program &object : twice) {
        object = from_source("int same(void) { return 1; }");
        OK(clCompileProgram(object, 0, nullptr, nullptr, 0, nullptr, nullptr, nullptr, nullptr));
    }
    cl_program linked = clLinkProgram(context, 0, nullptr, nullptr, 2, twice, nullptr, nullptr, &status);
    EQUAL(status, CL_LINK_PROGRAM_FAILURE);
    says(linked, "`same` is defined more than once");

    cl_program header = from_source("");
    const char *outside = "../outside.h";
    EQUAL(clCompileProgram(twice[0], 0, nullptr, nullptr, 1, &header, &outside, nullptr, nullptr),
          CL_COMPILE_PROGRAM_FAILURE);
    says(twice[0], outside);
}

void a_kernel_that_fails() {
    cl_kernel kernel =
        kernel_of(built(from_source("kernel void k(global int *a) { if (*a) __builtin_trap(); *a = 1; }")), "k");
    cl_mem flag = zeroed_ints(1);
    launch(queue, with(kernel, flag));
    cl_event failed = launch(queue, kernel);
    EQUAL(clFinish(queue), CL_OUT_OF_RESOURCES);
    EXPECT(status_of(failed) < 0);
    EQUAL(int_at(flag, 0), 1);
}

int main() {
    start();
    builds();
    links();
    a_kernel_that_fails();
}
