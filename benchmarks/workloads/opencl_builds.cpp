// Times clBuildProgram on small kernels: each one new, and then again from the platform's cache.
// Takes the workloads' arguments, and ignores the size. Build: c++ -O2 opencl_builds.cpp -lOpenCL
#define CL_TARGET_OPENCL_VERSION 120
#include "workloads.h"
#include <CL/cl.h>
#include <random>
#include <string>

int main(int argc, char **argv) {
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, nullptr) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr))
        return 2;
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    const char *kernels[][2] = {{"atomic", "atomic_add(a, a[get_global_id(0)] + SEED);"},
                                {"math", "a[get_global_id(0)] = SEED * pow(sin((float)*a), 3.5f);"}};
    for (auto [name, body] : kernels) {
        std::vector<double> times[2];
        for (int repeat = 0; repeat < (argc > 2 ? std::atoi(argv[2]) : 5); repeat++) {
            std::string source = "#define SEED " + std::to_string(std::random_device()()) +
                                 "\nkernel void k(global int *a) {" + body + "}";
            const char *text = source.c_str();
            for (std::vector<double> &kind : times) {
                cl_program program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
                cl_int status;
                kind.push_back(
                    milliseconds([&] { status = clBuildProgram(program, 0, nullptr, "", nullptr, nullptr); }));
                if (status || clReleaseProgram(program)) return 2;
            }
        }
        for (int cached = 0; cached < 2; cached++) {
            std::sort(times[cached].begin(), times[cached].end());
            std::printf("%s-%s 1 %.4f ok\n", name, cached ? "cached" : "new", times[cached][times[cached].size() / 2]);
        }
    }
}
