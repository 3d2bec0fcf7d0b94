// The first race is between two wavefronts, and later ones are between blocks.
#define CASE_HIP
#include "case.h"
__global__ void count(int *total) {
    __hip_atomic_fetch_add(total, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WAVEFRONT);
}
int main() {
    int *total = zeros(1);
    count<<<3, 128>>>(total);
    return fetch(total) != 384;
}
