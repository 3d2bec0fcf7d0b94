// In the kernel that the argument names, each work-item reads a word of shared memory that another has written.
#include <cstdio>
#include <cstring>
#include <hip/hip_runtime.h>

constexpr int GROUPS = 12, ITEMS = 128;

__device__ void sync_wave() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

#define KERNEL(name, Word, between, distance)                                \
    __global__ void name(int *out) {                                         \
        __shared__ Word words[ITEMS];                                        \
        words[threadIdx.x] = -1;                                             \
        __syncthreads();                                                     \
        words[threadIdx.x] = threadIdx.x;                                    \
        between;                                                             \
        out[blockIdx.x * ITEMS + threadIdx.x] = words[threadIdx.x ^ distance]; \
    }

KERNEL(barrier, int, __syncthreads(), 64)
KERNEL(wave_sync, int, sync_wave(), 32)
KERNEL(volatile_in_wave, volatile int, , 32)
KERNEL(plain_in_wave, int, , 32)
KERNEL(wave_sync_between_waves, int, sync_wave(), 64)

int main(int, char **argv) {
    static int results[GROUPS * ITEMS];
    int *out;
    hipMalloc(&out, sizeof results);
#define LAUNCH(name) if (!std::strcmp(argv[1], #name)) name<<<GROUPS, ITEMS>>>(out);
    LAUNCH(barrier) LAUNCH(wave_sync) LAUNCH(volatile_in_wave) LAUNCH(plain_in_wave) LAUNCH(wave_sync_between_waves)
    hipMemcpy(results, out, sizeof results, hipMemcpyDeviceToHost);
    for (int result : results) std::printf("%d ", result);
}
