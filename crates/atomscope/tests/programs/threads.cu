// Prints a sum, the multiprocessors that the device reports, and how many threads the runtime has started.
#include <cstdio>
#include <filesystem>
#include <iterator>

__global__ void count(unsigned *total) { atomicAdd(total, 1); }

static long threads_of_process() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

int main() {
    long before = threads_of_process();
    unsigned *total;
    cudaMallocManaged(&total, sizeof *total);
    *total = 0;
    count<<<64, 64>>>(total);
    cudaDeviceSynchronize();
    int multiprocessors;
    cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
    printf("%u %d %ld\n", *total, multiprocessors, threads_of_process() - before);
    cudaFree(total);
}
