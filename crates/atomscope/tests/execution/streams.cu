// Order between commands, and kernels that wait for other commands or the host. All are free of races.
#include "expect.h"
#include <chrono>
#include <cuda/atomic>
#include <thread>

using Flag = cuda::atomic_ref<int, cuda::thread_scope_system>;

__global__ void append(int *digits, int digit) { *digits = *digits * 10 + digit; }

// Waits for the flag to reach `wanted`, then moves it on.
__global__ void relay(int *flag, int wanted) {
    while (Flag(*flag).load(cuda::memory_order_acquire) != wanted) {}
    Flag(*flag).store(wanted + 1, cuda::memory_order_release);
}

cudaStream_t stream(unsigned flags = cudaStreamNonBlocking) {
    cudaStream_t made;
    MUST(cudaStreamCreateWithFlags(&made, flags));
    return made;
}

int *pinned_zero() {
    int *cell;
    MUST(cudaMallocHost(&cell, sizeof *cell));
    *cell = 0;
    return cell;
}

void default_stream_rule() {
    int *digits = zeros(1);
    cudaStream_t first = stream(cudaStreamDefault), second = stream(cudaStreamDefault);
    append<<<1, 1, 0, first>>>(digits, 1);
    append<<<1, 1>>>(digits, 2);
    append<<<1, 1, 0, second>>>(digits, 3);
    MUST(cudaStreamDestroy(second));
    append<<<1, 1>>>(digits, 4);
    EXPECT(fetch(digits) == 1234);
}

void events_order_streams() {
    int *digits = zeros(1), *gate = pinned_zero();
    cudaStream_t first = stream(), second = stream();
    cudaEvent_t start, done;
    MUST(cudaEventCreate(&start));
    MUST(cudaEventCreate(&done));
    MUST(cudaEventRecord(start, first));
    relay<<<1, 1, 0, first>>>(gate, 1);
    append<<<1, 1, 0, first>>>(digits, 1);
    MUST(cudaEventRecord(done, first));
    MUST(cudaStreamWaitEvent(second, done));
    append<<<1, 1, 0, second>>>(digits, 2);
    EXPECT(cudaEventQuery(done) == cudaErrorNotReady && cudaStreamQuery(second) == cudaErrorNotReady);
    Flag(*gate).store(1);
    while (cudaStreamQuery(second) == cudaErrorNotReady) std::this_thread::yield();
    append<<<1, 1, 0, first>>>(digits, 3);
    float time = -1;
    MUST(cudaEventElapsedTime(&time, start, done));
    EXPECT(time >= 0 && fetch(digits) == 123);
}

// More of them wait than a small machine has cores.
void kernels_wait_for_later_kernels() {
    int *flag = zeros(1);
    cudaStream_t streams[6];
    for (cudaStream_t &each : streams) each = stream();
    for (int wanted = 5; wanted >= 0; wanted--) relay<<<1, 1, 0, streams[wanted]>>>(flag, wanted);
    EXPECT(fetch(flag) == 6);
}

// The main thread is blocked, but this is no hang: another thread is yet to act.
void kernel_waits_for_a_sleeping_thread() {
    int *flag = zeros(1);
    cudaStream_t first = stream(), second = stream();
    relay<<<1, 1, 0, first>>>(flag, 1);
    std::thread other([=] {
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
        relay<<<1, 1, 0, second>>>(flag, 0);
    });
    MUST(cudaStreamSynchronize(first));
    other.join();
    EXPECT(fetch(flag) == 2);
}

__global__ void wait_with_time_limit(int *flag, int *gave_up) {
    long long start = clock64();
    while (!Flag(*flag).load() && clock64() - start < 50000000) {}
    *gave_up = 1;
}

void a_wait_that_times_out() {
    int *gave_up = zeros(1);
    wait_with_time_limit<<<1, 1>>>(zeros(1), gave_up);
    EXPECT(fetch(gave_up) == 1);
}

void callbacks_keep_their_place() {
    int *digits = pinned_zero();
    cudaStream_t own = stream();
    append<<<1, 1, 0, own>>>(digits, 1);
    MUST(cudaLaunchHostFunc(own, [](void *digits) { *(int *)digits = *(int *)digits * 10 + 2; }, digits));
    append<<<1, 1, 0, own>>>(digits, 3);
    MUST(cudaStreamSynchronize(own));
    EXPECT(*digits == 123);
}

void strided_copies_and_fills() {
    char text[] = "abcdefghijkl", back[16] = {};
    char *plane = zeros<char>(24);
    MUST(cudaMemset(plane, '.', 24));
    MUST(cudaMemcpy2DAsync(plane + 1, 8, text, 4, 2, 3, cudaMemcpyHostToDevice));
    // The copy has taken its source already.
    text[0] = '!';
    MUST(cudaMemset2D(plane + 11, 8, '#', 1, 2));
    MUST(cudaMemcpy2D(back, 5, plane, 8, 5, 3, cudaMemcpyDeviceToHost));
    EXPECT(!std::strcmp(back, ".ab...ef#..ij#."));
}

int main(int argc, char **argv) {
    return run_cases(argc, argv, {CASE(default_stream_rule), CASE(events_order_streams),
                                  CASE(kernels_wait_for_later_kernels), CASE(kernel_waits_for_a_sleeping_thread),
                                  CASE(a_wait_that_times_out), CASE(callbacks_keep_their_place),
                                  CASE(strided_copies_and_fills)});
}
