// Each block dawdles with its first lock, so that the other takes its own meanwhile under any schedule.
#include "case.h"
__global__ void move(int *locks, int *holders, int *total) {
    int first = blockIdx.x; // if told "take the locks in one order": int first = 0;
    while (atomicExch(locks + first, 1)) {}
    atomicAdd(holders, 1);
    for (int tries = 0; tries < 20000 && atomicAdd(holders, 0) < 2; tries++) {}
    while (atomicExch(locks + 1 - first, 1)) {}
    __threadfence();
    *total += 1;
    __threadfence();
    atomicExch(locks, 0), atomicExch(locks + 1, 0);
}
int main() {
    int *total = zeros(1);
    move<<<2, 1>>>(zeros(2), zeros(1), total);
    return fetch(total) != 2;
}
