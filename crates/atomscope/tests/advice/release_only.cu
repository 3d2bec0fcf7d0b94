#include "case.h"
#include <cuda/atomic>
__global__ void share(int *users, int *object, int *out) {
    out[blockIdx.x] = *object;
    int done = cuda::atomic_ref<int, cuda::thread_scope_device>(*users).fetch_add(1, cuda::memory_order_release);
    if (done == gridDim.x - 1) *object = -1;
}
int main() {
    int *object = zeros(1);
    share<<<4, 1>>>(zeros(1), object, zeros(4));
    return fetch(object) != -1;
}
