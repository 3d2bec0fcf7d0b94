// Wave calls with no mask gather every lane, also after lanes have waited for each other.
#include <hip/hip_runtime.h>

__managed__ int failures, lock, counter;

__device__ void count_under_lock() {
    for (bool done = false; !done;) {
        if (atomicCAS(&lock, 0, 1) != 0) continue;
        __threadfence();
        counter++;
        __threadfence();
        atomicExch(&lock, 0);
        done = true;
    }
}

__global__ void after_a_lock(int rounds, int leaving) {
    if (threadIdx.x % 32 >= leaving) return;
    for (int round = 0; round < rounds; round++) {
        if (threadIdx.x % 3) count_under_lock();
        if (__popcll(__ballot(1)) != leaving) atomicAdd(&failures, 1);
        if (threadIdx.x % 5) count_under_lock();
    }
    count_under_lock();
    int sum = 1;
    for (int step = 1; step < leaving; step *= 2) sum += __shfl_xor(sum, step);
    if (sum != leaving) atomicAdd(&failures, 1);
    if (threadIdx.x % 2) {
        count_under_lock();
        if (__popcll(__ballot(1)) != leaving / 2) atomicAdd(&failures, 1);
    } else if (__popcll(__ballot(1)) != leaving / 2) {
        atomicAdd(&failures, 1);
    }
    __syncthreads();
}

int main() {
    after_a_lock<<<4, 64>>>(3, 32);
    after_a_lock<<<4, 64>>>(3, 16);
    return hipDeviceSynchronize() != hipSuccess || failures != 0;
}
