// One pair of lines races through two different signals.
#include "case.h"
__global__ void pass(int *data, int *flags, int *out) {
    int pair = blockIdx.x / 2;
    if (blockIdx.x % 2 == 0) {
        data[pair] = 3;
        if (pair == 0) {
            atomicExch(flags + pair, 1);
        } else {
            atomicAdd(flags + pair, 2);
        }
    } else {
        while (atomicAdd(flags + pair, 0) == 0) {}
        __threadfence();
        atomicAdd(out, data[pair]);
    }
}
int main() {
    int *out = zeros(1);
    pass<<<4, 1>>>(zeros(2), zeros(2), out);
    return fetch(out) != 6;
}
