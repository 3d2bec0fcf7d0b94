#include "gpu.h"

__device__ void count(int *cell, bool atomic, int weight);

static __global__ void count_all(int *cell, bool atomic, __half weight) { count(cell, atomic, float(weight)); }

void tally(int *cell, bool atomic, int2 shape, __half weight) { count_all<<<shape.x, shape.y>>>(cell, atomic, weight); }
