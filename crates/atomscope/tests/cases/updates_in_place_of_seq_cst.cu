// expect: fails
// says: stale
// Each thread raises its flag and looks at the other's. If it looks with an update, the earlier releases to the later.
#include "case.h"
#include <cuda/atomic>
__global__ void look(int *flags, int *alone) {
    cuda::atomic_ref<int, cuda::thread_scope_device> own(flags[blockIdx.x]), other(flags[1 - blockIdx.x]);
    own.exchange(1, cuda::memory_order_acq_rel);
    if (PICK(other.load(cuda::memory_order_acquire), other.fetch_add(0, cuda::memory_order_acq_rel)) == 0) atomicAdd(alone, 1);
}
int main() {
    int *alone = zeros(1);
    look<<<2, 1>>>(zeros(2), alone);
    return fetch(alone) == 2;
}
