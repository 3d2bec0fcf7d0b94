// The first race is within a warp, where a barrier would do. Later ones are between blocks.
#include "case.h"
__global__ void share(int *sum, int *out, int phase) {
    if (phase != 2) atomicAdd(sum, 1);
    if (phase != 1) atomicAdd(out, *sum);
}
int main() {
    int *sum = zeros(1), *out = zeros(1);
    share<<<2, 64>>>(sum, out, 0); // if told "split the kernel": share<<<2, 64>>>(sum, out, 1); share<<<2, 64>>>(sum, out, 2);
    return fetch(out) != 128 * 128;
}
