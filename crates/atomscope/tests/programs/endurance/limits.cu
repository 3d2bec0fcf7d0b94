// Each launch is just within a limit, or just past it. With an argument, a recursion never ends.
#include "../cuda_hip/expect.h"

__global__ void nothing() {}

template <int Bytes> __global__ void hoard(int index) {
    volatile char cells[Bytes];
    cells[index] = 1;
    EXPECT(cells[index] == 1);
}

__device__ __noinline__ int descend(volatile int *above, int depth) {
    volatile int here = *above + 1;
    return depth == 0 ? 0 : descend(&here, depth - 1) + here - *above;
}

__global__ void recurse(int depth) {
    volatile int top = 0;
    EXPECT(descend(&top, depth) == depth);
}

#define LAUNCHED(...) ((__VA_ARGS__), cudaPeekAtLastError())

int main(int count, char **) {
    const int most_shared = 227 << 10;
    OK(LAUNCHED(nothing<<<dim3(1, 65535), 1>>>()));
    FAILS(cudaErrorInvalidConfiguration, LAUNCHED(nothing<<<dim3(1, 65536), 1>>>()));
    FAILS(cudaErrorInvalidConfiguration, LAUNCHED(nothing<<<1u << 31, 1>>>()));
    FAILS(cudaErrorInvalidConfiguration, LAUNCHED(nothing<<<0, 1>>>()));

    OK(LAUNCHED(nothing<<<1, dim3(4, 4, 64)>>>()));
    FAILS(cudaErrorInvalidConfiguration, LAUNCHED(nothing<<<1, dim3(25, 41)>>>()));

    FAILS(cudaErrorInvalidValue, cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared + 1));
    OK(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared));
    OK(LAUNCHED(nothing<<<1, 1, most_shared>>>()));
    FAILS(cudaErrorInvalidValue, LAUNCHED(nothing<<<1, 1, most_shared + 1>>>()));

    OK(LAUNCHED(hoard<30 << 20><<<1, 1>>>(5)));
    FAILS(cudaErrorLaunchOutOfResources, LAUNCHED(hoard<32 << 20><<<1, 1>>>(5)));

    OK(LAUNCHED(recurse<<<1, 1>>>(count > 1 ? -1 : 10000)));
    finish();
}
