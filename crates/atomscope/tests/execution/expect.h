// What the execution tests share. A program runs the case that its argument names, or every case.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#ifdef __HIP_PLATFORM_AMD__
#define API(name) hip##name
#else
#define API(name) cuda##name
#endif

#define EXPECT(condition)                                                 \
    do {                                                                  \
        if (!(condition)) {                                               \
            std::printf("line %d: %s is false\n", __LINE__, #condition);  \
            std::exit(1);                                                 \
        }                                                                 \
    } while (0)
#define MUST(call) EXPECT((call) == API(Success))

template <class T = int> T *zeros(size_t count) {
    T *device;
    MUST(API(Malloc)((void **)&device, count * sizeof(T)));
    MUST(API(Memset)(device, 0, count * sizeof(T)));
    MUST(API(DeviceSynchronize)());
    return device;
}

template <class T> T fetch(const T *device) {
    T value;
    MUST(API(GetLastError)());
    MUST(API(DeviceSynchronize)());
    MUST(API(Memcpy)(&value, device, sizeof value, API(MemcpyDeviceToHost)));
    return value;
}

struct Case {
    const char *name;
    void (*run)();
};
#define CASE(name) Case{#name, name}

inline int run_cases(int argc, char **argv, std::initializer_list<Case> cases) {
    int ran = 0;
    for (const Case &each : cases) {
        if (argc > 1 && std::strcmp(argv[1], each.name)) continue;
        each.run();
        ran++;
    }
    return ran == 0;
}
