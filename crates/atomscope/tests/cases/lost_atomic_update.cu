// expect: fails
// An atomic load and an atomic store are no atomic update. Nothing races, but the total is wrong.
#include <cuda/atomic>
#include "case.h"
__global__ void count(int *cell) {
    cuda::atomic_ref<int, cuda::thread_scope_device> total(*cell);
    PICK(total.store(total.load() + 1), total.fetch_add(1));
}
int main() {
    int *total = zeros(1);
    count<<<2, 1>>>(total);
    return fetch(total) != 2;
}
