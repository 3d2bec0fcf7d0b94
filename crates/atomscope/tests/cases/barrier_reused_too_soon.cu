// expect: hang
// A grid barrier waits for its counter to be zero again, but a quick block can raise it before a slow one has looked.
#include "case.h"
__device__ void meet(unsigned *count, unsigned *rounds) {
    unsigned round = atomicAdd(rounds, 0);
    __threadfence();
    if (atomicInc(count, gridDim.x - 1) == gridDim.x - 1) __threadfence(), atomicAdd(rounds, 1);
    while (PICK(atomicAdd(count, 0) != 0, atomicAdd(rounds, 0) == round)) {} // <-
    __threadfence();
}
__global__ void twice(unsigned *cells) {
    meet(cells, cells + 1);
    meet(cells, cells + 1);
}
int main() {
    unsigned *cells = zeros<unsigned>(2);
    twice<<<3, 1>>>(cells);
    return fetch(cells + 1) != 2;
}
