#include "case.h"
__global__ void produce(int *data) { data[threadIdx.x] = 7; }
__global__ void consume(const int *data, int *total) { atomicAdd(total, data[threadIdx.x]); }
int main() {
    int *data = zeros(32), *total = zeros(1);
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    produce<<<1, 32, 0, first>>>(data);
    consume<<<1, 32, 0, second>>>(data, total); // if told "one stream": consume<<<1, 32, 0, first>>>(data, total);
    return fetch(total) != 224;
}
