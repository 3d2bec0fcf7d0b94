// expect: data-race
// flags: --devices 2
// says: seq_cst
// Each device raises its flag and enters if the other's is down.
#define CASE_HIP
#include "case.h"
__global__ void enter(int *wants, int *inside, int own) {
    __hip_atomic_store(wants + own, 1, PICK(__ATOMIC_RELEASE, __ATOMIC_SEQ_CST), __HIP_MEMORY_SCOPE_SYSTEM);
    if (!__hip_atomic_load(wants + 1 - own, PICK(__ATOMIC_ACQUIRE, __ATOMIC_SEQ_CST), __HIP_MEMORY_SCOPE_SYSTEM))
        *inside += 1; // <-
}
int main() {
    int *cells;
    (void)hipHostMalloc((void **)&cells, 3 * sizeof(int), hipHostMallocCoherent | hipHostMallocPortable);
    cells[0] = cells[1] = cells[2] = 0;
    for (int device : {0, 1}) {
        (void)hipSetDevice(device);
        enter<<<1, 1>>>(cells, cells + 2, device);
    }
    for (int device : {0, 1}) {
        (void)hipSetDevice(device);
        (void)hipDeviceSynchronize();
    }
    return cells[2] > 1;
}
