// launch FILE KERNEL BLOCKS: runs a kernel of a PTX module with blocks of 32 threads, and prints the first words of its
// first buffer. Its arguments are two buffers of 32 zeroed words, and a structure of the numbers 10 to 13.
#include <cuda.h>
#include <fstream>
#include <sstream>

int main(int, char **arguments) {
    std::stringstream text;
    text << std::ifstream(arguments[1]).rdbuf();
    CUmodule module;
    CUfunction kernel;
    if (cuModuleLoadData(&module, text.str().c_str()) || cuModuleGetFunction(&kernel, module, arguments[2])) return 1;
    int *buffers[2], numbers[] = {10, 11, 12, 13}, words[32];
    for (int *&buffer : buffers) {
        cudaMalloc(&buffer, sizeof words);
        cudaMemset(buffer, 0, sizeof words);
    }
    void *parameters[] = {&buffers[0], &buffers[1], numbers};
    if (cuLaunchKernel(kernel, atoi(arguments[3]), 1, 1, 32, 1, 1, 0, 0, parameters, 0)) return 2;
    if (cudaMemcpy(words, buffers[0], sizeof words, cudaMemcpyDeviceToHost)) return 3;
    for (int index = 0; index < 8; index++) printf("%d ", words[index]);
}
