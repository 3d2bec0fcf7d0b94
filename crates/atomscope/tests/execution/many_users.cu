// Cells that many work-items use, and accesses of eight bytes. The first argument names the kernel. With a second,
// one work-item of a middle block makes a mistake after the sites have been used many times.
#include <string>

constexpr int BLOCKS = 24, THREADS = 64;
using Wide = unsigned long long;

__device__ bool errs(bool is_faulty) { return is_faulty && blockIdx.x == BLOCKS / 2 && threadIdx.x == 37; }

__device__ bool is_last(unsigned *ticket, unsigned tickets) {
    if (atomicAdd(ticket, 1u) != tickets - 1) return false;
    __threadfence();
    return true;
}

__global__ void fence_then_barrier(unsigned *cells, bool is_faulty) {
    atomicAdd(cells + 1, 1u);
    if (!errs(is_faulty)) __threadfence();
    __syncthreads();
    if (threadIdx.x == 0 && is_last(cells, BLOCKS)) cells[2] = cells[1];
}

__global__ void barrier_then_fence(unsigned *cells, bool is_faulty) {
    unsigned *own = cells + 64 + blockIdx.x * THREADS + threadIdx.x;
    *own = cells[1];
    __syncthreads();
    if (errs(is_faulty)) *own = cells[1] + 1;
    if (threadIdx.x != 0) return;
    __threadfence();
    if (is_last(cells, BLOCKS)) cells[1] = 1;
}

__global__ void ticket_each(unsigned *cells, bool is_faulty) {
    cells[64 + blockIdx.x * THREADS + threadIdx.x] = cells[1];
    if (!errs(is_faulty)) __threadfence();
    if (is_last(cells, BLOCKS * THREADS)) cells[1] = 1;
}

// The page's shadow has cells of four bytes, and only the second of the load's two has the race.
__global__ void wide_load(unsigned *cells, bool is_faulty) {
    cells[64 + blockIdx.x * THREADS + threadIdx.x] = cells[0] + unsigned(((Wide *)cells)[errs(is_faulty) ? 2 : 1] % 7);
    if (blockIdx.x == 0 && threadIdx.x == 0) cells[5] = 1;
}

__global__ void wide_atomic(Wide *cells, bool is_faulty) {
    Wide old = atomicAdd(cells + errs(is_faulty), (1ull << 32) + 1);
    if (old >> 32 != unsigned(old)) __trap();
    if (blockIdx.x == 0 && threadIdx.x == 0) cells[1] = 0;
}

int main(int argc, char **argv) {
    std::string name = argv[1];
    unsigned *cells;
    cudaMalloc(&cells, 8192), cudaMemset(cells, 0, 8192);
    if (name == "fence_then_barrier") fence_then_barrier<<<BLOCKS, THREADS>>>(cells, argc > 2);
    if (name == "barrier_then_fence") barrier_then_fence<<<BLOCKS, THREADS>>>(cells, argc > 2);
    if (name == "ticket_each") ticket_each<<<BLOCKS, THREADS>>>(cells, argc > 2);
    if (name == "wide_load") wide_load<<<BLOCKS, THREADS>>>(cells, argc > 2);
    if (name == "wide_atomic") wide_atomic<<<BLOCKS, THREADS>>>((Wide *)cells, argc > 2);
    return cudaDeviceSynchronize();
}
