// runtime FAT_BINARY [BLOCKS]: the host code that nvcc would make for kernels.ptx. With no blocks, it launches nothing.
#include "common.h"

typedef struct { unsigned x, y, z; } dim3;

void **__cudaRegisterFatBinary(void *);
void __cudaRegisterFatBinaryEnd(void **), __cudaRegisterFunction(void **, void *, const char *, const char *);
void __cudaRegisterVar(void **, void *, const char *, const char *);
void __cudaRegisterManagedVar(void **, int **, const char *, const char *);
char __cudaInitModule(void **);
int __cudaPushCallConfiguration(dim3, dim3, size_t, void *), __cudaPopCallConfiguration(dim3 *, dim3 *, size_t *, void **);
int __cudaGetKernel(void **, void *), __cudaLaunchKernel(void *, dim3, dim3, void **, size_t, void *);
int cudaMalloc(int **, size_t), cudaMemset(int *, int, size_t), cudaMemcpy(void *, const void *, size_t, int);
int cudaMemcpyToSymbol(void *, const void *, size_t, size_t, int), cudaRuntimeGetVersion(int *);
int cudaGetDeviceProperties(int *, int), cudaGetDeviceProperties_v2(int *, int);

static int step, *total;

static void add(unsigned char extra, int *cells) {
    dim3 grid, block;
    size_t shared_bytes;
    void *kernel, *stream, *arguments[] = {&extra, &cells};
    OK(__cudaGetKernel(&kernel, add));
    OK(__cudaPopCallConfiguration(&grid, &block, &shared_bytes, &stream));
    OK(__cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream));
}

// `warpSize` and `clusterLaunch`, and that nothing is written past the end.
static void properties(void) {
    int version, words[259];
    memset(words, 0xff, sizeof words);
    OK(cudaRuntimeGetVersion(&version));
    REQUIRE(version / 1000 == MAJOR);
    OK(MAJOR == 12 ? cudaGetDeviceProperties_v2(words, 0) : cudaGetDeviceProperties(words, 0));
    REQUIRE(words[77] == 32 && words[MAJOR == 12 ? 193 : 187] == 1 && words[MAJOR == 12 ? 258 : 252] == -1);
}

int main(int count, char **arguments) {
    static struct { int magic, version; void *fat_binary, *inputs; } wrapper = {0x466243b1, 1};
    wrapper.fat_binary = contents_of(arguments[1]);
    void **binary = __cudaRegisterFatBinary(&wrapper);
    __cudaRegisterFunction(binary, add, "add", "add");
    __cudaRegisterVar(binary, &step, "step", "step");
    __cudaRegisterManagedVar(binary, &total, "total", "total");
    __cudaRegisterFatBinaryEnd(binary);
    properties();
    if (count < 3) return 0;

    int *cells, last, ten = 10;
    unsigned blocks = atoi(arguments[2]);
    REQUIRE(__cudaInitModule(binary) && *total == 100);
    OK(cudaMalloc(&cells, 16));
    OK(cudaMemset(cells, 0, 16));
    OK(cudaMemcpyToSymbol(&step, &ten, 4, 0, 1));
    OK(__cudaPushCallConfiguration((dim3){blocks, 1, 1}, (dim3){4, 1, 1}, 0, 0));
    add(5, cells);
    OK(cudaMemcpy(&last, cells + 3, 4, 2));
    printf("%d %d\n", last, *total);
}
