// expect: unsupported-atomic
// flags: --target gfx90a
// Managed memory is fine-grained until the host advises otherwise.
#define CASE_HIP
#include "case.h"
__global__ void add(float *total) {
    unsafeAtomicAdd(total, 1.0f); // <-
}
int main() {
    float *total;
    (void)hipMallocManaged(&total, sizeof *total);
    *total = 0;
    (void)hipMemAdvise(total, sizeof *total, PICK(hipMemAdviseSetReadMostly, hipMemAdviseSetCoarseGrain), 0);
    add<<<1, 64>>>(total);
    (void)hipDeviceSynchronize();
    return *total != 64;
}
