// What the generated programs share. Their accesses are all in their own lines, so that each finding names one scene.
#include <cstdio>
#include <cstring>
#include <vector>

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

template <int BYTES> struct Bytes { u8 all[BYTES]; };
struct Halves { u16 x, y, z; };
struct Triple { u32 x, y, z; };
struct __attribute__((packed)) Unaligned { u32 word; };

__host__ __device__ u32 mix(u32 x) { return (x ^ x >> 15) * 0x2c1b3c6du + 1; }

template <typename T> __host__ __device__ u32 fold(T value) {
    u32 words[(sizeof(T) + 3) / 4] = {}, digest = 0;
    memcpy(words, &value, sizeof value);
    for (u32 word : words) digest = mix(digest + word);
    return digest;
}

template <typename T> __host__ __device__ T repeat(u32 word) {
    const u32 words[] = {word, word, word, word};
    T value;
    memcpy(&value, words, sizeof value);
    return value;
}

// Gives the memory bytes that vary, or zeros.
template <typename T> void fill(T *to, size_t bytes, bool varies) {
    std::vector<u8> values(bytes);
    for (size_t i = 0; varies && i < bytes; i++) values[i] = mix(mix(i)) >> 24;
    cudaMemcpy(to, values.data(), bytes, cudaMemcpyDefault);
    cudaDeviceSynchronize();
}

void print_digest(const void *from, size_t bytes) {
    std::vector<u8> values(bytes);
    cudaMemcpy(values.data(), from, bytes, cudaMemcpyDefault);
    u32 digest = 0;
    for (u8 value : values) digest = mix(digest + value);
    std::printf(" %08x", digest);
}
