// expect: data-race
#include "case.h"
__global__ void produce(int *data) { data[threadIdx.x] = 7; } // <-
__global__ void consume(int *data, int *out) { out[threadIdx.x] = data[threadIdx.x]; } // <-
int main() {
    int *data = zeros(32), *copy = zeros(32);
    cudaStream_t first, second;
    cudaEvent_t done;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    cudaEventCreate(&done);
    cudaEventRecord(done, first);
    produce<<<1, 32, 0, first>>>(data);
    PICK(, cudaEventRecord(done, first));
    cudaStreamWaitEvent(second, done, 0);
    consume<<<1, 32, 0, second>>>(data, copy);
    return fetch(copy) != 7;
}
