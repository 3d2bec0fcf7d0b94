// A case whose body is what each lane does. W, the wave width, comes from the command line.
#pragma once
#include "../execution/expect.h"
#include <hip/hip_runtime.h>

using Body = int(int lane, int *shared, int *global);

// Each wave gets 2 * W zeroed cells of shared memory, and as many of global memory.
template <Body body> __global__ void each_lane(int *global, int *wrong) {
    __shared__ int shared[4 * W];
    int wave = threadIdx.x / W;
    shared[threadIdx.x] = 0;
    shared[threadIdx.x + 2 * W] = 0;
    __syncthreads();
    if (body(threadIdx.x % W, shared + 2 * W * wave, global + 2 * W * (2 * blockIdx.x + wave))) atomicAdd(wrong, 1);
}

// Runs two groups of two waves. The body returns 0 if its lane has the right value.
#define KERNEL_CASE(name)                                          \
    __device__ Body name##_body;                                   \
    void name() {                                                  \
        int *wrong = zeros(1);                                     \
        each_lane<name##_body><<<2, 2 * W>>>(zeros(8 * W), wrong); \
        EXPECT(fetch(wrong) == 0);                                 \
    }                                                              \
    __device__ int name##_body(int lane, int *shared, int *global)
