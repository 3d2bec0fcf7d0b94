// For NVIDIA's own nvcc and headers. With an argument, the last kernel has a race.
#include "../cuda_hip/expect.h"

__managed__ int total = 100;
__constant__ int step = 3;

__global__ void __launch_bounds__(64) count(bool is_atomic) {
    __shared__ int staged[64];
    staged[threadIdx.x] = step;
    __syncthreads();
    if (is_atomic) atomicAdd(&total, staged[63 - threadIdx.x]);
    else total += threadIdx.x;
}

void layouts() {
    cudaDeviceProp device;
    OK(cudaGetDeviceProperties(&device, 0));
#define AGREES(field, attribute) \
    { int value; OK(cudaDeviceGetAttribute(&value, cudaDevAttr##attribute, 0)); REQUIRE(value == (int)device.field); }
    AGREES(maxGridSize[2], MaxGridDimZ) AGREES(major, ComputeCapabilityMajor)
    AGREES(multiProcessorCount, MultiProcessorCount) AGREES(l2CacheSize, L2CacheSize)
    AGREES(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin) AGREES(clusterLaunch, ClusterLaunch)

    cudaFuncAttributes kernel;
    OK(cudaFuncSetAttribute(count, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    OK(cudaFuncGetAttributes(&kernel, count));
    REQUIRE(kernel.maxThreadsPerBlock == 64 && kernel.sharedSizeBytes == 256 && kernel.nonPortableClusterSizeAllowed == 1);

    cudaPointerAttributes pointer;
    OK(cudaPointerGetAttributes(&pointer, &total));
    REQUIRE(pointer.type == cudaMemoryTypeManaged && pointer.hostPointer == &total);
}

int main(int arguments, char **) {
    layouts();
    count<<<2, 64>>>(true);
    OK(cudaDeviceSynchronize());
    REQUIRE(total == 100 + 128 * 3);
    count<<<1, 64>>>(arguments == 1);
    finish();
}
