// A launch whose recursion never ends fails, and the application and its kernel go on.
#include "support.h"

const char *SOURCE = R"(
int descend(volatile int *above, int depth) {
    volatile int here = *above + 1;
    return depth == 0 ? 0 : descend(&here, depth - 1) + here - *above;
}
kernel void count(global int *out, int depth) {
    volatile int top = 0;
    out[get_global_id(0)] = descend(&top, depth);
})";

int main() {
    start();
    cl_kernel kernel = kernel_of(built(from_source(SOURCE)), "count");
    cl_mem out = zeroed_ints(256);
    cl_event failed = launch(queue, with(kernel, out, -1), 256);
    EQUAL(clFinish(queue), CL_OUT_OF_RESOURCES);
    EXPECT(status_of(failed) < 0);
    EQUAL(int_at(out, 0), 0);
    launch(queue, with(kernel, out, 1000), 256);
    printf("%d\n", int_at(out, 255));
}
