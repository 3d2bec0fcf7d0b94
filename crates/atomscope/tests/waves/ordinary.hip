// Kernels that do not depend on lockstep, and one that does.
#include <hip/hip_runtime.h>

__global__ void tree_sum(const int *in, int *total) {
    __shared__ int cells[256];
    cells[threadIdx.x] = 0;
    for (int index = threadIdx.x; index < 1024; index += 256) cells[threadIdx.x] += in[index];
    __syncthreads();
    for (int step = 128; step > 0; step /= 2) {
        if (threadIdx.x < step) cells[threadIdx.x] += cells[threadIdx.x + step];
        __syncthreads();
    }
    if (threadIdx.x == 0) atomicAdd(total, cells[0]);
}

__global__ void histogram(const int *in, int *bins) {
    __shared__ int own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int index = threadIdx.x; index < 1024; index += 256) atomicAdd(&own[in[index]], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

__global__ void serial_scan(const int *in, int *total) {
    __shared__ int cells[256];
    cells[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0)
        for (int index = 1; index < 256; index++) cells[index] += cells[index - 1];
    __syncthreads();
    atomicAdd(total, cells[threadIdx.x]);
}

__global__ void retried_product(const int *in, int *product) {
    for (int index = threadIdx.x; index < 1024; index += 256) {
        int seen = *(volatile int *)product, expected;
        do seen = atomicCAS(product, expected = seen, seen * in[index]);
        while (seen != expected);
    }
}

__global__ void last_block(int *parts, int *tickets) {
    __shared__ bool is_last;
    if (threadIdx.x == 0) {
        parts[blockIdx.x] = 1;
        __threadfence();
        is_last = atomicAdd(tickets, 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last) atomicAdd(tickets + 1, ((volatile int *)parts)[threadIdx.x]);
}

__global__ void guarded_maximum(const int *in, int *maximum) {
    for (int index = threadIdx.x; index < 1024; index += 256)
        if (*(volatile int *)maximum < in[index]) atomicMax(maximum, in[index]);
}

__global__ void filter(const int *in, int *count, int *out) {
    for (int index = threadIdx.x; index < 1024; index += 256)
        if (in[index] > 0) out[__atomic_fetch_add(count, 1, __ATOMIC_SEQ_CST)] = in[index];
}

struct Views {
    float *left, *right, *product;
};

__global__ void tiled_product(Views views, int size) {
    __shared__ float left[16][16], right[16][16];
    int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
    float sum = 0;
    for (int start = 0; start < size; start += 16) {
        left[threadIdx.y][threadIdx.x] = views.left[row * size + start + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = views.right[(start + threadIdx.y) * size + column];
        __syncthreads();
        for (int index = 0; index < 16; index++) sum += left[threadIdx.y][index] * right[index][threadIdx.x];
        __syncthreads();
    }
    views.product[row * size + column] = sum;
}

__global__ void bitonic_sort(int *values) {
    extern __shared__ int sorted[];
    unsigned own = threadIdx.x;
    sorted[own] = values[own];
    __syncthreads();
    for (unsigned run = 2; run <= blockDim.x; run *= 2) {
        for (unsigned step = run / 2; step > 0; step /= 2) {
            if ((own ^ step) > own && (sorted[own] > sorted[own ^ step]) == !(own & run)) {
                int lower = sorted[own];
                sorted[own] = sorted[own ^ step];
                sorted[own ^ step] = lower;
            }
            __syncthreads();
        }
    }
    values[own] = sorted[own];
}

__global__ void exchange(int *total) {
    __shared__ volatile int cells[256];
    cells[threadIdx.x] = 1;
    atomicAdd(total, cells[threadIdx.x ^ 1]);
}
