// Shared by programs that are compiled as CUDA and as HIP, and check themselves.
#pragma once
#include <stdio.h>
#include <stdlib.h>

#ifdef __ATOMSCOPE_HIP__
#define API(name) hip##name
#define PICK(cuda, hip) hip
#else
#define API(name) cuda##name
#define PICK(cuda, hip) cuda
#endif

// Through a macro, so that the includes do not decide the language.
#include PICK(<cuda_runtime.h>, <hip/hip_runtime.h>)

#define REQUIRE(...)                                                                                       \
    do {                                                                                                   \
        if (!(__VA_ARGS__)) printf("%s:%d: failed: %s\n", __FILE__, __LINE__, #__VA_ARGS__), exit(1);      \
    } while (0)
#define OK(...) REQUIRE((__VA_ARGS__) == API(Success))
// The error is also the thread's last, once.
#define FAILS(error, ...) REQUIRE((__VA_ARGS__) == error && API(GetLastError)() == error && API(GetLastError)() == API(Success))

#if defined(__CUDACC__) || defined(__HIPCC__)
static __device__ int failed_line, zero;

// In a kernel. The host learns of it from finish().
#define EXPECT(...) ((__VA_ARGS__) ? 0 : atomicMax(&failed_line, __LINE__))

// Keeps the compiler from working a result out, so that the device does.
template <class Value> __device__ Value opaque(Value value) { return zero ? Value() : value; }

static void finish() {
    int line;
    OK(API(GetLastError)());
    OK(API(MemcpyFromSymbol)(&line, failed_line, sizeof line));
    if (line) printf("a kernel's expectation on line %d failed\n", line), exit(1);
}
#endif
