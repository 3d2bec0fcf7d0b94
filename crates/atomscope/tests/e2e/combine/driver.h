// Runs each generated kernel twice, the second time with arguments that alias, and prints a digest of each
// launch's results. Arguments: the groups along x.
#include <cstdio>
#include <cstdlib>
#include <vector>

using u32 = unsigned;
using u64 = unsigned long long;
constexpr u32 BINS = 3000, CLAIMS = 1 << 23;

struct Extra {
    u32 scale;
    u64 *wide;
    const u32 *sparse, *view;
};
using Kernel = void (*)(const u32 *in, u32 *out, u32 *bins, int *cells, u32 *tickets, u32 *claimed, u32 *far,
                        u32 *ranks, u32 *sums, const u32 *view, Extra extra);

__host__ __device__ u32 mix(u32 x) { return (x ^ x >> 15) * 0x2c1b3c6du + 1; }

template <class T> struct Buffer {
    std::vector<T> host;
    T *device;
    Buffer(size_t count) : host(count) { cudaMalloc(&device, count * sizeof(T)); }
    void upload() { cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice); }
    void clear() { cudaMemset(device, 0, host.size() * sizeof(T)); }
    u32 digest(size_t count = ~size_t(0)) {
        count = count < host.size() ? count : host.size();
        if (cudaMemcpy(host.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost)) std::exit(1);
        u32 digest = 0;
        for (size_t i = 0; i < count; i++) digest = mix(digest + u32(host[i]) + mix(u64(host[i]) >> 32));
        return digest;
    }
};

inline int run_all(char **argv, const std::vector<Kernel> &kernels) {
    const dim3 shapes[] = {dim3(64), dim3(5, 3, 3), dim3(33), dim3(1)};
    const u32 groups = std::atoi(argv[1]), items = groups * 2 * 64;
    Buffer<u32> in(items), out(items), bins(BINS), tickets(1), claimed(groups < 100 ? CLAIMS >> 6 : CLAIMS);
    Buffer<u32> sparse(items), far(groups + 1), ranks(groups + 1), sums(items);
    Buffer<int> cells(8);
    Buffer<u64> wide(16);
    for (u32 i = 0; i < items; i++) in.host[i] = mix(i), sparse.host[i] = mix(mix(i)) % 3;
    in.upload(), sparse.upload();
    for (size_t launch = 0; launch < 2 * kernels.size(); launch++) {
        const size_t k = launch / 2;
        const u32 *view = launch % 2 ? sums.device : in.device;
        out.clear(), bins.clear(), tickets.clear(), cells.clear(), wide.clear(), far.clear(), ranks.clear(), sums.clear();
        kernels[k]<<<dim3(groups, 2), shapes[k % 4]>>>(in.device, out.device, bins.device, cells.device, tickets.device,
                                                       claimed.device, far.device, ranks.device, sums.device, view,
                                                       Extra{u32(k + 3), wide.device, sparse.device, view});
        if (cudaGetLastError()) return 1;
        std::printf("%zu: %x %x %x %x %x", k, out.digest(), bins.digest(), cells.digest(), wide.digest(), tickets.digest());
        std::printf(" %x %x %x", far.digest(), ranks.digest(), sums.digest());
        // Who gets which ticket is free, but each must be given once.
        u32 count = tickets.host[0], sum = 0;
        if (count > claimed.host.size()) return 1;
        claimed.digest(count);
        for (u32 i = 0; i < count; i++) sum += mix(claimed.host[i]);
        std::printf(" %x\n", sum);
    }
    return 0;
}
