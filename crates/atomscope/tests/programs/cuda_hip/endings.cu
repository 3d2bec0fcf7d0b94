// Ways for a program to end, chosen by its argument.
#include "expect.h"

__global__ void greet() { printf("lane %d says %s\n", threadIdx.x, "hello"); }
__global__ void insist(int value) { assert(value == 1); }
__global__ void set(int *cell, int value) { *cell = value; }

int main(int, char **arguments) {
    int *cell, *other, value = 0;
    if (!strcmp(arguments[1], "unsynchronised")) {
        greet<<<1, 1>>>();
    } else if (!strcmp(arguments[1], "assertion")) {
        insist<<<1, 1>>>(2);
        REQUIRE(cudaDeviceSynchronize() == cudaErrorAssert && cudaGetLastError() == cudaErrorAssert);
        REQUIRE(cudaMalloc(&cell, 4) == cudaErrorAssert && cudaGetLastError() == cudaErrorAssert && cudaGetLastError() == cudaErrorAssert);
    } else if (!strcmp(arguments[1], "peers")) {
        OK(cudaMalloc(&cell, 4));
        set<<<1, 1>>>(cell, 5);
        OK(cudaSetDevice(1));
        OK(cudaMalloc(&other, 4));
        OK(cudaMemcpyPeer(other, 1, cell, 0, 4));
        OK(cudaMemcpy(&value, other, 4, cudaMemcpyDeviceToHost));
        REQUIRE(value == 5);
        OK(cudaDeviceEnablePeerAccess(0, 0));
        FAILS(cudaErrorPeerAccessAlreadyEnabled, cudaDeviceEnablePeerAccess(0, 0));
        set<<<1, 1>>>(cell, 6);
        OK(cudaDeviceDisablePeerAccess(0));
        FAILS(cudaErrorPeerAccessNotEnabled, cudaDeviceDisablePeerAccess(0));
    } else if (!strcmp(arguments[1], "memset")) {
        // cudaMemset does not wait, and this stream does not wait for it.
        cudaStream_t stream;
        OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        OK(cudaMalloc(&cell, 4));
        OK(cudaMemset(cell, 0, 4));
        set<<<1, 1, 0, stream>>>(cell, 1);
    }
}
