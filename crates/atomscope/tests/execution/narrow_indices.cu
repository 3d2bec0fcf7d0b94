// Indices that wrap sooner than the loop around them, which a vectoriser must not take for consecutive ones.
#include "expect.h"

constexpr unsigned GROUP = 512, GROUPS = 32, ITEMS = GROUP * GROUPS;

template <int KIND> __host__ __device__ unsigned place(unsigned group, unsigned lane) {
    const unsigned forms[] = {lane & 7,          lane % 16,      lane & 3,      (unsigned char)lane,
                              (lane + group) & 15, lane / 2 & 7, 8u + (int(lane << 28) >> 28)};
    return group * 8 + forms[KIND];
}

template <int KIND> __global__ void by_lane(const unsigned *in, unsigned *out) {
    out[blockIdx.x * blockDim.x + threadIdx.x] += in[place<KIND>(blockIdx.x, threadIdx.x)];
}
template <int KIND> __global__ void in_own_loop(const unsigned *in, unsigned *out, unsigned count) {
    for (unsigned i = 0; i < count; i++) out[blockIdx.x * count + i] += in[place<KIND>(blockIdx.x, i)];
}

template <int KIND> void try_kind(const unsigned *in) {
    static unsigned got[ITEMS];
    unsigned *out = zeros<unsigned>(ITEMS);
    by_lane<KIND><<<GROUPS, GROUP>>>(in, out);
    in_own_loop<KIND><<<GROUPS, 1>>>(in, out, GROUP);
    MUST(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    for (unsigned i = 0; i < ITEMS; i++) EXPECT(got[i] == 2 * place<KIND>(i / GROUP, i % GROUP));
}

__global__ void count_up(unsigned *cells) { cells[threadIdx.x] = threadIdx.x; }

int main() {
    unsigned *in = zeros<unsigned>(1024);
    count_up<<<1, 1024>>>(in);
    try_kind<0>(in), try_kind<1>(in), try_kind<2>(in), try_kind<3>(in), try_kind<4>(in), try_kind<5>(in), try_kind<6>(in);
}
