// expect: data-race
// Memory is freed in one stream while another stream's kernel may still use it.
#include "case.h"
__global__ void fill(int *p) { p[threadIdx.x] = 1; } // <-
int main() {
    cudaStream_t a, b; cudaEvent_t made, used; int *p;
    cudaStreamCreateWithFlags(&a, cudaStreamNonBlocking); cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking);
    cudaEventCreate(&made); cudaEventCreate(&used);
    if (cudaMallocAsync((void **)&p, 256, a)) return 3;
    cudaEventRecord(made, a); cudaStreamWaitEvent(b, made, 0);
    fill<<<1, 64, 0, b>>>(p);
#ifdef FIXED
    cudaEventRecord(used, b); cudaStreamWaitEvent(a, used, 0);
#endif
    cudaFreeAsync(p, a); // <-
    return cudaDeviceSynchronize();
}
