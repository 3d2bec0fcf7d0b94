#include "shared.h"

__device__ int counter = 7;
__constant__ int scale;
__managed__ int total = 100;

static __device__ int own = 50;
static __device__ int helper() { return 2; }
static __global__ void touch() { own += helper(); }

__device__ int after_barrier(int *cells) {
    __syncthreads();
    return cells[3 - threadIdx.x];
}

__global__ void elsewhere(int *out) { *out = next_ticket(); }

int touch_other(int *out) {
    int value;
    touch<<<1, 1>>>();
    fill<<<1, 1>>>(out, 6);
    OK(API(MemcpyFromSymbol)(&value, own, sizeof value));
    return value;
}
