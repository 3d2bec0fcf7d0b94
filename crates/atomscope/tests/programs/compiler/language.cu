// C++ in kernels: what survives inlining, and what C leaves undefined but a GPU defines.
#include <climits>
#include <cmath>
#include <cstdio>

__managed__ int failures;
#define EXPECT(condition) \
    if (!(condition)) printf("line %d: %s\n", __LINE__, #condition), atomicAdd(&failures, 1)

struct Shape {
    __device__ virtual int corners() const = 0;
};
struct Triangle : Shape {
    __device__ int corners() const override { return 3; }
};
struct Polygon : Shape {
    int count = threadIdx.x;
    __device__ int corners() const override { return count; }
};
__device__ int twice(int x) { return 2 * x; }
__device__ int plus_lane(int x) { return x + threadIdx.x; }
__device__ int (*table[])(int) = {twice, plus_lane};

__global__ void indirect_calls() {
    Triangle triangle;
    Polygon polygon;
    const Shape *shapes[] = {&triangle, &polygon};
    int odd = threadIdx.x % 2;
    EXPECT(shapes[odd]->corners() == (odd ? threadIdx.x : 3));
    __syncthreads();
    EXPECT(table[odd](5) == (odd ? 5 + threadIdx.x : 10));
}

// Waits inside a recursion, on shared memory that the kernel shares with it.
__shared__ int partial[64];
__device__ int sum_from(int step) {
    extern __shared__ int steps_taken[];
    __syncthreads();
    if (step == 0) return partial[0];
    if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
    if (threadIdx.x == 0) steps_taken[0]++;
    return sum_from(step / 2) + sum_from(0) - partial[0];
}
__global__ void recursion() {
    __shared__ char own[3];
    extern __shared__ int steps_taken[];
    partial[threadIdx.x] = threadIdx.x;
    if (threadIdx.x == 0) steps_taken[0] = 0, own[2] = 7;
    EXPECT(sum_from(32) == 2016);
    EXPECT(steps_taken[0] == 6 && own[2] == 7);
}

struct Mixed {
    char tag;
    double values[3];
    unsigned low : 3, high : 9;
};
template <class Body> __global__ void parameters(bool flag, Mixed mixed, short narrow, Body body, float4 wide) {
    mixed.values[threadIdx.x] += 1;
    EXPECT(flag && mixed.tag == 'm' && narrow == -2 && mixed.high == 300 && wide.w == 4);
    EXPECT(mixed.values[0] + mixed.values[1] + mixed.values[2] == 7 && body(1) == 11);
}

// Has the mangled name of the math library's function.
__device__ float own_cbrt(float x) asm("_Z4cbrtf");
__device__ float own_cbrt(float x) { return cbrtf(x) + 100; }

__global__ void undefined_in_c(int zero, int minus_one, int forty, float huge, int *sink) {
    *sink = 7 / zero + INT_MIN / minus_one + 7u % zero;
    EXPECT(1u << forty == zero && -8 >> forty == minus_one);
    EXPECT(int(huge) == INT_MAX && unsigned(-huge) == 0);
    EXPECT(fmodf(huge, 7) == 2 && __builtin_fmodf(huge, 7) == 2);
    EXPECT(fabsf(own_cbrt(27 + zero) - 103) < 0.001f);
    int exponent;
    EXPECT(frexpf(huge, &exponent) == 0.5f && exponent == 101 && lroundf(2.5f + zero) == 3);
}

// Only the odd lanes make the inner call, and all meet again in the next iteration.
__global__ void lanes_meet_again(int rounds) {
    for (int round = 0; round < rounds; round++) {
        EXPECT(__activemask() == 0xffffffff);
        if (threadIdx.x % 2) EXPECT(__activemask() == 0xaaaaaaaa);
    }
}

// Partly initialised values may be built up and copied.
__global__ void piecemeal(Mixed *fresh, Mixed *copy) {
    fresh->low = 5;
    fresh->tag = 't';
    *copy = *fresh;
    EXPECT(copy->low == 5 && copy->tag == 't');
}

int main() {
    Mixed *fresh;
    cudaMalloc(&fresh, 2 * sizeof(Mixed));
    int ten = 10;
    indirect_calls<<<2, 40>>>();
    recursion<<<3, 64, sizeof(int)>>>();
    parameters<<<1, 3>>>(true, Mixed{'m', {1, 2, 3}, 1, 300}, -2, [=] __device__(int x) { return x + ten; }, {1, 2, 3, 4});
    lanes_meet_again<<<1, 64>>>(3);
    piecemeal<<<1, 1>>>(fresh, fresh + 1);
    undefined_in_c<<<1, 1>>>(0, -1, 40, 0x1p100f, (int *)fresh);
    return cudaDeviceSynchronize() != cudaSuccess || failures;
}
