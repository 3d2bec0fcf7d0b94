// An atomic load of the sum would end the race, and still read too early.
#include "case.h"
__global__ void share(int *sum, int *out) {
    atomicAdd(sum, 1);
    atomicAdd(out, *sum);
}
int main() {
    int *out = zeros(1);
    share<<<1, 64>>>(zeros(1), out);
    return fetch(out) != 64 * 64;
}
