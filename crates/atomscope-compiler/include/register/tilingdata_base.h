// Tiling structures, the same for host and kernel: fields in order, each at its natural alignment.
#pragma once

#include <atomscope/ascend/tiling.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Tiling headers often lack a guard, and `--tiling` may include one that the source includes too.
#define BEGIN_TILING_DATA_DEF(Structure)                                             \
    _Pragma("once") struct Structure {                                               \
        size_t GetDataSize() const { return sizeof *this; }                          \
        void SaveToBuffer(void *buffer, size_t capacity) const {                     \
            memcpy(buffer, this, capacity < sizeof *this ? capacity : sizeof *this); \
        }
#define TILING_DATA_FIELD_DEF(Type, name)         \
    Type name = {};                               \
    void set_##name(Type value) { name = value; } \
    Type get_##name() const { return name; }
#define TILING_DATA_FIELD_DEF_ARR(Type, length, name)                          \
    Type name[length] = {};                                                    \
    void set_##name(const Type *values) { memcpy(name, values, sizeof name); } \
    Type *get_##name() { return name; }
#define TILING_DATA_FIELD_DEF_STRUCT(Structure, name) Structure name;
#define END_TILING_DATA_DEF \
    }                       \
    ;

// Kernels name the structures without their namespace.
#ifdef __ATOMSCOPE_CORE__
using namespace optiling;
#endif
