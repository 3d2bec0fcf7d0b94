// expect: fails
// One thread has read the top of a stack, and the other pops two nodes and pushes the first back.
#include "case.h"
#include <cuda/atomic>
__device__ auto cell(int &at) { return cuda::atomic_ref<int, cuda::thread_scope_device>(at); }
__device__ int top = 1, next[4] = {0, 2, 3, 0}, owners[4];
__device__ int versioned(int node, int old) { return node | PICK(0, (old | 255) + 1); }
__device__ int pop() {
    int old = cell(top);
    while (!cell(top).compare_exchange_strong(old, versioned(cell(next[old & 255]), old))) {}
    return old & 255;
}
__device__ void push(int node) {
    int old = cell(top);
    do cell(next[node]) = old & 255;
    while (!cell(top).compare_exchange_strong(old, versioned(node, old)));
}
__global__ void take() {
    int first = pop(), kept = blockIdx.x == 0 ? first : pop();
    if (blockIdx.x == 1) push(first);
    atomicAdd(owners + kept, 1);
}
__global__ void owners_of_top(int *out) { *out = owners[top & 255]; }
int main() {
    int *out = zeros(1);
    take<<<2, 1>>>();
    owners_of_top<<<1, 1>>>(out);
    return fetch(out);
}
