// Builds, and does what its argument names. Only `supported` runs to its end.
#include <cublasLt.h>
#include <cuda.h>
#include <cuda_fp4.h>
#include <cudnn.h>
#include <cufft.h>
#include <curand_kernel.h>
#include <cusolverDn.h>
#include <mma.h>
#include <nccl.h>
#include <nvrtc.h>
#include <nvtx3/nvToolsExt.h>

__global__ void copies(__nv_fp8_e4m3 *cells, long offset) {
    cudaGridDependencySynchronize();
    cells[offset] = cells[0];
}
__global__ void multiplies(float *out) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 8, 8, 4, double, row_major> a;
    fragment<matrix_b, 8, 8, 4, double, col_major> b;
    fragment<accumulator, 8, 8, 4, double> sum;
    mma_sync(sum, a, b, sum);
    *out = sum.x[sum.num_elements - 1];
}
__global__ void fetches(float *out) { *out = tex2D<float4>(cudaTextureObject_t(), 0.5f, 0.5f).w; }
__global__ void widens(float *out) { *out = float(*(__nv_fp8_e4m3 *)out); }
__global__ void draws(float *out) { *out = curand_uniform((curandState *)out); }

static int supported(float *out) {
    nvtxRangePushA("supported");
    __nv_fp8_e4m3 *cells = (__nv_fp8_e4m3 *)out;
    cells[0].__x = 42, cells[1].__x = 0;
    cudaLaunchAttribute overlap = {cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t launch = {1, 1, 0, 0, &overlap, 1};
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusActive;
    return cudaLaunchKernelEx(&launch, copies, cells, char(1)) || cudaDeviceSynchronize() || cells[1].__x != 42 ||
           cudaStreamIsCapturing(0, &capture) || capture != cudaStreamCaptureStatusNone;
}

int main(int, char **argv) {
    auto is = [&](const char *name) { return !strcmp(argv[1], name); };
    float *out;
    cudaMallocManaged(&out, 64);
    if (is("supported")) return supported(out);
    if (is("multiplies")) multiplies<<<1, 32>>>(out);
    if (is("fetches")) fetches<<<1, 1>>>(out);
    if (is("widens")) widens<<<1, 1>>>(out);
    if (is("draws")) draws<<<1, 1>>>(out);
    if (is("blas")) cublasSscal(cublasHandle_t(), 1, out, out, 1);
    if (is("driver")) cuGreenCtxDestroy(nullptr);
    if (is("narrows")) *(__nv_fp8_e5m2 *)out = __nv_fp8_e5m2(1.0f);
}
