// expect: barrier-divergence
// The whole warp makes a call whose mask names half of it.
#include "case.h"
__global__ void pair_up(int *out) {
    out[threadIdx.x] = 1 + __shfl_xor_sync(PICK(0xffffu, ~0u), 1, 1); // <-
}
int main() {
    int *out = zeros(32);
    pair_up<<<1, 32>>>(out);
    return fetch(out) != 2;
}
