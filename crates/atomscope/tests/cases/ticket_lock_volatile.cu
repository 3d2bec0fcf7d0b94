// expect: volatile-sync
#include "case.h"
__global__ void count(unsigned *next, unsigned *serving, int *total) {
    unsigned mine = atomicAdd(next, 1u);
    while (PICK(*(volatile unsigned *)serving, atomicAdd(serving, 0u)) != mine) {} // <-
    __threadfence();
    *total += 1;
    __threadfence();
    PICK(*(volatile unsigned *)serving = mine + 1, atomicAdd(serving, 1u)); // <-
}
int main() {
    int *total = zeros(1);
    count<<<4, 8>>>(zeros<unsigned>(1), zeros<unsigned>(1), total);
    return fetch(total) != 32;
}
