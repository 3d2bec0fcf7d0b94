#include "case.h"
__global__ void reverse(int *out) {
    __shared__ int tile[64];
    int t = threadIdx.x;
    tile[t] = t; out[t] = tile[63 - t]; // if told "after the write": tile[t] = t; __syncthreads(); out[t] = tile[63 - t];
}
int main() {
    int *out = zeros(64);
    reverse<<<1, 64>>>(out);
    return fetch(out) != 63;
}
