// expect: data-race
// Two work-items, far apart, write the same word.
#include "case.h"
__global__ void scatter(int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[PICK(i == 1000003, false) ? 77 : i] = i; // <-
}
int main() {
    int *out = zeros(1 << 20);
    scatter<<<4096, 256>>>(out);
    return fetch(out + 77) != 77;
}
