// expect: data-race
// Memory is allocated in one stream and used in another, which does not wait for it.
#include "case.h"
__global__ void fill(int *p) { p[threadIdx.x] = 1; } // <-
int main() {
    cudaStream_t a, b;
    cudaStreamCreateWithFlags(&a, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking);
    int *p;
    cudaMallocAsync((void **)&p, 256, a); // <-
    fill<<<1, 64, 0, PICK(b, a)>>>(p);
    return cudaDeviceSynchronize();
}
