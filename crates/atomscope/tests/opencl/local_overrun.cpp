// The last work-item writes just past the first of two local arguments.
#include "support.h"

int main() {
    start();
    const char *source = "kernel void k(local int *first, local int *second) { first[get_local_id(0) + 1] = 1; }";
    cl_kernel kernel = kernel_of(built(from_source(source)), "k");
    OK(clSetKernelArg(kernel, 0, 64 * sizeof(int), nullptr) | clSetKernelArg(kernel, 1, 64 * sizeof(int), nullptr));
    launch(queue, kernel, 64);
    OK(clFinish(queue));
}
