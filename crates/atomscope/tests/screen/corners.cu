// What generated programs seldom do. Usage: corners SCENE [faulty]
#include <cstdio>
#include <string>

__device__ unsigned item() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void sum_across_wave_sync(float *sums) {
    if (threadIdx.x == 0) atomicAdd(sums + blockIdx.x, 0.1f);
    __syncwarp();
    if (threadIdx.x == 1) atomicAdd(sums + blockIdx.x, 0.3f);
}

// Only the first site depends on order.
__global__ void sum_across_barrier(float *sums) {
    atomicAdd(sums + blockIdx.x, 0.1f * threadIdx.x);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(sums + blockIdx.x, 0.3f);
}

__global__ void sum_of_nans(double *sums) {
    atomicAdd(sums + item() % 16, __longlong_as_double(0x7ff8000000000000ll + item()));
    atomicAdd((float *)(sums + 16) + item() % 16, __uint_as_float(0x7fc00000 + item()));
}

// Many groups read every word of a page before the last one writes.
__global__ void read_by_all(unsigned *words, bool is_faulty) {
    unsigned total = 0;
    for (unsigned i = threadIdx.x; i < 1024; i += blockDim.x) total += words[i];
    if (threadIdx.x == 0) words[is_faulty && blockIdx.x == gridDim.x - 1 ? 77 : 1024 + blockIdx.x] = total + 1;
}

// The first group passes so many barriers that the launch is screened in parts. The last may write that group's word.
__global__ void many_barriers(unsigned *words, bool is_faulty) {
    for (unsigned i = 0; blockIdx.x == 0 && i < 1100; i++) {
        if (threadIdx.x == i % 2) words[0] += i;
        __syncthreads();
    }
    if (threadIdx.x == 0 && blockIdx.x > 0) words[is_faulty && blockIdx.x == gridDim.x - 1 ? 0 : blockIdx.x] = 1;
}

// Each work-item keeps adding to an element that it has written. One late work-item may also read a neighbour's.
template <class T> __global__ void accumulate(T *sums, bool is_faulty) {
    sums[item()] = item();
    __syncthreads();
    for (unsigned i = 0; i < 4; i++) sums[item()] += sums[item() + (is_faulty && item() == 900 && i == 3)];
}

__global__ void write_wide(double *wide) { wide[item()] = item(); }
__global__ void read_half(unsigned *to, const unsigned *words) { *to = words[2 * 777 + 1]; }

__global__ void count(unsigned *words) { atomicAdd(words + item(), 1); }
__global__ void draw(unsigned *tickets) { tickets[1 + item()] = atomicAdd(tickets, 1); }
__global__ void copy(unsigned *to, const unsigned *from) { to[item()] = from[item()]; }

int main(int argc, char **argv) {
    const std::string scene = argv[1];
    const bool is_faulty = argc > 2;
    static unsigned results[4096];
    unsigned *words, *others;
    cudaMalloc(&words, sizeof results), cudaMemset(words, 0, sizeof results);
    cudaMalloc(&others, sizeof results), cudaMemset(others, 0, sizeof results);
    cudaStream_t one, two;
    cudaStreamCreate(&one), cudaStreamCreate(&two);

    if (scene == "sum_across_wave_sync") sum_across_wave_sync<<<20, 64>>>((float *)words);
    if (scene == "sum_across_barrier") sum_across_barrier<<<20, 64>>>((float *)words);
    if (scene == "sum_of_nans") sum_of_nans<<<200, 64>>>((double *)words);
    if (scene == "read_by_all") read_by_all<<<600, 32>>>(words, is_faulty);
    if (scene == "many_barriers") many_barriers<<<4096, 256>>>(words, is_faulty);
    if (scene == "accumulate_words") accumulate<<<20, 64>>>(words, is_faulty);
    if (scene == "accumulate_doubles") accumulate<<<20, 64>>>((double *)words, is_faulty);
    if (scene == "half_of_a_double") {
        write_wide<<<20, 64, 0, one>>>((double *)words);
        if (!is_faulty) cudaStreamSynchronize(one);
        read_half<<<1, 1, 0, two>>>(others, words);
    }
    if (scene == "after_other_tickets" || scene == "after_many_commands") {
        count<<<20, 64, 0, one>>>(words);
        if (scene == "after_other_tickets") draw<<<1, 32, 0, two>>>(others);
        // The detector merges old commands once it has 2^15.
        cudaEvent_t event;
        cudaEventCreate(&event);
        for (int i = 0; scene == "after_many_commands" && i < 34000; i++) {
            cudaEventRecord(event, two);
            if (i % 500 == 0) cudaStreamSynchronize(two);
        }
        if (!is_faulty) cudaStreamSynchronize(one);
        copy<<<20, 64, 0, two>>>(others, words);
    }
    cudaMemcpy(results, words, sizeof results, cudaMemcpyDeviceToHost);
    for (int i = 0; i < 64; i++) std::printf("%x ", results[i]);
}
