// Two CPU devices that add to one cell, and cells that are a variable or a thread's own.
#include <cstdio>

__device__ float variable = 0x1p24f;
struct Sum { float *cell; float first, last; unsigned count; };

__global__ void add(Sum sum) {
    for (unsigned i = threadIdx.x; i < sum.count; i += blockDim.x)
        atomicAdd_system(sum.cell, i == 0 ? sum.first : i == sum.count - 1 ? sum.last : 0);
}

__global__ void add_ones(float *seen) {
    float own = 0;
    atomicAdd(threadIdx.x % 2 ? &own : &variable, 1.0f);
    __syncthreads();
    if (threadIdx.x == 1) seen[0] = variable - 0x1p24f, seen[1] = own;
}

int main() {
    float *cells;
    cudaMallocManaged(&cells, 3 * sizeof(float));
    cells[0] = 0;
    // The slow launch rounds its 1 away, unless the quick one overtakes it.
    cudaSetDevice(0), add<<<1, 32>>>({cells, 0x1p24f, 1, 1 << 22});
    cudaSetDevice(1), add<<<1, 32>>>({cells, -0x1p24f, 0, 2});
    add_ones<<<1, 64>>>(cells + 1);
    cudaDeviceSynchronize(), cudaSetDevice(0), cudaDeviceSynchronize();
    printf("%g %g %g\n", cells[0], cells[1], cells[2]);
}
