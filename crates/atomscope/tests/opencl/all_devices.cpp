// Every device of the platform adds to one buffer in turn.
#include "support.h"

int main() {
    start();
    cl_device_id devices[8];
    cl_uint count;
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 8, devices, &count));
    context = CREATED(clCreateContext(nullptr, count, devices, nullptr, nullptr, &status));
    cl_mem cells = zeroed_ints(64);
    cl_kernel kernel =
        with(kernel_of(built(from_source("kernel void k(global int *a) { a[get_global_id(0)] += 2; }")), "k"), cells);
    cl_event previous = nullptr;
    for (cl_uint index = 0; index < count; index++) {
        device = devices[index];
        queue = new_queue();
        previous = launch(queue, kernel, 64, previous);
    }
    EQUAL(int_at(cells, 63), 2 * count);
    printf("%u devices\n", count);
}
