// expect: fails
// says: stale
// Each block adds to a total and then draws a ticket, with no fence between. The last may read an old total.
#include "case.h"
__global__ void sum(int *total, unsigned *tickets, int *out) {
    atomicAdd(total, 2);
    PICK(, __threadfence());
    if (atomicAdd(tickets, 1) != gridDim.x - 1) return;
    __threadfence();
    *out = atomicAdd(total, 0);
}
int main() {
    int *out = zeros(1);
    sum<<<8, 1>>>(zeros(1), zeros<unsigned>(1), out);
    return fetch(out) != 16;
}
