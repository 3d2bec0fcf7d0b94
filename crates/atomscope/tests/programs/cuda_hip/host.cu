// The host API: memory, symbols, streams, events, attributes and errors.
#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "expect.h"

extern "C" int round_trip_in_c(int value);

__managed__ int tally = 5;
__constant__ int table[4] = {1, 2, 3, 4};
__device__ int word = 7;

__global__ void add(int *cells, int amount) { cells[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
__global__ void use_variables() { tally += table[3], word += table[0]; }
__global__ void __launch_bounds__(64) bounded(int *size) {
    __shared__ int fixed[100];
    extern __shared__ int sized[];
    fixed[threadIdx.x] = sized[threadIdx.x] = warpSize;
    *size = fixed[0] + sized[0];
}

struct Padded {
    char tag;
    double value;
};
template <class Function> __global__ void apply(char first, Padded padded, short last, int *result, Function function) {
    *result = function(first + padded.tag + padded.value + last);
}

int fetch(const int *cell) {
    int value;
    OK(API(Memcpy)(&value, cell, sizeof value, API(MemcpyDefault)));
    return value;
}

int *zeros(size_t count) {
    int *cells;
    OK(API(Malloc)(&cells, count * sizeof(int)));
    OK(API(Memset)(cells, 0, count * sizeof(int)));
    OK(API(DeviceSynchronize)());
    return cells;
}

// Launches before main() and after it.
struct Static {
    static void launch() {
        int *cell = zeros(1);
        add<<<1, 1>>>(cell, 3);
        REQUIRE(fetch(cell) == 3);
    }
    Static() {
        launch();
        REQUIRE(tally == 5);
    }
    ~Static() { launch(), puts("done"); }
} outside_main;

void devices() {
    PICK(cudaDeviceProp, hipDeviceProp_t) properties;
    int count, value, *size = zeros(1);
    OK(API(GetDeviceCount)(&count));
    OK(API(GetDeviceProperties)(&properties, 0));
    REQUIRE(properties.warpSize == warpSize && properties.maxThreadsDim[2] >= 64 && properties.cooperativeLaunch == 1);
    REQUIRE(properties.sharedMemPerBlock == PICK(48, 64) << 10 && properties.unifiedAddressing == 1 && properties.managedMemory == 1);
    REQUIRE(std::string(properties.gcnArchName) == PICK("sm_90", (warpSize == 64 ? "gfx942" : "gfx1100")));
    OK(API(DeviceGetAttribute)(&value, PICK(cudaDevAttrMultiProcessorCount, hipDeviceAttributeMultiprocessorCount), 0));
    REQUIRE(value == properties.multiProcessorCount && value > 0);
    FAILS(API(ErrorInvalidDevice), API(SetDevice)(count));
    FAILS(API(ErrorInvalidValue), API(GetDevice)(nullptr));
    REQUIRE(std::string(API(GetErrorName)(API(ErrorMemoryAllocation))) == PICK("cudaErrorMemoryAllocation", "hipErrorOutOfMemory"));

    API(FuncAttributes) attributes;
    OK(API(FuncGetAttributes)(&attributes, bounded));
    REQUIRE(attributes.maxThreadsPerBlock == 64);
    OK(API(OccupancyMaxPotentialBlockSize)(&count, &value, bounded));
    REQUIRE(value == 64 && count >= properties.multiProcessorCount);
    OK(API(OccupancyMaxActiveBlocksPerMultiprocessor)(&value, add, 256, 0));
    REQUIRE(value > 0);

#ifdef __CUDACC__
    bounded<<<1, 1, 60000>>>(size);
    FAILS(cudaErrorInvalidValue, cudaPeekAtLastError());
#endif
    OK(API(FuncSetAttribute)(bounded, API(FuncAttributeMaxDynamicSharedMemorySize), 60000));
    bounded<<<1, 1, 60000>>>(size);
    REQUIRE(fetch(size) == 2 * warpSize);
}

void launches() {
    int *cell = zeros(1), scale = 2;
    apply<<<1, 1>>>(1, Padded{2, 3}, 4, cell, [=] __device__(int sum) { return sum * scale; });
    REQUIRE(fetch(cell) == 20);
    void *arguments[] = {&cell, &scale};
    OK(API(LaunchKernel)((void *)add, dim3(1), dim3(1), arguments, 0, 0));
    auto *pointer = add;
    pointer<<<1, 1>>>(cell, (add<<<1, 1>>>(cell, 1), 2));
    REQUIRE(fetch(cell) == 25);

    for (dim3 block : {dim3(0), dim3(2048), dim3(32, 32, 2)}) {
        add<<<1, block>>>(cell, 1);
        FAILS(API(ErrorInvalidConfiguration), API(PeekAtLastError)());
    }
    FAILS(API(ErrorInvalidConfiguration), API(LaunchKernel)((void *)add, dim3(1u << 31), dim3(1), arguments, 0, 0));
    FAILS(API(ErrorInvalidDeviceFunction), API(LaunchKernel)((void *)fetch, dim3(1), dim3(1), arguments, 0, 0));
}

void memory() {
    int *cells, *mapped, host[3][2] = {{1, 2}, {3, 4}, {5, 6}}, back[3][2] = {};
    size_t pitch;
    FAILS(API(ErrorMemoryAllocation), API(Malloc)(&cells, size_t(1) << 60));
    OK(API(Malloc)(&cells, 0));
    REQUIRE(cells == nullptr);
    OK(API(MallocPitch)(&cells, &pitch, sizeof host[0], 3));
    OK(API(Memcpy2D)(cells, pitch, host, sizeof host[0], sizeof host[0], 3, API(MemcpyHostToDevice)));
    OK(API(Memset2D)(cells + 1, pitch, 0, sizeof(int), 2));
    OK(API(Memcpy2D)(back, sizeof back[0], cells, pitch, sizeof back[0], 3, API(MemcpyDeviceToHost)));
    REQUIRE(back[1][0] == 3 && back[1][1] == 0 && back[2][1] == 6 && fetch(cells + pitch / sizeof(int)) == 3);
    FAILS(API(ErrorInvalidPitchValue), API(Memcpy2D)(back, 4, cells, pitch, 8, 3, API(MemcpyDeviceToHost)));
    FAILS(API(ErrorInvalidValue), API(Memset)(cells, 0, 3 * pitch + 1));
    FAILS(API(ErrorInvalidMemcpyDirection), API(Memcpy)(back, cells, 4, API(MemcpyKind)(7)));
    FAILS(API(ErrorInvalidValue), API(Free)(cells + 1));
    OK(API(Free)(cells));
    FAILS(API(ErrorInvalidValue), API(Free)(cells));

    PICK(cudaPointerAttributes, hipPointerAttribute_t) attributes;
    OK(PICK(cudaHostAlloc, hipHostMalloc)(&cells, 8, API(HostAllocMapped)));
    OK(API(PointerGetAttributes)(&attributes, cells + 1));
    REQUIRE(attributes.type == API(MemoryTypeHost) && attributes.hostPointer == cells + 1);
    cells[0] = 1;
    add<<<1, 1>>>(cells, 1);
    REQUIRE(fetch(cells) == 2);
    OK(API(FreeHost)(cells));

    std::vector<int> own(1024, 1);
    OK(API(HostRegister)(own.data(), 4096, API(HostRegisterMapped)));
    FAILS(API(ErrorHostMemoryAlreadyRegistered), API(HostRegister)(own.data(), 4, 0));
    OK(API(HostGetDevicePointer)(&mapped, own.data(), 0));
    add<<<4, 256>>>(mapped, 1);
    OK(API(HostUnregister)(own.data()));
    REQUIRE(own[1023] == 2);
    FAILS(API(ErrorHostMemoryNotRegistered), API(HostUnregister)(own.data()));
}

void volumes() {
    char host[2][2][3] = {{{1, 2, 3}, {4, 5, 6}}, {{7, 8, 9}, {10, 11, 12}}};
    API(PitchedPtr) volume;
    auto extent = PICK(make_cudaExtent, make_hipExtent);
    OK(API(Malloc3D)(&volume, extent(4, 3, 3)));
    OK(API(Memset3D)(volume, 20, extent(4, 3, 3)));
    API(Memcpy3DParms) copy = {};
    copy.srcPtr = {host, 3, 3, 2}, copy.dstPtr = volume, copy.dstPos = {1, 1, 1}, copy.extent = extent(3, 2, 2);
    copy.kind = API(MemcpyDefault);
    OK(API(Memcpy3D)(&copy));
    REQUIRE(fetch((int *)((char *)volume.ptr + 7 * volume.pitch)) == 0x09080714);
    copy.dstPos.y = 2;
    FAILS(API(ErrorInvalidValue), API(Memcpy3D)(&copy));
}

void symbols() {
    int value = 40, *address;
    size_t bytes;
    OK(API(MemcpyToSymbol)(table, &value, sizeof value, 3 * sizeof(int)));
    use_variables<<<1, 1>>>();
    OK(API(GetSymbolAddress)((void **)&address, word));
    REQUIRE(fetch(address) == 8 && tally == 45);
    OK(API(MemcpyFromSymbol)(&value, tally, sizeof value));
    OK(API(GetSymbolSize)(&bytes, table));
    REQUIRE(value == 45 && bytes == sizeof table);
    FAILS(API(ErrorInvalidValue), API(MemcpyToSymbol)(table, &value, sizeof value, 13));
    FAILS(API(ErrorInvalidSymbol), API(MemcpyToSymbol)(value, &value, sizeof value));
}

void streams() {
    API(Stream_t) first, second, blocking;
    API(Event_t) start, end, untimed;
    OK(API(StreamCreateWithFlags)(&first, API(StreamNonBlocking)));
    OK(API(StreamCreateWithPriority)(&second, API(StreamNonBlocking), -1));
    OK(API(StreamCreate)(&blocking));
    OK(API(EventCreate)(&start));
    OK(API(EventCreate)(&end));
    OK(API(EventCreateWithFlags)(&untimed, API(EventDisableTiming)));
    int *cell = zeros(1), value = 10;
    float milliseconds = -1;

    // The first stream is held up, and the second waits for it.
    static std::atomic<bool> released;
    OK(API(EventRecord)(start, first));
    OK(API(MemcpyAsync)(cell, &value, sizeof value, API(MemcpyHostToDevice), first));
    value = 0;
    add<<<1, 1, 0, first>>>(cell, 1);
    OK(API(LaunchHostFunc)(first, [](void *) { while (!released) std::this_thread::yield(); }, nullptr));
    OK(API(EventRecord)(untimed, first));
    OK(API(StreamWaitEvent)(second, untimed));
    add<<<1, 1, 0, second>>>(cell, 1);
    OK(API(StreamAddCallback)(second, [](API(Stream_t), API(Error_t) status, void *seen) { *(int *)seen = 1 + status; }, &value, 0));
    OK(API(EventRecord)(end, second));
    REQUIRE(API(StreamQuery)(second) == API(ErrorNotReady) && API(EventElapsedTime)(&milliseconds, start, end) == API(ErrorNotReady));
    OK(API(GetLastError)());
    released = true;
    OK(API(EventSynchronize)(end));
    OK(API(EventElapsedTime)(&milliseconds, start, end));
    REQUIRE(milliseconds >= 0 && value == 1 && fetch(cell) == 12);
    FAILS(API(ErrorInvalidResourceHandle), API(EventElapsedTime)(&milliseconds, start, untimed));

    // The legacy stream orders itself against these.
    add<<<1, 1, 0, blocking>>>(cell, 1);
    add<<<1, 1>>>(cell, 1);
    add<<<1, 1, 0, API(StreamPerThread)>>>(cell, 1);
    REQUIRE(fetch(cell) == 15);

    OK(API(MallocAsync)(&cell, sizeof(int), first));
    OK(API(MemsetAsync)(cell, 1, sizeof(int), first));
    OK(API(MemcpyAsync)(&value, cell, sizeof value, API(MemcpyDeviceToHost), first));
    OK(API(FreeAsync)(cell, first));
    OK(API(StreamSynchronize)(first));
    REQUIRE(value == 0x01010101);

    OK(API(StreamDestroy)(first));
    FAILS(API(ErrorInvalidResourceHandle), API(StreamSynchronize)(first));
    FAILS(API(ErrorInvalidResourceHandle), API(EventRecord)((API(Event_t))second));
}

void threads() {
    std::vector<std::thread> workers;
    for (int worker = 0; worker < 4; ++worker)
        workers.emplace_back([=] {
            int *cell = zeros(1);
            for (int launch = 0; launch < 20; ++launch) add<<<1, 1, 0, API(StreamPerThread)>>>(cell, worker);
            REQUIRE(fetch(cell) == 20 * worker && API(SetDevice)(-1) == API(ErrorInvalidDevice));
        });
    for (std::thread &worker : workers) worker.join();
    OK(API(GetLastError)());
}

void reset() {
    int *cell = zeros(1), value;
    OK(API(DeviceReset)());
    FAILS(API(ErrorInvalidValue), API(Free)(cell));
    use_variables<<<1, 1>>>();
    OK(API(MemcpyFromSymbol)(&value, word, sizeof value));
    REQUIRE(value == 8 && tally == 49);
}

int main() {
    REQUIRE(round_trip_in_c(9) == 9);
    devices(), launches(), memory(), volumes(), symbols(), streams(), threads(), reset();
    finish();
}
