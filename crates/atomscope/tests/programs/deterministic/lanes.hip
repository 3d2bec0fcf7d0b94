// A wave's lanes hand a sum on with no barrier, as AMD's lockstep lets them.
#include "reference.h"
#include <hip/hip_runtime.h>

constexpr unsigned CELLS = 2 * KINDS, ROUNDS = 64;

__global__ void in_lockstep(float *cells, const float *addends) {
    __shared__ float own[CELLS];
    volatile float *seen = own;
    if (threadIdx.x < CELLS) seen[threadIdx.x] = cells[threadIdx.x];
    for (unsigned i = threadIdx.x; i < CELLS * ROUNDS; i += blockDim.x) atomicAdd(own + i % CELLS, addends[i]);
    if (threadIdx.x < CELLS) cells[threadIdx.x] = seen[threadIdx.x];
}

__global__ void unsafely(float *cells, const float *addends) {
    for (unsigned i = threadIdx.x; i < CELLS * ROUNDS; i += blockDim.x) unsafeAtomicAdd(cells + i % CELLS, addends[i]);
}

int main() {
    const Problem problem(F32, CELLS, ROUNDS);
    float *cells, *addends, found[CELLS];
    hipMalloc(&cells, sizeof found), hipMalloc(&addends, problem.addends.size());
    hipMemcpy(addends, problem.addends.data(), problem.addends.size(), hipMemcpyHostToDevice);
    int failures = 0;
    for (auto kernel : {in_lockstep, unsafely}) {
        hipMemcpy(cells, problem.old.data(), sizeof found, hipMemcpyHostToDevice);
        kernel<<<1, 32>>>(cells, addends);
        hipMemcpy(found, cells, sizeof found, hipMemcpyDeviceToHost);
        failures += !problem.is_solved_by(found, kernel == unsafely ? "unsafely" : "in_lockstep");
    }
    printf("%d failures\n", failures);
}
