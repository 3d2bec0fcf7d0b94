// Counts to 64, or with an argument makes a race and a narrow-scope fault on the way.
#include <cstdio>

__device__ int calls;

__global__ void count(int *total, bool racy) {
    __shared__ int part;
    if (threadIdx.x == 0) part = 0;
    __syncthreads();
    atomicAdd(&part, __shfl_sync(~0u, 1, 0));
    __syncthreads();
    if (threadIdx.x != 0) return;
    if (racy) *total += part;
    else atomicAdd(total, part);
}

__global__ void note(bool racy) {
    if (racy) atomicAdd_block(&calls, 1);
    else atomicAdd(&calls, 1);
}

int main(int count_of_arguments, char **) {
    bool racy = count_of_arguments > 1;
    int *total, counted;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMalloc(&total, sizeof *total);
    cudaMemsetAsync(total, 0, sizeof *total, stream);
    count<<<2, 32, 0, stream>>>(total, racy);
    note<<<2, 1>>>(racy);
    cudaMemcpy(&counted, total, sizeof counted, cudaMemcpyDeviceToHost);
    printf("%d\n", counted);
    return cudaFree(total);
}
