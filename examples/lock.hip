// A counter under a spin lock, shared by four work-groups. One fence is too narrow, and yet the
// total usually comes out right. Check it as it is, and then with -DFIXED.
#include <hip/hip_runtime.h>
#include <cstdio>

__global__ void count(int *lock, int *total) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *total += 1;
#ifdef FIXED
    __threadfence();
#else
    __threadfence_block();
#endif
    atomicExch(lock, 0);
}

int main() {
    int *cells, total = 0;
    if (hipMalloc(&cells, 2 * sizeof(int)) || hipMemset(cells, 0, 2 * sizeof(int))) return 1;
    count<<<4, 1>>>(cells, cells + 1);
    if (hipMemcpy(&total, cells + 1, sizeof total, hipMemcpyDeviceToHost)) return 1;
    std::printf("total: %d\n", total);
    return total != 4;
}
