// expect: narrow-scope
#include "case.h"
__global__ void count(int *lock, int *total) {
    while (PICK(atomicCAS_block, atomicCAS)(lock, 0, 1) != 0) {} // <-
    __threadfence();
    *total += 1;
    __threadfence();
    PICK(atomicExch_block, atomicExch)(lock, 0); // <-
}
int main() {
    int *total = zeros(1);
    count<<<4, 8>>>(zeros(1), total);
    return fetch(total) != 32;
}
