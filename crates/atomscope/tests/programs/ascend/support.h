// Device arrays and expectations, for the Ascend C test programs.
#pragma once
#include "acl/acl.h"
#include "kernel_operator.h"
#include <cstdio>
#include <cstdlib>
#include <vector>

inline int failures = 0;
#define EXPECT(...) \
    ((__VA_ARGS__) || failures++ >= 20 || printf("%s:%d: not so: %s\n", __FILE__, __LINE__, #__VA_ARGS__))

inline aclrtStream stream() {
    static aclrtStream made = [] {
        aclrtStream stream = nullptr;
        aclInit(nullptr), aclrtSetDevice(0), aclrtCreateStream(&stream);
        return stream;
    }();
    return made;
}

template <class T> struct Array {
    T *data = nullptr;
    size_t count;

    explicit Array(const std::vector<T> &values) : count(values.size()) {
        stream();
        aclrtMalloc((void **)&data, count * sizeof(T), ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMemcpy(data, count * sizeof(T), values.data(), count * sizeof(T), ACL_MEMCPY_HOST_TO_DEVICE);
    }
    Array(size_t count, T value) : Array(std::vector<T>(count, value)) {}
    operator T *() const { return data; }
    uint8_t *bytes() const { return (uint8_t *)data; }

    std::vector<T> read() const {
        std::vector<T> values(count);
        if (aclrtSynchronizeStream(stream()) != ACL_SUCCESS) puts("the launch failed"), exit(3);
        aclrtMemcpy(values.data(), count * sizeof(T), data, count * sizeof(T), ACL_MEMCPY_DEVICE_TO_HOST);
        return values;
    }
};

template <class T> std::vector<T> counting(size_t count, int first = 0) {
    std::vector<T> values;
    while (values.size() < count) values.push_back(T(first + int(values.size())));
    return values;
}

template <class T> __aicore__ inline AscendC::GlobalTensor<T> global(__gm__ T *address) {
    AscendC::GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(address);
    return tensor;
}

template <class T> __aicore__ inline AscendC::LocalTensor<T> local(uint32_t count) {
    AscendC::TBuf<> buffer;
    GetTPipePtr()->InitBuffer(buffer, count * sizeof(T));
    return buffer.Get<T>();
}

template <AscendC::HardEvent Event> __aicore__ inline void order() {
    AscendC::TEventID id = GetTPipePtr()->FetchEventID(Event);
    AscendC::SetFlag<Event>(id);
    AscendC::WaitFlag<Event>(id);
}
