// The kernels wait for each other, so in one stream the first would never end. The reply is written too late.
#include "case.h"
__global__ void ask(int *flags, int *reply, int *out) {
    atomicExch(flags, 1);
    while (atomicAdd(flags + 1, 0) == 0) {}
    // if told "an acquire after the wait": __threadfence();
    *out = *reply;
}
__global__ void answer(int *flags, int *reply) {
    while (atomicAdd(flags, 0) == 0) {}
    atomicExch(flags + 1, 1); // if told "move the signal at line 11":
    *reply = 9;
    // if told "with a release before it": __threadfence(); atomicExch(flags + 1, 1);
}
int main() {
    int *flags = zeros(2), *reply = zeros(1), *out = zeros(1);
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    ask<<<1, 1, 0, first>>>(flags, reply, out);
    answer<<<1, 1, 0, second>>>(flags, reply);
    return fetch(out) != 9;
}
