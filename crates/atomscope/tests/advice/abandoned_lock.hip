#define CASE_HIP
#include "case.h"
__global__ void count(int *lock, int *total) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    if (*total == 2) return; // if told "taken at line 4 on every path": if (*total == 2) { __threadfence(); atomicExch(lock, 0); return; }
    *total += 1;
    __threadfence();
    atomicExch(lock, 0);
}
int main() {
    int *total = zeros(1);
    count<<<4, 1>>>(zeros(1), total);
    return fetch(total) != 2;
}
