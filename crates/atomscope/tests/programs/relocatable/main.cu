// Device functions, variables and kernels that are defined in other.cu, and names that both files use.
#include "shared.h"

static __device__ int own = 10;
static __managed__ int own_managed = 20;
static __device__ int helper() { return 1; }
static __global__ void touch() { own += helper(), own_managed += 1; }

__global__ void across(int *out) {
    __shared__ int cells[4];
    cells[threadIdx.x] = threadIdx.x;
    out[threadIdx.x] = after_barrier(cells) * scale + counter + next_ticket() / 4;
    atomicAdd(&total, 1);
}

int main() {
    int *out, value = 3;
    OK(API(MallocManaged)(&out, 4 * sizeof(int)));
    OK(API(MemcpyToSymbol)(scale, &value, sizeof value));
    across<<<1, 4>>>(out);
    touch<<<1, 1>>>();
    fill<<<1, 1>>>(out, 5);
    elsewhere<<<1, 1>>>(out + 1);
    OK(API(DeviceSynchronize)());
    REQUIRE(out[0] == 5 && out[1] == 4 && out[2] == 1 * 3 + 7 && out[3] == 7 && total == 104);
    OK(API(MemcpyFromSymbol)(&value, own, sizeof value));
    REQUIRE(value == 11 && own_managed == 21 && touch_other(out) == 52 && out[0] == 6);
}
