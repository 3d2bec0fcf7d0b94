// Float atomics that cannot be made reproducible. The argument names a kernel, and a comment marks its line.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda/atomic>

#define KERNEL(name) __global__ void name(float *p)

KERNEL(running_sum) {
    p[1 + threadIdx.x] = atomicAdd(p, 0.1f); // running_sum: its result is used
}

KERNEL(running_maximum) {
    p[1 + threadIdx.x] = cuda::atomic_ref<float>(*p).fetch_max(threadIdx.x); // running_maximum: its result is used
}

KERNEL(product) {
    int old = *(int *)p, assumed;
    do {
        assumed = old;
        old = atomicCAS((int *)p, assumed, __float_as_int(__int_as_float(assumed) * 1.1f)); // product: is no loop that
    } while (old != assumed);
}

KERNEL(by_exchanges) {
    float carried = 0.1f;
    while (carried != 0) {
        float held = atomicExch(p, 0.0f);
        carried = atomicExch(p, held + carried); // by_exchanges: is no loop that
    }
}

KERNEL(last_writer) {
    atomicExch(p + threadIdx.x % 2, threadIdx.x * 0.1f); // last_writer: their order decides
}

KERNEL(by_groups) {
    atomicExch(p + threadIdx.x, p[32 + blockIdx.x]); // by_groups: their order decides
}

KERNEL(drains) {
    atomicAdd(p, 0.1f);
    p[1 + threadIdx.x] = atomicExch(p, 0.0f); // drains: nothing orders it with the sum
}

KERNEL(through_union) {
    unsigned long long *both = (unsigned long long *)p, old = *both, assumed;
    do {
        union { unsigned long long bits; float pair[2]; } next = {assumed = old};
        next.pair[threadIdx.x % 2] += 0.1f;
        old = atomicCAS(both, assumed, next.bits); // through_union: is no loop that
    } while (old != assumed);
}

KERNEL(tells_host) {
    atomicAdd(p, 0.1f); // tells_host: the host may read the cell
    __threadfence_system();
    *(volatile float *)(p + 1) = 1;
}

KERNEL(on_heap) {
    float *cell = (float *)malloc(sizeof(float));
    *cell = 0;
    atomicAdd(cell, 0.1f); // on_heap: would miss the addends
    free(cell);
}

// None of these depends on the order of float arithmetic.
KERNEL(accepted) {
    p[1 + threadIdx.x] = atomicAdd(p, 0.0f) + atomicAdd((int *)p + 40, 1) * 0;
    atomicCAS((int *)p + 41, 0, __float_as_int(p[42] * 2));
    atomicExch(p + 64 + threadIdx.x, p[42] + threadIdx.x), atomicExch(p + 43, 1.0f);
    atomicAdd(p + 128 + 2 * threadIdx.x, 0.1f), cuda::atomic_ref<float>(p[128 + 2 * threadIdx.x + 1]).fetch_max(0.1f);
    cuda::atomic_ref<float, cuda::thread_scope_device> sum(p[44]);
    for (float old = p[45]; !sum.compare_exchange_weak(old, old + 0.1f);) {
    }
}

// Each page of this sum takes a slot of the pool.
KERNEL(sparse) {
    for (unsigned i = threadIdx.x; i < 4096; i += blockDim.x) atomicAdd(p + 512 * i, 1.0f);
}

int main(int, char **argv) {
    float *p;
    cudaMalloc(&p, 8 << 20), cudaMemset(p, 0, 8 << 20);
#define RUN(name) if (!strcmp(argv[1], #name)) name<<<1, 32>>>(p)
    RUN(running_sum); RUN(running_maximum); RUN(product); RUN(by_exchanges); RUN(tells_host); RUN(on_heap);
    RUN(by_groups); RUN(drains); RUN(through_union); RUN(last_writer); RUN(accepted); RUN(sparse);
    puts(cudaDeviceSynchronize() == cudaSuccess ? "ran" : "failed");
}
