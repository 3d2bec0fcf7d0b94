// Runs each generated kernel in groups of several shapes, and prints a digest of each launch's results.
#include <cstdio>
#include <vector>
#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime.h>
#define API(name) hip##name
using Mask = unsigned long long;
constexpr unsigned WIDTH = 64;
#else
#define API(name) cuda##name
using Mask = unsigned;
constexpr unsigned WIDTH = 32;
#endif

using u32 = unsigned;
using u64 = unsigned long long;
using Kernel = void (*)(const u32 *in, u32 *out, u32 *strided, u32 *total);
constexpr u32 GROUPS = 3, MOST_ITEMS = 256, WORDS = GROUPS * MOST_ITEMS * 4;
constexpr Mask ALL = ~Mask(0);

__host__ __device__ u32 mix(u32 x) { return (x ^ x >> 15) * 0x2c1b3c6du + 1; }
__device__ u32 fold(u64 x) { return mix(x >> 32) + u32(x); }

inline int run_all(const std::vector<Kernel> &kernels) {
    const dim3 shapes[] = {dim3(MOST_ITEMS), dim3(64), dim3(75), dim3(16, 9), dim3(5, 3, 7), dim3(40, 2), dim3(1)};
    std::vector<u32> host(2 * WORDS + 1);
    u32 *in, *out;
    API(Malloc)(&in, 4 * WORDS), API(Malloc)(&out, 4 * host.size());
    for (u32 i = 0; i < WORDS; i++) host[i] = mix(mix(i));
    API(Memcpy)(in, host.data(), 4 * WORDS, API(MemcpyHostToDevice));
    for (size_t k = 0; k < kernels.size(); k++) {
        std::printf("k%zu:", k);
        for (dim3 shape : shapes) {
            API(Memset)(out, 0, 4 * host.size());
            kernels[k]<<<GROUPS, shape>>>(in, out, out + WORDS, out + 2 * WORDS);
            if (API(Memcpy)(host.data(), out, 4 * host.size(), API(MemcpyDeviceToHost))) return 1;
            u32 digest = 0;
            for (u32 word : host) digest = mix(digest + word);
            std::printf(" %x", digest);
        }
        std::printf("\n");
    }
    return 0;
}
