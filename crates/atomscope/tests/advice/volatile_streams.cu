// The consumer is launched first, and polls a volatile flag that has no fences.
#include "case.h"
__global__ void consume(volatile int *flag, int *data) {
    while (*flag == 0) {} // if told "after the loop that reads it at line 4": while (!atomicAdd((int *)flag, 0)) {} __threadfence();
    data[1] = data[0];
}
__global__ void produce(volatile int *flag, int *data) {
    data[0] = 9;
    *flag = 1; // if told "before the write at line 9": __threadfence(); atomicExch((int *)flag, 1);
}
int main() {
    int *flag = zeros(1), *data = zeros(2);
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    consume<<<1, 1, 0, first>>>(flag, data);
    produce<<<1, 1, 0, second>>>(flag, data);
    return fetch(data + 1) != 9;
}
