// expect: missing-release missing-acquire
// The last owner frees the object.
#include "case.h"
#include <cuda/atomic>
struct Object { int owners, value; };
__global__ void make(Object **slot) { *slot = (Object *)malloc(sizeof(Object)); **slot = {4, 7}; }
__global__ void drop(Object **slot, int *out) {
    Object *object = *slot;
    out[blockIdx.x] = object->value; // <-
    if (cuda::atomic_ref<int, cuda::thread_scope_device>(object->owners).fetch_sub(1, PICK(cuda::memory_order_relaxed, cuda::memory_order_acq_rel)) == 1)
        free(object); // <-
}
int main() { auto slot = zeros<Object *>(1); int *out = zeros(4); make<<<1, 1>>>(slot); drop<<<4, 1>>>(slot, out); return fetch(out) != 7; }
