#include "usage.h"

__global__ void count(int *total) { atomicAdd(total, 1); }

int main() {
    int *total, launches = 0, counted;
    cudaMalloc(&total, sizeof(int));
    cudaMemset(total, 0, sizeof(int));
    expect_no_leak("launches", 100000, [&](int round) {
        count<<<1, 1>>>(total), launches++;
        if (round % 100 == 99) cudaDeviceSynchronize();
    });
    expect_no_leak("streams, events and memory", 5000, [&](int) {
        cudaStream_t stream;
        cudaEvent_t event;
        void *memory;
        cudaStreamCreate(&stream), cudaEventCreate(&event), cudaMalloc(&memory, 100);
        count<<<1, 1, 0, stream>>>(total), launches++;
        cudaEventRecord(event, stream), cudaEventSynchronize(event);
        cudaFree(memory), cudaEventDestroy(event), cudaStreamDestroy(stream);
    });
    cudaMemcpy(&counted, total, sizeof counted, cudaMemcpyDeviceToHost);
    return cudaGetLastError() != cudaSuccess || counted != launches;
}
