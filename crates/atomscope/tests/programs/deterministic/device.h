// Device memory for a problem, carved from one pool as a caching allocator's is.
#pragma once
#include "reference.h"

#define EACH(i, n) for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

inline int failures = 0;
#define EXPECT(...) ((__VA_ARGS__) || (failures++, printf("line %d: not so: %s\n", __LINE__, #__VA_ARGS__)))

template <class T> T *carve(size_t count, const void *content = nullptr) {
    static char *next = [] {
        char *pool;
        cudaMalloc(&pool, 256 << 20);
        return pool;
    }();
    T *start = (T *)next;
    next += (count * sizeof(T) + 15) / 16 * 16;
    content ? cudaMemcpy(start, content, count * sizeof(T), cudaMemcpyHostToDevice)
            : cudaMemset(start, 0, count * sizeof(T));
    cudaDeviceSynchronize();
    return start;
}

template <class T> T *carve(const std::vector<char> &bytes) { return carve<T>(bytes.size() / sizeof(T), bytes.data()); }

template <class T> std::vector<T> read(const T *start, size_t count) {
    std::vector<T> values(count);
    EXPECT(cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess);
    cudaMemcpy(values.data(), start, count * sizeof(T), cudaMemcpyDeviceToHost);
    return values;
}

inline void expect_sums(const Problem &problem, const void *found, const char *name) {
    failures += !problem.is_solved_by(read((const char *)found, problem.sums.size()).data(), name);
}
