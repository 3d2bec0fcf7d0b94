// Buffers, sub-buffers, rectangles, mapping and shared virtual memory.
#include "support.h"

static cl_program program;
static const char *SOURCE = R"(
kernel void add(global int *cells, int amount) { cells[get_global_id(0)] += amount; }

typedef struct { char tag; long2 pair; } Mixed;
kernel void mixed(global long *out, char small, Mixed whole, float3 triple, constant int *table,
                  local char *odd, local long4 *wide) {
    *odd = small;
    *wide = (long4)(whole.tag, whole.pair, triple.z);
    barrier(CLK_LOCAL_MEM_FENCE);
    *out = *odd + wide->x + wide->y + wide->z + wide->w + table[1];
}

typedef struct Node { global struct Node *next; int value; } Node;
kernel void total(global Node *node, global int *sum) {
    for (; node; node = node->next) *sum += node->value;
}

kernel void answer(global atomic_int *cells) {
    while (!atomic_load_explicit(&cells[0], memory_order_acquire, memory_scope_all_devices)) {}
    atomic_store_explicit(&cells[1], 42, memory_order_release, memory_scope_all_devices);
})";

void add(cl_mem buffer, size_t count, int amount) {
    launch(queue, with(kernel_of(program, "add"), buffer, amount), count);
}

void sub_buffers_and_fills() {
    cl_mem whole = zeroed_ints(96);
    cl_buffer_region middle = {128, 128}, odd = {4, 4}, beyond = {256, 256};
    cl_mem part = CREATED(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &middle, &status));
    REFUSED(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &odd, &status), CL_MISALIGNED_SUB_BUFFER_OFFSET);
    REFUSED(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &beyond, &status), CL_INVALID_VALUE);
    int pattern[] = {1, 2};
    OK(clEnqueueFillBuffer(queue, part, pattern, sizeof pattern, 8, 16, NO_EVENTS));
    add(part, 32, 10);
    EXPECT(int_at(whole, 31) == 0 && int_at(whole, 32) == 10 && int_at(whole, 37) == 12 && int_at(whole, 64) == 0);
    EQUAL(clEnqueueCopyBuffer(queue, whole, part, 132, 0, 8, NO_EVENTS), CL_MEM_COPY_OVERLAP);
    OK(clEnqueueCopyBuffer(queue, part, whole, 8, 0, 8, NO_EVENTS));
    EQUAL(int_at(whole, 1), 12);
    EQUAL(clEnqueueReadBuffer(queue, part, CL_TRUE, 126, 4, pattern, NO_EVENTS), CL_INVALID_VALUE);
    REFUSED(clCreateBuffer(context, 0, ~0UL, nullptr, &status), CL_INVALID_BUFFER_SIZE);
}

void rectangles() {
    // Two slices of two rows of two ints, to (1, 1, 1) in a 4 x 4 x 3 box, on to another box, and back.
    int in[] = {1, 2, 3, 4, 5, 6, 7, 8}, out[8];
    size_t start[] = {0, 0, 0}, inner[] = {4, 1, 1}, left[] = {0, 2, 0}, region[] = {8, 2, 2};
    cl_mem box = zeroed_ints(48), other = zeroed_ints(48);
    OK(clEnqueueWriteBufferRect(queue, box, CL_FALSE, inner, start, region, 16, 64, 0, 0, in, NO_EVENTS));
    EXPECT(int_at(box, 21) == 1 && int_at(box, 23) == 0 && int_at(box, 26) == 4 && int_at(box, 42) == 8);
    OK(clEnqueueCopyBufferRect(queue, box, other, inner, left, region, 16, 64, 12, 48, NO_EVENTS));
    OK(clEnqueueReadBufferRect(queue, other, CL_TRUE, left, start, region, 12, 48, 0, 0, out, NO_EVENTS));
    EXPECT(!memcmp(in, out, sizeof in));
    EQUAL(clEnqueueReadBufferRect(queue, box, CL_TRUE, inner, start, region, 16, 128, 0, 0, out, NO_EVENTS),
          CL_INVALID_VALUE);
}

int *map(cl_mem buffer, cl_map_flags flags) {
    return (int *)CREATED(clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 4, 8, NO_EVENTS, &status));
}

void mapping(cl_mem_flags flags, int *own) {
    cl_mem buffer = CREATED(clCreateBuffer(context, flags, 12, own, &status));
    int *cells = map(buffer, CL_MAP_WRITE_INVALIDATE_REGION), zero = 0;
    EXPECT(!own || cells == own + 1);
    cells[0] = 5, cells[1] = 6;
    OK(clEnqueueUnmapMemObject(queue, buffer, cells, NO_EVENTS));
    EQUAL(clEnqueueUnmapMemObject(queue, buffer, cells, NO_EVENTS), CL_INVALID_VALUE);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, &zero, NO_EVENTS));
    add(buffer, 3, 100);
    cells = map(buffer, CL_MAP_READ);
    EXPECT(cells[0] == 105 && cells[1] == 106);
    OK(clEnqueueUnmapMemObject(queue, buffer, cells, NO_EVENTS));
    OK(clFinish(queue));
    OK(clReleaseMemObject(buffer));
}

void overlapping_host_memory() {
    static int own[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    auto over = [](int first, int count) {
        return CREATED(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4 * count, own + first, &status));
    };
    cl_mem front = over(0, 5), inside = over(1, 2), across = over(3, 5);
    EXPECT(int_at(front, 4) == 4 && int_at(inside, 1) == 2 && int_at(across, 4) == 7);
}

void a_buffer_outlives_its_commands() {
    static int destroyed;
    cl_mem buffer = zeroed_ints(1), result = zeroed_ints(1);
    auto note = [](cl_mem, void *digit) { destroyed = 10 * destroyed + (long)digit; };
    OK(clSetMemObjectDestructorCallback(buffer, note, (void *)1));
    OK(clSetMemObjectDestructorCallback(buffer, note, (void *)2));
    cl_event gate = CREATED(clCreateUserEvent(context, &status));
    launch(queue, with(kernel_of(program, "add"), buffer, 3), 1, gate);
    OK(clEnqueueCopyBuffer(queue, buffer, result, 0, 0, 4, NO_EVENTS));
    OK(clReleaseMemObject(buffer));
    EQUAL(destroyed, 0);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    EQUAL(destroyed, 21);
    EQUAL(int_at(result, 0), 3);
}

void arguments() {
    struct {
        cl_char tag;
        cl_long2 pair;
    } whole = {2, {{30, 400}}};
    int values[] = {0, 60000};
    cl_mem out = zeroed_ints(2),
           table = CREATED(clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, 8, values, &status));
    cl_kernel kernel = with(kernel_of(program, "mixed"), out, (cl_char)1, whole, cl_float3{{0, 0, 5000}}, table);
    OK(clSetKernelArg(kernel, 5, 1, nullptr));
    OK(clSetKernelArg(kernel, 6, sizeof(cl_long4), nullptr));
    launch(queue, kernel);
    EQUAL(int_at(out, 0), 65433);
}

void coarse_grained_svm() {
    struct Node {
        Node *next;
        int value;
    } *nodes = (Node *)clSVMAlloc(context, 0, 3 * sizeof(Node), 0);
    int *sum = (int *)clSVMAlloc(context, 0, 4, 0), thousand = 1000, result;
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, nodes, 3 * sizeof(Node), NO_EVENTS));
    nodes[0] = {nullptr, 1}, nodes[1] = {nodes + 2, 20}, nodes[2] = {nodes, 300};
    OK(clEnqueueSVMUnmap(queue, nodes, NO_EVENTS));
    OK(clEnqueueSVMMemFill(queue, sum, &thousand, 4, 4, NO_EVENTS));
    cl_kernel kernel = with(kernel_of(program, "total"), (cl_mem) nullptr,
                            CREATED(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4, sum, &status)));
    OK(clSetKernelArgSVMPointer(kernel, 0, nodes + 1));
    launch(queue, kernel);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, &result, sum, 4, NO_EVENTS));
    EQUAL(result, 1321);
    OK(clEnqueueSVMFree(queue, 1, (void **)&nodes, nullptr, nullptr, NO_EVENTS));
    OK(clFinish(queue));
    EQUAL(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, nodes, 4, NO_EVENTS), CL_INVALID_VALUE);
    EXPECT(!clSVMAlloc(context, CL_MEM_SVM_ATOMICS, 4, 0) && !clSVMAlloc(context, 0, 4, 3) &&
           !clSVMAlloc(context, 0, 0, 0));
}

void the_host_talks_to_a_running_kernel() {
    int *cells = (int *)clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 8, 0);
    cells[0] = cells[1] = 0;
    cl_kernel kernel = kernel_of(program, "answer");
    OK(clSetKernelArgSVMPointer(kernel, 0, cells));
    launch(queue, kernel);
    OK(clFlush(queue));
    __atomic_store_n(&cells[0], 1, __ATOMIC_RELEASE);
    while (__atomic_load_n(&cells[1], __ATOMIC_ACQUIRE) != 42) {}
    OK(clFinish(queue));
    clSVMFree(context, cells);
}

int main() {
    start();
    program = built(from_source(SOURCE), "-cl-std=CL3.0");
    sub_buffers_and_fills();
    rectangles();
    int own[3];
    mapping(0, nullptr);
    mapping(CL_MEM_ALLOC_HOST_PTR, nullptr);
    mapping(CL_MEM_USE_HOST_PTR, own);
    overlapping_host_memory();
    a_buffer_outlives_its_commands();
    arguments();
    coarse_grained_svm();
    the_host_talks_to_a_running_kernel();
}
