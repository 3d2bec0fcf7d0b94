// Builds, and runs the kernel that its argument names.
__device__ int elsewhere();
extern __device__ int absent;

__global__ void fine(int *out) { *out = 1; }
__global__ void calls(int *out) { *out = elsewhere(); }
__global__ void reads(int *out) { *out = absent; }
__global__ void assembles(int *out) { asm("mov.u32 %0, %%smid;" : "=r"(*out)); }

int main(int, char **argv) {
    int *out;
    cudaMalloc(&out, 4);
    void (*kernels[])(int *) = {fine, calls, reads, assembles};
    kernels[argv[1][0] - '0']<<<1, 1>>>(out);
    return cudaDeviceSynchronize();
}
