#include "case.h"
__global__ void count(int *lock, int *total) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence_block();
    *total += 1;
    __threadfence_block();
    atomicExch(lock, 0);
}
int main() {
    int *total = zeros(1);
    count<<<4, 8>>>(zeros(1), total);
    return fetch(total) != 32;
}
