// Null, released and foreign handles; reference counts; and the features that are absent.
#include "support.h"

template <class Handle>
void is_validated(Handle handle, cl_int (*retain)(Handle), cl_int (*release)(Handle), cl_int code) {
    EQUAL(retain(nullptr), code);
    EQUAL(retain((Handle)platform), code);
    OK(retain(handle));
    OK(release(handle));
    OK(release(handle));
    EQUAL(retain(handle), code);
    EQUAL(release(handle), code);
}

static const char *SOURCE = "kernel void fill(global int *a, int value, local int *b) { *a = value; }";

void bad_handles() {
    is_validated(CREATED(clCreateContextFromType(nullptr, CL_DEVICE_TYPE_GPU, nullptr, nullptr, &status)),
                 clRetainContext, clReleaseContext, CL_INVALID_CONTEXT);
    is_validated(new_queue(), clRetainCommandQueue, clReleaseCommandQueue, CL_INVALID_COMMAND_QUEUE);
    is_validated(zeroed_ints(1), clRetainMemObject, clReleaseMemObject, CL_INVALID_MEM_OBJECT);
    is_validated(from_source(SOURCE), clRetainProgram, clReleaseProgram, CL_INVALID_PROGRAM);
    is_validated(kernel_of(built(from_source(SOURCE)), "fill"), clRetainKernel, clReleaseKernel, CL_INVALID_KERNEL);
    is_validated(CREATED(clCreateUserEvent(context, &status)), clRetainEvent, clReleaseEvent, CL_INVALID_EVENT);

    // Only a call's first handle passes through the loader, so the others may be any bits at all.
    int value;
    cl_event wild = (cl_event)8;
    EQUAL(clEnqueueReadBuffer(queue, (cl_mem)8, CL_TRUE, 0, 4, &value, NO_EVENTS), CL_INVALID_MEM_OBJECT);
    EQUAL(clEnqueueMarkerWithWaitList(queue, 1, &wild, nullptr), CL_INVALID_EVENT_WAIT_LIST);
    EQUAL(clEnqueueMarkerWithWaitList(queue, 1, nullptr, nullptr), CL_INVALID_EVENT_WAIT_LIST);
    REFUSED(clCreateCommandQueue(context, (cl_device_id)queue, 0, &status), CL_INVALID_DEVICE);

    cl_context other = CREATED(clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status));
    cl_mem elsewhere = CREATED(clCreateBuffer(other, 0, 4, nullptr, &status));
    EQUAL(clEnqueueReadBuffer(queue, elsewhere, CL_TRUE, 0, 4, &value, NO_EVENTS), CL_INVALID_CONTEXT);
}

void a_child_keeps_its_parent() {
    cl_program program = built(from_source(SOURCE));
    cl_kernel kernel = kernel_of(program, "fill");
    EQUAL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_INVALID_OPERATION);
    OK(clReleaseProgram(program));
    EQUAL(ASK(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM), program);
    EQUAL(ASK(size_t, clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS), 1);
    EQUAL(clReleaseProgram(program), CL_INVALID_PROGRAM);
    OK(clReleaseKernel(kernel));
    EQUAL(clRetainProgram(program), CL_INVALID_PROGRAM);
}

void bad_launches() {
    cl_kernel kernel = kernel_of(built(from_source(SOURCE)), "fill");
    cl_mem buffer = zeroed_ints(1);
    size_t six = 6, four = 4, huge = 1 << 20;
    long wide = 0;
    EQUAL(clSetKernelArg(kernel, 3, 4, &wide), CL_INVALID_ARG_INDEX);
    EQUAL(clSetKernelArg(kernel, 1, sizeof wide, &wide), CL_INVALID_ARG_SIZE);
    EQUAL(clSetKernelArg(kernel, 0, sizeof queue, &queue), CL_INVALID_MEM_OBJECT);
    EQUAL(clSetKernelArg(kernel, 2, 4, &wide), CL_INVALID_ARG_VALUE);
    EQUAL(clEnqueueTask(queue, with(kernel, buffer, 9), NO_EVENTS), CL_INVALID_KERNEL_ARGS);
    OK(clSetKernelArg(kernel, 2, 1UL << 40, nullptr));
    EQUAL(clEnqueueTask(queue, kernel, NO_EVENTS), CL_OUT_OF_RESOURCES);
    OK(clSetKernelArg(kernel, 2, 4, nullptr));
    EQUAL(clEnqueueNDRangeKernel(queue, kernel, 4, nullptr, &six, nullptr, NO_EVENTS), CL_INVALID_WORK_DIMENSION);
    EQUAL(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &six, &four, NO_EVENTS), CL_INVALID_WORK_GROUP_SIZE);
    EQUAL(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &huge, &huge, NO_EVENTS), CL_INVALID_WORK_GROUP_SIZE);
    OK(clEnqueueTask(queue, CREATED(clCloneKernel(kernel, &status)), NO_EVENTS));
    EQUAL(int_at(buffer, 0), 9);
}

void capabilities() {
    EXPECT(!strncmp(ASK_TEXT(clGetDeviceInfo, device, CL_DEVICE_VERSION), "OpenCL 3.0 ", 11));
    EQUAL(ASK(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES), 0x77);
    EQUAL(ASK(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_ATOMIC_FENCE_CAPABILITIES), 0x7f);
    const cl_device_info single_fp_atomic_capabilities = 0x4231;
    EQUAL(ASK(cl_ulong, clGetDeviceInfo, device, single_fp_atomic_capabilities), 0x70007);
    char too_small[2];
    EQUAL(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof too_small, too_small, nullptr), CL_INVALID_VALUE);

    EQUAL(ASK(cl_bool, clGetDeviceInfo, device, CL_DEVICE_IMAGE_SUPPORT), CL_FALSE);
    EQUAL(ASK(size_t, clGetDeviceInfo, device, CL_DEVICE_IMAGE2D_MAX_WIDTH), 0);
    EQUAL(ASK(cl_bool, clGetDeviceInfo, device, CL_DEVICE_PIPE_SUPPORT), CL_FALSE);
    EQUAL(ASK(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES), 0);
    cl_image_format format = {CL_RGBA, CL_FLOAT};
    cl_image_desc image = {CL_MEM_OBJECT_IMAGE2D, 4, 4};
    REFUSED(clCreateImage(context, 0, &format, &image, nullptr, &status), CL_INVALID_OPERATION);
    REFUSED(clCreatePipe(context, 0, 4, 4, nullptr, &status), CL_INVALID_OPERATION);
    REFUSED(clCreateProgramWithIL(context, "spir", 4, &status), CL_INVALID_OPERATION);
    cl_queue_properties on_device[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
                                       0};
    REFUSED(clCreateCommandQueueWithProperties(context, device, on_device, &status), CL_INVALID_QUEUE_PROPERTIES);
}

int main() {
    start();
    bad_handles();
    a_child_keeps_its_parent();
    bad_launches();
    capabilities();
}
