// expect: hang
// The holder of a queue lock finds that a successor has joined, and does not wait for it to link itself in.
#include "case.h"
#include <cuda/atomic>
__device__ auto cell(int &at) { return cuda::atomic_ref<int, cuda::thread_scope_device>(at); }
__global__ void count(int *tail, int *next, int *waits, int *total) {
    if (threadIdx.x != 0) return;
    int own = blockIdx.x + 1, last = own;
    cell(waits[own]) = 1;
    if (int before = cell(*tail).exchange(own)) {
        cell(next[before]) = own;
        while (cell(waits[own])) {} // <-
    }
    *total += 1;
    if (cell(next[own]) == 0) {
        if (cell(*tail).compare_exchange_strong(last, 0)) return;
        PICK(return;, while (cell(next[own]) == 0) {})
    }
    cell(waits[cell(next[own])]) = 0;
}
int main() {
    int *total = zeros(1);
    count<<<16, 32>>>(zeros(1), zeros(17), zeros(17), total);
    return fetch(total) != 16;
}
