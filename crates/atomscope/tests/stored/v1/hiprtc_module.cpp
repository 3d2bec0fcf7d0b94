// Loads hiprtc code from a file, compiling and saving it first if there is none, and counts to 64 with it.
#include <fstream>
#include <hip/hip_runtime.h>
#include <hip/hiprtc.h>
#include <string>

const char *const SOURCE = R"(extern "C" __global__ void count(int *total, int racy) {
    if (racy) *total += 1;
    else atomicAdd(total, 1);
})";

void save(const char *path) {
    hiprtcProgram program;
    size_t bytes = 0;
    hiprtcCreateProgram(&program, SOURCE, "count.hip", 0, nullptr, nullptr);
    hiprtcCompileProgram(program, 0, nullptr);
    hiprtcGetCodeSize(program, &bytes);
    std::string code(bytes, 0);
    hiprtcGetCode(program, code.data());
    std::ofstream(path, std::ios::binary) << code;
}

int main(int count_of_arguments, char **arguments) {
    if (!std::ifstream(arguments[1])) save(arguments[1]);
    hipModule_t module;
    hipFunction_t count;
    int *total, racy = count_of_arguments > 2;
    void *values[] = {&total, &racy};
    if (hipModuleLoad(&module, arguments[1]) || hipModuleGetFunction(&count, module, "count") ||
        hipMallocManaged(&total, sizeof *total))
        return 1;
    *total = 0;
    if (hipModuleLaunchKernel(count, 2, 1, 1, 32, 1, 1, 0, 0, values, nullptr) || hipDeviceSynchronize()) return 1;
    printf("%d\n", *total);
}
