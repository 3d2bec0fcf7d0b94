#include "case.h"
#include <cuda/atomic>
using Counter = cuda::atomic_ref<int, cuda::thread_scope_device>;
__global__ void withdraw(int *next, int *serving, int *total) {
    int ticket = Counter(*next).load(); // if told "with one read-modify-write": int ticket = Counter(*next)++;
    Counter(*next).store(ticket + 1); // if told "with one read-modify-write":
    while (Counter(*serving).load() < ticket) {}
    if (*total < 4) *total += 1;
    Counter(*serving)++;
}
int main() {
    int *total = zeros(1);
    withdraw<<<8, 1>>>(zeros(1), zeros(1), total);
    return fetch(total) != 4;
}
