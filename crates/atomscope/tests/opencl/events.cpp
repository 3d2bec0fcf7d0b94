// User events, callbacks, out-of-order queues, profiling and host threads.
#include "support.h"

#include <pthread.h>
#include <semaphore.h>

static cl_program program;

// Appends a decimal digit, so that the result shows the order of the launches.
cl_event append(cl_command_queue on, cl_mem number, int digit, cl_event after = nullptr) {
    return launch(on, with(kernel_of(program, "append"), number, digit), 1, after);
}

cl_event user_event() { return CREATED(clCreateUserEvent(context, &status)); }

void an_in_order_queue_waits_behind_a_held_command() {
    cl_mem number = zeroed_ints(1);
    cl_event gate = user_event(), first = append(queue, number, 1, gate), second = append(queue, number, 2);
    EXPECT(status_of(gate) == CL_SUBMITTED && status_of(first) == CL_QUEUED && status_of(second) == CL_QUEUED);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EQUAL(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
    EQUAL(clSetUserEventStatus(first, CL_COMPLETE), CL_INVALID_EVENT);
    EQUAL(int_at(number, 0), 12);
    EQUAL(status_of(second), CL_COMPLETE);
}

void an_out_of_order_queue_passes_a_held_command() {
    cl_command_queue unordered = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem number = zeroed_ints(1);
    cl_event gate = user_event();
    append(unordered, number, 2, gate);
    cl_event passing = append(unordered, number, 1);
    OK(clEnqueueBarrierWithWaitList(unordered, NO_EVENTS));
    cl_event last = append(unordered, number, 3);
    OK(clWaitForEvents(1, &passing));
    EQUAL(status_of(last), CL_QUEUED);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(unordered));
    EQUAL(int_at(number, 0), 123);
}

void a_failed_user_event_cancels_what_waits_for_it() {
    cl_command_queue own = new_queue();
    cl_mem number = zeroed_ints(1);
    cl_event gate = user_event(), cancelled = append(own, number, 2, append(own, number, 1, gate));
    append(own, number, 3);
    OK(clSetUserEventStatus(gate, -99));
    EQUAL(clWaitForEvents(1, &cancelled), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EXPECT(status_of(gate) == -99 && status_of(cancelled) < 0);
    EQUAL(int_at(number, 0, own), 3);
}

void a_callback_may_release_more_work() {
    static cl_event start_gate = user_event(), next_gate = user_event();
    static sem_t called;
    sem_init(&called, 0, 0);
    cl_mem number = zeroed_ints(1);
    cl_event first = append(queue, number, 1, start_gate), second = append(new_queue(), number, 2, next_gate);
    auto release = [](cl_event event, cl_int reached, void *) {
        EXPECT(reached == CL_COMPLETE && status_of(event) == CL_COMPLETE);
        OK(clSetUserEventStatus(next_gate, CL_COMPLETE));
    };
    OK(clSetEventCallback(first, CL_COMPLETE, release, nullptr));
    OK(clReleaseEvent(first));
    OK(clSetUserEventStatus(start_gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &second));
    EQUAL(int_at(number, 0), 12);
    OK(clSetEventCallback(
        second, CL_RUNNING, [](cl_event, cl_int reached, void *) { EQUAL(reached, CL_RUNNING), sem_post(&called); },
        nullptr));
    sem_wait(&called);
}

void profiling() {
    cl_ulong time, before;
    cl_event plain = append(queue, zeroed_ints(1), 1);
    OK(clFinish(queue));
    EQUAL(clGetEventProfilingInfo(plain, CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr),
          CL_PROFILING_INFO_NOT_AVAILABLE);
    OK(clGetHostTimer(device, &before));
    cl_event gate = user_event(), timed = append(new_queue(CL_QUEUE_PROFILING_ENABLE), zeroed_ints(1), 1, gate);
    EQUAL(clGetEventProfilingInfo(timed, CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr),
          CL_PROFILING_INFO_NOT_AVAILABLE);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &timed));
    for (cl_profiling_info step = CL_PROFILING_COMMAND_QUEUED; step <= CL_PROFILING_COMMAND_COMPLETE; step++) {
        time = ASK(cl_ulong, clGetEventProfilingInfo, timed, step);
        EXPECT(time >= before);
        before = time;
    }
}

void threads_share_a_queue() {
    static cl_mem count = zeroed_ints(1);
    auto work = [](void *) -> void * {
        for (int round = 0; round < 50; round++) {
            cl_kernel kernel = with(kernel_of(program, "increment"), count);
            cl_event gate = user_event(), done = launch(queue, kernel, 1, gate);
            OK(clReleaseKernel(kernel));
            OK(clSetUserEventStatus(gate, CL_COMPLETE));
            OK(round % 2 ? clFinish(queue) : clWaitForEvents(1, &done));
            OK(clReleaseEvent(gate) | clReleaseEvent(done));
        }
        return nullptr;
    };
    pthread_t threads[4];
    for (pthread_t &thread : threads) pthread_create(&thread, nullptr, work, nullptr);
    for (pthread_t thread : threads) pthread_join(thread, nullptr);
    EQUAL(int_at(count, 0), 200);
}

int main() {
    start();
    program =
        built(from_source("kernel void append(global int *number, int digit) { *number = 10 * *number + digit; }\n"
                          "kernel void increment(global int *count) { ++*count; }"));
    an_in_order_queue_waits_behind_a_held_command();
    an_out_of_order_queue_passes_a_held_command();
    a_failed_user_event_cancels_what_waits_for_it();
    a_callback_may_release_more_work();
    profiling();
    threads_share_a_queue();
}
