// The lock is tried once. The holder dawdles, so that the other block arrives meanwhile under any schedule.
#include "case.h"
__global__ void count(int *lock, int *total, int *entered) {
    atomicCAS(lock, 0, 1);
    __threadfence();
    atomicAdd(entered, 1);
    for (int tries = 0; tries < 20000 && atomicAdd(entered, 0) < 2; tries++) {}
    *total += 1;
    __threadfence();
    atomicExch(lock, 0);
}
int main() {
    int *total = zeros(1);
    count<<<2, 1>>>(zeros(1), total, zeros(1));
    return fetch(total) != 2;
}
