// Launches of 2^22 work-items. Usage: large words|scattered_words|bytes [faulty]
#include <cstring>

constexpr unsigned ITEMS = 1 << 22, VICTIM = 12345;

// One work-item, far from the victim, may write the victim's word in place of its own.
__global__ void write_words(unsigned *words, unsigned stray) {
    unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
    words[item == stray ? VICTIM : item] = item;
}

// The serial checker needs 64 MiB for these bytes, so it packs the early pages before the launch ends.
__global__ void write_bytes(unsigned char *bytes, unsigned stray) {
    unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
    bytes[item == stray ? VICTIM : item] = item;
}

__global__ void scatter_words(unsigned *words, unsigned stray) {
    unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
    words[item == stray ? 0 : item * 2654435761u % ITEMS] = item;
}

int main(int argc, char **argv) {
    void *memory;
    cudaMalloc(&memory, 4 * ITEMS);
    unsigned stray = argc > 2 ? ITEMS - 1000 : ITEMS;
    if (!std::strcmp(argv[1], "words"))
        write_words<<<ITEMS / 256, 256>>>((unsigned *)memory, stray);
    else if (!std::strcmp(argv[1], "scattered_words"))
        scatter_words<<<ITEMS / 256, 256>>>((unsigned *)memory, stray);
    else
        write_bytes<<<ITEMS / 256, 256>>>((unsigned char *)memory, stray);
    return cudaDeviceSynchronize();
}
