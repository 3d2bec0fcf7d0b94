// Wide accesses through casts of declared arrays. Usage: casts KERNEL OFFSET
// Each kernel moves the 16 bytes that start OFFSET elements into an array, and the program checks them.
#include <cuda_fp16.h>
#include <cstdlib>
#include <cstring>
#include <string>

#define FLOAT4(element) (reinterpret_cast<float4 *>(&(element))[0])
#define KERNEL(name) extern "C" __global__ void name(Source *from, float4 *to, int offset)

struct Source { float values[16]; };
struct alignas(16) Pack { float values[4]; };
struct Plain { float x, y, z, w; };
struct Holder { float4 vector; };
struct __attribute__((packed)) Packed { float4 vector; };
struct __attribute__((packed)) Message { float first, rest[]; };

__device__ char before_table;
__device__ float table[16];

KERNEL(member_array) { *to = FLOAT4(from->values[offset]); }

KERNEL(shared_array) {
    __shared__ char before;
    __shared__ float tile[2][16];
    before = 1;
    FLOAT4(tile[before][offset]) = *(const float4 *)from;
    for (int i = 0; i < 4; i++) tile[0][i] = from->values[offset + i];
    *to = FLOAT4(tile[0][0]);
}

KERNEL(device_array) {
    before_table = 1;
    for (int i = 0; i < 16; i++) table[i] = from->values[i];
    *to = *((float4 *)&table[offset] + blockIdx.x);
}

KERNEL(halves) {
    __shared__ half tile[32];
    memcpy(tile, from, sizeof tile);
    *(int4 *)to = *((int4 *)&tile[2 * offset] + blockIdx.x);
}

KERNEL(scalars) {
    ((double *)to)[0] = *(double *)&from->values[offset];
    ((double *)to)[1] = *(double *)&from->values[offset + 2];
}

KERNEL(own_type) { *(Pack *)to = *(Pack *)&from->values[offset]; }

KERNEL(into_member) { ((Holder *)to)->vector = FLOAT4(from->values[offset]); }

KERNEL(into_union) {
    union { float4 vector; float values[4]; } both;
    both.vector = FLOAT4(from->values[offset]);
    *to = {both.values[0], both.values[1], both.values[2], both.values[3]};
}

// The rest are right at any offset.

KERNEL(plain_type) { *(Plain *)to = *(Plain *)&from->values[offset]; }

KERNEL(by_memcpy) { memcpy(to, &from->values[offset], sizeof *to); }

KERNEL(packed_member) { *to = ((Packed *)&from->values[offset])->vector; }

KERNEL(flexible_array) {
    __shared__ char bytes[32];
    memcpy(&bytes[offset], &from->values[offset], 16);
    auto *message = (Message *)&bytes[offset];
    *to = {message->first, message->rest[0], message->rest[1], message->rest[2]};
}

// nvcc keeps the structure in registers.
KERNEL(private_member) {
    struct { int count; float values[4]; } fragment;
    for (int i = 0; i < 4; i++) fragment.values[i] = from->values[offset + i];
    *to = FLOAT4(fragment.values[0]);
}

int main(int, char **argv) {
    Source *from;
    float4 *to;
    cudaMallocManaged(&from, sizeof *from), cudaMallocManaged(&to, sizeof *to);
    for (int i = 0; i < 16; i++) from->values[i] = i + 0.3f;
    const int offset = std::atoi(argv[2]);
#define CASE(name) if (argv[1] == std::string(#name)) name<<<1, 1>>>(from, to, offset);
    CASE(member_array) CASE(shared_array) CASE(device_array) CASE(halves) CASE(scalars) CASE(own_type)
    CASE(into_member) CASE(into_union) CASE(plain_type) CASE(by_memcpy) CASE(packed_member) CASE(flexible_array)
    CASE(private_member)
    return cudaDeviceSynchronize() != cudaSuccess || std::memcmp(to, &from->values[offset], sizeof *to) != 0;
}
