#include "../cuda_hip/expect.h"

extern __device__ int counter;
extern __constant__ int scale;
extern __managed__ int total;

__device__ int after_barrier(int *cells);
__global__ void elsewhere(int *out);
int touch_other(int *out);

// One of each for the whole program.
inline __device__ int next_ticket() {
    static int ticket;
    return atomicAdd(&ticket, 1);
}
template <class Value> __global__ void fill(Value *out, Value value) { *out = value; }
