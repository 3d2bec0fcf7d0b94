// The reader starts first, and loads the flag without testing it.
#define CASE_HIP
#include "case.h"
__global__ void pass(int *data, int *flag) {
    if (blockIdx.x == 1) {
        data[0] = 7;
        __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
    } else {
        __hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT);
        data[1] = data[0];
    }
}
int main() {
    int *data = zeros(2);
    pass<<<2, 1>>>(data, zeros(1));
    return fetch(data + 1) != 7;
}
