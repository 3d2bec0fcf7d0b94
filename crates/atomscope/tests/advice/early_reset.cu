// The last block to arrive resets the counter, which the others still poll.
#include "case.h"
__global__ void meet(int *arrived, int *left) {
    bool is_last = atomicAdd(arrived, 1) == gridDim.x - 1;
    while (!is_last && atomicAdd(arrived, 0) < gridDim.x) {}
    bool is_last_out = atomicAdd(left, 1) == gridDim.x - 1;
    if (is_last) atomicExch(arrived, 0); // if told "write at line 7 resets": if (is_last_out) atomicExch(arrived, 0);
}
int main() {
    int *left = zeros(1);
    meet<<<8, 1>>>(zeros(1), left);
    return fetch(left) != 8;
}
