// hiprtc and modules. The argument is `good`, `racy` or `errors`.
#include "expect.h"
#include <hip/hiprtc.h>
#include <string>

const char *const HEADER = "#define STEP 2\n";
const char *const SOURCE = R"(#include "detail/step.h"
namespace counters { __device__ int calls = 5; }
template <class Value> __global__ void add(char factor, Value *total) {
#ifdef RACY
    *total += STEP * factor;
#else
    atomicAdd(total, STEP * factor);
#endif
}
extern "C" __global__ __launch_bounds__(64) void count() { atomicAdd(&counters::calls, AMOUNT); }
)";

#define RTC(...) REQUIRE((__VA_ARGS__) == HIPRTC_SUCCESS)

hiprtcProgram create() {
    hiprtcProgram program;
    const char *name = "detail/step.h";
    RTC(hiprtcCreateProgram(&program, SOURCE, "adder.hip", 1, &HEADER, &name));
    return program;
}

std::string log_of(hiprtcProgram program) {
    size_t bytes;
    RTC(hiprtcGetProgramLogSize(program, &bytes));
    std::string log(bytes, ' ');
    RTC(hiprtcGetProgramLog(program, log.data()));
    return log;
}

void errors() {
    hiprtcProgram program = create();
    const char *option = "-fgpu-rdc", *symbol;
    REQUIRE(hiprtcCompileProgram(program, 1, &option) == HIPRTC_ERROR_INVALID_OPTION);
    REQUIRE(log_of(program).find("-fgpu-rdc") != std::string::npos);
    REQUIRE(hiprtcCompileProgram(program, 0, nullptr) == HIPRTC_ERROR_COMPILATION);
    REQUIRE(log_of(program).find("adder.hip:10:") == 0);
    REQUIRE(hiprtcGetLoweredName(program, "count", &symbol) == HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION);
    hiprtcProgram stale = program;
    RTC(hiprtcDestroyProgram(&program));
    REQUIRE(hiprtcCompileProgram(stale, 0, nullptr) == HIPRTC_ERROR_INVALID_PROGRAM);
    hipModule_t module;
    FAILS(hipErrorInvalidImage, hipModuleLoadData(&module, SOURCE));
    FAILS(hipErrorFileNotFound, hipModuleLoad(&module, "absent.co"));
}

int main(int, char **argv) {
    std::string mode = argv[1];
    if (mode == "errors") return errors(), 0;

    hiprtcProgram program = create();
    RTC(hiprtcAddNameExpression(program, "add<float>"));
    RTC(hiprtcAddNameExpression(program, "&counters::calls"));
    const char *options[] = {"-O3", "-D", "AMOUNT=10", "-DRACY"}, *add_symbol, *calls_symbol;
    RTC(hiprtcCompileProgram(program, mode == "racy" ? 4 : 3, options));
    REQUIRE(log_of(program).empty());
    RTC(hiprtcGetLoweredName(program, "add<float>", &add_symbol));
    RTC(hiprtcGetLoweredName(program, "&counters::calls", &calls_symbol));
    size_t bytes;
    RTC(hiprtcGetCodeSize(program, &bytes));
    std::string code(bytes, 0);
    RTC(hiprtcGetCode(program, code.data()));

    hipModule_t module;
    hipFunction_t add, count;
    hipDeviceptr_t calls;
    OK(hipModuleLoadData(&module, code.data()));
    OK(hipModuleGetFunction(&add, module, add_symbol));
    OK(hipModuleGetFunction(&count, module, "count"));
    FAILS(hipErrorNotFound, hipModuleGetFunction(&count, module, "absent"));
    OK(hipModuleGetGlobal(&calls, &bytes, module, calls_symbol));
    RTC(hiprtcDestroyProgram(&program));

    struct {
        char factor;
        float *total;
    } packed = {3};
    OK(hipMallocManaged(&packed.total, sizeof(float)));
    *packed.total = 0;
    size_t packed_bytes = sizeof packed;
    void *arguments[] = {&packed.factor, &packed.total};
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &packed_bytes,
                     HIP_LAUNCH_PARAM_END};
    OK(hipModuleLaunchKernel(add, 2, 1, 1, 5, 1, 1, 0, 0, arguments, nullptr));
    OK(hipModuleLaunchKernel(add, 1, 2, 1, 1, 1, 5, 0, 0, nullptr, extra));
    packed_bytes = 8;
    FAILS(hipErrorInvalidValue, hipModuleLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, extra));
    OK(hipModuleLaunchKernel(count, 1, 1, 1, 4, 1, 1, 0, 0, nullptr, nullptr));

    int counted, most_threads, blocks;
    OK(hipMemcpyDtoH(&counted, calls, bytes));
    REQUIRE(counted == 45 && *packed.total == 120);
    OK(hipFuncGetAttribute(&most_threads, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, count));
    OK(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count, 64, 0));
    REQUIRE(most_threads == 64 && blocks > 0);
    OK(hipModuleUnload(module));
    FAILS(hipErrorInvalidDeviceFunction, hipModuleLaunchKernel(count, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, nullptr));
}
