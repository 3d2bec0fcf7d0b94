// ACL's host calls. Its streams and memory are CUDA's too, so the simplest of kernels can use them.
#include <initializer_list>
#include <thread>

#include "expect.h"

constexpr int COUNT = 64, BYTES = COUNT * sizeof(int);

__global__ void add(int *cells, int step) { cells[threadIdx.x] += step; }

static void launch(aclrtStream stream, void *cells, int step) {
    add<<<1, COUNT, 0, (cudaStream_t)stream>>>((int *)cells, step);
}

static void expect_all(const int *cells, int value) {
    for (int index = 0; index < COUNT; index++) REQUIRE(cells[index] == value);
}

static void contexts() {
    void *memory;
    aclrtContext first, second;
    int32_t device;
    REQUIRE(aclGetRecentErrMsg() == nullptr);
    FAILS(ACL_ERROR_INVALID_FILE, aclInit("no-such-file.json"));
    OK(aclInit(nullptr));
    FAILS(ACL_ERROR_REPEAT_INITIALIZE, aclInit(""));
    FAILS(ACL_ERROR_RT_CONTEXT_NULL, aclrtMalloc(&memory, 4, ACL_MEM_MALLOC_HUGE_FIRST));
    REQUIRE(strstr(aclGetRecentErrMsg(), "aclrtSetDevice") && aclGetRecentErrMsg() == nullptr);
    FAILS(ACL_ERROR_RT_INVALID_DEVICEID, aclrtSetDevice(99));
    OK(aclrtSetDevice(0));
    OK(aclrtGetCurrentContext(&first));
    FAILS(ACL_ERROR_RT_PARAM_INVALID, aclrtDestroyContext(first));
    std::thread([&] {
        FAILS(ACL_ERROR_RT_CONTEXT_NULL, aclrtGetDevice(&device));
        OK(aclrtSetCurrentContext(first));
        REQUIRE(aclrtGetDevice(&device) == ACL_SUCCESS && device == 0);
    }).join();
    OK(aclrtCreateContext(&second, 0));
    OK(aclrtDestroyContext(second));
    FAILS(ACL_ERROR_RT_CONTEXT_NULL, aclrtSetCurrentContext(second));
    OK(aclrtSetCurrentContext(first));
}

static void streams_and_events(bool forgets_to_wait) {
    int values[COUNT], *pinned, calls = 0;
    void *cells;
    aclrtStream first, second;
    aclrtEvent start, end;
    OK(aclrtMalloc(&cells, BYTES, ACL_MEM_MALLOC_HUGE_FIRST));
    OK(aclrtMallocHost((void **)&pinned, BYTES));
    OK(aclrtCreateStream(&first));
    OK(aclrtCreateStreamWithConfig(&second, 0, ACL_STREAM_FAST_LAUNCH));
    OK(aclrtCreateEvent(&start));
    OK(aclrtCreateEventWithFlag(&end, ACL_EVENT_TIME_LINE));

    OK(aclrtMemset(cells, BYTES, 0, BYTES));
    OK(aclrtRecordEvent(start, first));
    launch(first, cells, 1);
    OK(aclrtRecordEvent(end, first));
    OK(aclrtStreamWaitEvent(second, end));
    launch(second, cells, 2);
    OK(aclrtMemcpyAsync(pinned, BYTES, cells, BYTES, ACL_MEMCPY_DEVICE_TO_HOST, second));
    OK(aclrtLaunchHostFunc(second, [](void *calls) { ++*(int *)calls; }, &calls));
    OK(aclrtSynchronizeStream(second));
    expect_all(pinned, 3);

    float milliseconds = -1;
    aclrtEventRecordedStatus recorded;
    aclrtStreamStatus status;
    OK(aclrtEventElapsedTime(&milliseconds, start, end));
    OK(aclrtQueryEventStatus(end, &recorded));
    OK(aclrtStreamQuery(second, &status));
    REQUIRE(calls == 1 && milliseconds >= 0);
    REQUIRE(recorded == ACL_EVENT_RECORDED_STATUS_COMPLETE && status == ACL_STREAM_STATUS_COMPLETE);

    launch(nullptr, cells, 4);
    if (!forgets_to_wait) OK(aclrtSynchronizeStream(nullptr));
    OK(aclrtMemcpy(values, BYTES, cells, BYTES, ACL_MEMCPY_DEVICE_TO_HOST));
    if (forgets_to_wait) exit(0);
    expect_all(values, 7);

    launch(first, cells, 8);
    OK(aclrtDestroyStream(first));
    OK(aclrtMemcpy2d(values, 8, cells, 16, 8, COUNT / 4, ACL_MEMCPY_DEVICE_TO_HOST));
    REQUIRE(values[COUNT / 2 - 1] == 15 && values[COUNT / 2] == 7);
    FAILS(ACL_ERROR_RT_INVALID_HANDLE, aclrtSynchronizeStream(first));
    launch(first, cells, 1);
    FAILS(ACL_ERROR_RT_INVALID_HANDLE, aclrtPeekAtLastError(ACL_RT_THREAD_LEVEL));
    OK(aclrtDestroyEvent(end));
    FAILS(ACL_ERROR_RT_INVALID_HANDLE, aclrtRecordEvent(end, second));
}

static void memory() {
    int values[COUNT];
    void *cells, *pinned, *mapped, *page = aligned_alloc(4096, 4096);
    FAILS(ACL_ERROR_INVALID_PARAM, aclrtMalloc(&cells, 0, ACL_MEM_MALLOC_HUGE_FIRST));
    FAILS(ACL_ERROR_INVALID_PARAM, aclrtMalloc(nullptr, 4, ACL_MEM_MALLOC_HUGE_FIRST));
    FAILS(ACL_ERROR_RT_MEMORY_ALLOCATION, aclrtMalloc(&cells, 1ull << 60, ACL_MEM_MALLOC_HUGE_FIRST));
    OK(aclrtMalloc(&cells, BYTES, ACL_MEM_MALLOC_NORMAL_ONLY));
    OK(aclrtMemset(values, BYTES, 1, BYTES));
    expect_all(values, 0x01010101);
    FAILS(ACL_ERROR_RT_PARAM_INVALID, aclrtMemcpy(cells, 4, values, 8, ACL_MEMCPY_HOST_TO_DEVICE));
    FAILS(ACL_ERROR_RT_PARAM_INVALID, aclrtMemset(cells, 2 * BYTES, 0, 2 * BYTES));
    FAILS(ACL_ERROR_RT_PARAM_INVALID, aclrtFreeHost(cells));
    OK(aclrtFree(cells));
    FAILS(ACL_ERROR_RT_PARAM_INVALID, aclrtFree(cells));

    OK(aclrtMallocHost(&pinned, BYTES));
    FAILS(ACL_ERROR_RT_PARAM_INVALID, aclrtHostRegisterV2((char *)page + 8, 8, ACL_HOST_REG_MAPPED));
    for (void *on_host : {pinned, page}) {
        memset(on_host, 0, BYTES);
        OK(aclrtHostRegisterV2(on_host, BYTES, ACL_HOST_REG_MAPPED));
        OK(aclrtHostGetDevicePointer(on_host, &mapped, 0));
        launch(nullptr, mapped, 5);
        OK(aclrtSynchronizeDevice());
        expect_all((int *)on_host, 5);
        OK(aclrtHostUnregister(on_host));
    }
    OK(aclrtFreeHost(pinned));
}

static void resets_count_users() {
    void *cells;
    OK(aclrtSetDevice(0));
    OK(aclrtMalloc(&cells, BYTES, ACL_MEM_MALLOC_HUGE_FIRST));
    OK(aclrtResetDevice(0));
    OK(aclrtMemset(cells, BYTES, 0, BYTES));
    OK(aclrtResetDevice(0));
    FAILS(ACL_ERROR_RT_PARAM_INVALID, aclrtFree(cells));
    FAILS(ACL_ERROR_RT_CONTEXT_NULL, aclrtMalloc(&cells, BYTES, ACL_MEM_MALLOC_HUGE_FIRST));
    OK(aclFinalize());
    FAILS(ACL_ERROR_REPEAT_FINALIZE, aclFinalize());
}

int main(int count, char **) {
    contexts();
    streams_and_events(count > 1);
    memory();
    int64_t cores;
    REQUIRE(aclGetDeviceCapability(0, ACL_DEVICE_INFO_VECTOR_CORE_NUM, &cores) == ACL_SUCCESS && cores > 0);
    REQUIRE(aclFloatToFloat16(1.5f) == 0x3e00 && aclFloat16ToFloat(0xc000) == -2);
    resets_count_users();
    puts("done");
}
