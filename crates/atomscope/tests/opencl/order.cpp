// A writer and a reader of one cell, with the order between them that the argument names.
#include "support.h"

#include <unistd.h>

int main(int, char **argv) {
    start();
    auto is = [=](const char *name) { return !strcmp(argv[1], name); };
    cl_program program = built(from_source("kernel void writer(global int *a) {\n"
                                           "    a[0] = 1;\n"
                                           "}\n"
                                           "#line 40 \"generated.cl\"\n"
                                           "kernel void reader(global int *a) {\n"
                                           "    a[1] = a[0];\n"
                                           "}\n"));
    cl_mem cells = zeroed_ints(2);
    cl_kernel writer = with(kernel_of(program, "writer"), cells), reader = with(kernel_of(program, "reader"), cells);
    bool one_queue = is("out-of-order") || is("barrier") || is("marker");
    cl_command_queue first = one_queue ? new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) : queue;
    cl_command_queue second = one_queue || is("in-order") ? first : new_queue();

    cl_event gate = is("one-user-event") ? CREATED(clCreateUserEvent(context, &status)) : nullptr;
    cl_event written = launch(first, writer, 1, gate);
    if (is("barrier")) OK(clEnqueueBarrierWithWaitList(first, NO_EVENTS));
    if (is("marker")) OK(clEnqueueMarkerWithWaitList(first, NO_EVENTS));
    if (is("finish")) OK(clFinish(first));
    if (is("poll"))
        while (status_of(written) != CL_COMPLETE) usleep(100);
    if (is("sleep")) usleep(100000);
    if (is("map")) CREATED(clEnqueueMapBuffer(second, cells, CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS, &status));
    else launch(second, reader, 1, is("event") ? written : gate);
    if (gate) OK(clSetUserEventStatus(gate, CL_COMPLETE));
    // Releasing a buffer that commands still use is no fault.
    OK(clReleaseMemObject(cells));
    OK(clFinish(second) | clFinish(first));
}
