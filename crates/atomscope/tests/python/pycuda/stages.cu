// streams.py reads this file, and launches these kernels in two streams.
__global__ void produce(int *data) {
    data[threadIdx.x] = threadIdx.x;
}

__global__ void consume(int *data) {
    data[32 + threadIdx.x] = data[threadIdx.x];
}
