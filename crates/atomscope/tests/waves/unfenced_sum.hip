// A reduction in the style of portable libraries: lanes add up dynamic shared memory through a functor, with plain
// accesses and no fence. That is a race, but AMD's chips give the right sum, and such programs ship.
#include "../execution/expect.h"
#include <hip/hip_runtime.h>

struct Moments {
    long count, sum;
    __device__ void operator+=(const Moments &other) { count += other.count, sum += other.sum; }
};

template <class T> struct Sum {
    __device__ void join(T *into, const T *from) const { *into += *from; }
};

// Each lane ends with the total of its wave's first `width` cells.
template <class T> __device__ void reduce_wave(const Sum<T> &sum, T *own, int width) {
    int lane = (threadIdx.y * blockDim.x + threadIdx.x) % warpSize;
    for (int distance = 1; distance < width; distance *= 2)
        if (lane % (2 * distance) == 0 && lane + distance < width) sum.join(own, own + distance);
    *own = own[-lane];
}

template <class T> __global__ void reduce(T each, T *total) {
    extern __shared__ long scratch[];
    int rank = threadIdx.y * blockDim.x + threadIdx.x, waves = blockDim.y / warpSize;
    T *cells = (T *)scratch;
    cells[rank] = each;
    reduce_wave(Sum<T>(), cells + rank, warpSize);
    __syncthreads();
    if (rank >= warpSize) return;
    if (rank < waves) cells[rank] = cells[rank * warpSize];
    reduce_wave(Sum<T>(), cells + rank, waves);
    if (rank == warpSize - 1) *total = cells[rank];
}

// Each lane adds what lies below it, which the lane there is about to overwrite.
__global__ void scan(int *last) {
    __shared__ int cells[32];
    cells[threadIdx.x] = 1;
    for (int distance = 1; distance < 32; distance *= 2)
        if (threadIdx.x >= distance) cells[threadIdx.x] += cells[threadIdx.x - distance];
    if (threadIdx.x == 0) *last = cells[31];
}

int main() {
    double *total = zeros<double>(1);
    reduce<<<1, dim3(1, 256), 256 * sizeof(double)>>>(0.5, total);
    EXPECT(fetch(total) == 128);
    Moments *moments = zeros<Moments>(1);
    reduce<<<1, dim3(1, 256), 256 * sizeof(Moments)>>>(Moments{1, 3}, moments);
    EXPECT(fetch(moments).count == 256 && fetch(moments).sum == 768);
    int *last = zeros(1);
    scan<<<1, 32>>>(last);
    EXPECT(fetch(last) == 32);
}
