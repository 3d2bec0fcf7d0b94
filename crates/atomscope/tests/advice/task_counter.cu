// The counter only hands out tasks. A release and an acquire on it would hide the race from one schedule.
#include "case.h"
__global__ void work(int *next, int *total) {
    for (int turn = 0; turn < 3; turn++) {
        int task = atomicAdd(next, 1);
        if (task >= 64) return;
        *total += task;
    }
}
int main() {
    int *total = zeros(1);
    work<<<32, 1>>>(zeros(1), total);
    return fetch(total) != 2016;
}
