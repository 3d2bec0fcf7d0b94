// driver SCENARIO IMAGE: a client of libcuda.so.1.
#include "common.h"

typedef void *Handle;
typedef int Launch(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void **, void **);
typedef struct {
    size_t x, y;
    int memory_type;
    void *on_host, *on_device, *array;
    size_t pitch;
} Rows;
typedef struct {
    Rows from, to;
    size_t width, height;
} RowCopy;

int cuInit(unsigned), cuGetProcAddress_v2(const char *, void **, int, unsigned long, int *);
int cuGetExportTable(void **, const void *), cuArrayCreate_v2(Handle *, const void *);
int cuCtxCreate_v2(Handle *, unsigned, int), cuCtxDestroy_v2(Handle), cuCtxGetCurrent(Handle *);
int cuCtxPushCurrent_v2(Handle), cuCtxPopCurrent_v2(Handle *), cuCtxSynchronize(void);
int cuModuleLoadData(Handle *, const void *), cuModuleUnload(Handle), cuModuleGetFunction(Handle *, Handle, const char *);
int cuModuleGetGlobal_v2(int **, size_t *, Handle, const char *);
int cuMemAlloc_v2(int **, size_t), cuMemFree_v2(int *), cuMemcpyHtoD_v2(int *, const void *, size_t);
int cuMemcpyDtoH_v2(void *, int *, size_t);
int cuMemsetD2D32_v2(int *, size_t, unsigned, size_t, size_t), cuMemcpy2D_v2(const RowCopy *);
int cuLinkCreate_v2(unsigned, int *, void **, Handle *), cuLinkComplete(Handle, void **, size_t *), cuLinkDestroy(Handle);
int cuLinkAddData_v2(Handle, int, const char *, size_t, const char *, unsigned, int *, void **);
Launch cuLaunchKernel, cuLaunchKernel_ptsz;

enum { INVALID_CONTEXT = 201, NOT_FOUND = 500, HOST = 1, DEVICE = 2, PER_THREAD = 2 };
enum { PTX = 1, ERROR_LOG = 5, ERROR_LOG_SIZE = 6 };

static Handle context, module, add;
static int *cells;
static Launch *launch;

static void *look_up(const char *name, int version, int flags, int expected_status) {
    void *function;
    int status;
    OK(cuGetProcAddress_v2(name, &function, version, flags, &status));
    REQUIRE(status == expected_status && !function == (status != 0));
    return function;
}

static void lookups(void) {
    void *table;
    REQUIRE(look_up("cuMemAlloc", 12000, 0, 0) == cuMemAlloc_v2);
    REQUIRE(look_up("cuCtxCreate", 3020, 0, 0) == cuCtxCreate_v2 && look_up("cuCtxCreate", 13000, 0, 0) != cuCtxCreate_v2);
    REQUIRE(look_up("cuLaunchKernel", 12000, PER_THREAD, 0) == cuLaunchKernel_ptsz);
    look_up("cuNoSuchFunction", 12000, 0, 1);
    look_up("cuLibraryLoadData", 11080, 0, 2);
    REQUIRE(cuGetExportTable(&table, "0123456789abcdef") != 0);
}

static void contexts(void) {
    Handle inner, current;
    OK(cuCtxCreate_v2(&inner, 0, 0));
    OK(cuCtxGetCurrent(&current));
    REQUIRE(current == inner && inner != context);
    OK(cuCtxDestroy_v2(inner));
    REQUIRE(cuCtxPushCurrent_v2(inner) == INVALID_CONTEXT);
    OK(cuCtxPopCurrent_v2(&current));
    REQUIRE(current == context && cuCtxPopCurrent_v2(&current) == INVALID_CONTEXT);
    OK(cuCtxGetCurrent(&current));
    REQUIRE(!current);
    OK(cuCtxPushCurrent_v2(context));
}

static void values(void) {
    int *step, *total, ten = 10, corner[2][2];
    size_t bytes;
    REQUIRE(cuModuleGetGlobal_v2(&step, 0, module, "absent") == NOT_FOUND);
    OK(cuModuleGetGlobal_v2(&step, &bytes, module, "step"));
    OK(cuModuleGetGlobal_v2(&total, 0, module, "total"));
    REQUIRE(bytes == 4 && *total == 100);
    OK(cuMemcpyHtoD_v2(step, &ten, 4));
    OK(cuMemsetD2D32_v2(cells + 1, 16, 1000, 1, 4));

    struct { unsigned char extra; int *cells; } packed = {5, cells};
    size_t size = sizeof packed;
    void *extra[] = {(void *)1, &packed, (void *)2, &size, 0};
    OK(cuLaunchKernel(add, 1, 1, 1, 12, 1, 1, 0, 0, 0, extra));

    RowCopy copy = {{4, 2, DEVICE, .on_device = cells, .pitch = 16}, {0, 0, HOST, corner, .pitch = 8}, 8, 2};
    OK(cuMemcpy2D_v2(&copy));
    REQUIRE(corner[0][0] == 1015 && corner[0][1] == 15 && corner[1][0] == 1000 && corner[1][1] == 0 && *total == 112);
}

// One module defines a variable, and the other's kernel stores to it.
static void linking(void) {
#define HEAD ".version 8.0\n.target sm_80\n.address_size 64\n"
    const char *parts[] = {HEAD ".visible .global .u32 mark;",
                           HEAD ".extern .global .u32 mark;\n.visible .entry set() { st.global.u32 [mark], 7; ret; }"};
    char log[8] = "stale";
    int options[] = {ERROR_LOG, ERROR_LOG_SIZE}, *mark, value;
    void *settings[] = {log, (void *)sizeof log}, *image;
    Handle link, linked, set;
    OK(cuLinkCreate_v2(2, options, settings, &link));
    for (int index = 0; index < 2; index++) OK(cuLinkAddData_v2(link, PTX, parts[index], strlen(parts[index]), 0, 0, 0, 0));
    OK(cuLinkComplete(link, &image, 0));
    OK(cuModuleLoadData(&linked, image));
    OK(cuLinkDestroy(link));
    OK(cuModuleGetFunction(&set, linked, "set"));
    OK(cuModuleGetGlobal_v2(&mark, 0, linked, "mark"));
    OK(cuLaunchKernel(set, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0));
    OK(cuMemcpyDtoH_v2(&value, mark, 4));
    REQUIRE(value == 7 && !log[0]);
}

static void *launch_in_null_stream(void *unused) {
    unsigned char extra = 0;
    void *arguments[] = {&extra, &cells};
    OK(cuCtxPushCurrent_v2(context));
    OK(launch(add, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0));
    return unused;
}

int main(int count, char **arguments) {
    const char *scenario = arguments[1];
    OK(cuInit(0));
    OK(cuCtxCreate_v2(&context, 0, 0));
    if (!strcmp(scenario, "array")) cuArrayCreate_v2(0, 0);
    OK(cuModuleLoadData(&module, contents_of(arguments[count - 1])));
    OK(cuModuleGetFunction(&add, module, "add"));
    OK(cuMemAlloc_v2(&cells, 64));
    OK(cuMemsetD2D32_v2(cells, 16, 0, 4, 4));
    OK(cuCtxSynchronize());

    if (!strcmp(scenario, "values")) lookups(), contexts(), values(), linking();
    launch = strcmp(scenario, "per_thread") ? cuLaunchKernel : cuLaunchKernel_ptsz;
    in_two_threads(launch_in_null_stream);
    OK(cuMemFree_v2(cells));
    OK(cuModuleUnload(module));
    OK(cuCtxDestroy_v2(context));
    puts("done");
}
