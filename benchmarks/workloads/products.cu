// One matrix product written in two ways: straight from global memory, and by tiles in shared memory.
// Each work-item gives one element, so 2^18 of them make a side of 512. Usage and output are those of workloads.h.
#include "device.h"

constexpr unsigned TILE = 16;

__global__ void naive(const float *a, const float *b, float *c, int side) {
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < side; k++) sum += a[row * side + k] * b[k * side + column];
    c[row * side + column] = sum;
}

__global__ void tiled(const float *a, const float *b, float *c, int side) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < side; start += TILE) {
        left[y][x] = a[row * side + start + x], right[y][x] = b[(start + y) * side + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * side + column] = sum;
}

static bool multiply(Run &run, void (*kernel)(const float *, const float *, float *, int)) {
    const unsigned side = 1u << __builtin_ctz(run.n) / 2, size = side * side;
    // Small whole numbers, so that every sum is exact.
    std::vector<float> a(size), b(size), want(size);
    for (unsigned i = 0; i < size; i++) a[i] = run.random[i] & 7, b[i] = run.random[i] >> 29;
    const float *left = run.input(a), *right = run.input(b);
    auto product = run.output<float>(size);
    run.time([&] { kernel<<<dim3(side / TILE, side / TILE), dim3(TILE, TILE)>>>(left, right, product.data, side); });
    for (unsigned row = 0; row < side; row++)
        for (unsigned k = 0; k < side; k++)
            for (unsigned column = 0; column < side; column++)
                want[row * side + column] += a[row * side + k] * b[k * side + column];
    return product.read() == want;
}

int main(int argc, char **argv) {
    return run_rows(argc, argv, {
        {"naive", [](Run &run) { return multiply(run, naive); }},
        {"tiled", [](Run &run) { return multiply(run, tiled); }},
    });
}
