// The adds of tiles.h as one would write them in CUDA: a thread reads an element once, and adds it wherever it goes.
#include "tiles.h"

__global__ void add_tiles(const float *in, float *out, Pattern adds) {
    unsigned index = blockIdx.x * GROUP + threadIdx.x, source = index / TILE;
    float value = in[index];
    for (unsigned step = source * adds.reuse; step < (source + 1) * adds.reuse; step++)
        atomicAdd(&out[step % adds.targets * TILE + index % TILE], value);
}

int main(int argc, char **argv) {
    cudaEvent_t start, end;
    cudaEventCreate(&start), cudaEventCreate(&end);
    float *device_in = nullptr, *device_out = nullptr;
    return run_tiles(argc, argv, [&](const Pattern &adds, const Floats &in, Floats &out) {
        size_t in_bytes = in.size() * sizeof(float), out_bytes = out.size() * sizeof(float);
        if (!device_in) {
            cudaMalloc(&device_in, in_bytes), cudaMalloc(&device_out, out_bytes);
            cudaMemcpy(device_in, in.data(), in_bytes, cudaMemcpyHostToDevice);
        }
        cudaMemsetAsync(device_out, 0, out_bytes);
        cudaEventRecord(start);
        add_tiles<<<adds.steps / adds.reuse * (TILE / GROUP), GROUP>>>(device_in, device_out, adds);
        cudaEventRecord(end);
        cudaMemcpy(out.data(), device_out, out_bytes, cudaMemcpyDeviceToHost);
        float time = 0;
        cudaEventElapsedTime(&time, start, end);
        return time;
    });
}
