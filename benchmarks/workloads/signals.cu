// Kernels in which every work-item synchronises through one cell: the checker's hardest case.
// Usage and output are those of the other workload programs.
#include "workloads.h"
#include <cuda/atomic>
#include <map>

// out[0] takes the sum of the input, out[1] is the cell, and the rest hold one word a work-item.
#define KERNEL(name) __global__ void name(const unsigned *in, unsigned *out, unsigned n)

using Cell = cuda::atomic_ref<unsigned, cuda::thread_scope_device>;

__device__ unsigned item() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ void last_item_sums(const unsigned *in, unsigned *out, unsigned n, cuda::memory_order order) {
    out[2 + item()] = in[item()];
    if (Cell(out[1]).fetch_add(1, order) != n - 1) return;
    cuda::atomic_thread_fence(cuda::memory_order_acquire, cuda::thread_scope_device);
    for (unsigned i = 0; i < n; i++) out[0] += out[2 + i];
}

KERNEL(release_counter) { last_item_sums(in, out, n, cuda::memory_order_release); }

KERNEL(acq_rel_counter) { last_item_sums(in, out, n, cuda::memory_order_acq_rel); }

KERNEL(one_lock) {
    while (Cell(out[1]).exchange(1, cuda::memory_order_acquire)) {}
    out[0] += in[item()];
    Cell(out[1]).store(0, cuda::memory_order_release);
}

int main(int argc, char **argv) {
    const std::map<std::string, void (*)(const unsigned *, unsigned *, unsigned)> kernels = {
        {"release-counter", release_counter}, {"acq-rel-counter", acq_rel_counter}, {"one-lock", one_lock}};
    unsigned n = 1u << (argc > 1 ? std::atoi(argv[1]) : 22), *input, *output;
    Words in(n), out(1);
    std::generate(in.begin(), in.end(), std::mt19937(std::random_device{}()));
    if (cudaMalloc(&input, 4 * size_t(n)) || cudaMalloc(&output, 4 * size_t(n) + 8)) return 2;
    cudaMemcpy(input, in.data(), 4 * size_t(n), cudaMemcpyHostToDevice);
    bool all_right = true;
    for (auto [name, kernel] : kernels) {
        if (argc > 3 && name != argv[3]) continue;
        std::vector<double> times(argc > 2 ? std::atoi(argv[2]) : 5);
        for (double &time : times) {
            cudaMemset(output, 0, 8);
            time = milliseconds([&, kernel = kernel] {
                kernel<<<n / GROUP, GROUP>>>(input, output, n);
                cudaDeviceSynchronize();
            });
        }
        print_memory(8 * size_t(n) + 8);
        std::sort(times.begin(), times.end());
        bool ok = !cudaMemcpy(out.data(), output, 4, cudaMemcpyDeviceToHost) && is_sum(in, out);
        std::printf("%-17s %10u %12.4f %s\n", name.c_str(), n, times[(times.size() - 1) / 2], ok ? "ok" : "WRONG");
        all_right &= ok;
    }
    return !all_right;
}
