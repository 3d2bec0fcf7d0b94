// What the parts of the OpenCL built-in library share. They define what libclc lacks or gets
// wrong for us, and take its place by having the same mangled names.
#include <atomscope/markers.h>

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define BUILTIN __attribute__((overloadable, always_inline))
#define HELPER static __attribute__((overloadable, always_inline))

#define OUR_SCOPE(scope) __atomscope_scope(__AS_FAMILY_OPENCL, scope)
// OpenCL's fence flags are ours, apart from the one for images.
#define OUR_SPACES(flags) ((flags) & __AS_ORDERS_ALL)

// The markers move every value as the low bits of a ulong.
#define BITS_half(value) as_ushort(value)
#define BITS_int(value) as_uint(value)
#define BITS_uint(value) (value)
#define BITS_float(value) as_uint(value)
#define BITS_long(value) as_ulong(value)
#define BITS_ulong(value) (value)
#define BITS_double(value) as_ulong(value)
#define VALUE_half(bits) as_half((ushort)(bits))
#define VALUE_int(bits) ((int)(bits))
#define VALUE_uint(bits) ((uint)(bits))
#define VALUE_float(bits) as_float((uint)(bits))
#define VALUE_long(bits) ((long)(bits))
#define VALUE_ulong(bits) (bits)
#define VALUE_double(bits) as_double(bits)

#define TYPE_half __AS_TYPE_F16
#define TYPE_int __AS_TYPE_I32
#define TYPE_uint __AS_TYPE_U32
#define TYPE_float __AS_TYPE_F32
#define TYPE_long __AS_TYPE_I64
#define TYPE_ulong __AS_TYPE_U64
#define TYPE_double __AS_TYPE_F64

#define FOR_VECTORS(F, T, ...) F(T##2, ##__VA_ARGS__) F(T##3, ##__VA_ARGS__) F(T##4, ##__VA_ARGS__) \
    F(T##8, ##__VA_ARGS__) F(T##16, ##__VA_ARGS__)
#define FOR_WIDTHS(F, T, ...) F(T, ##__VA_ARGS__) FOR_VECTORS(F, T, ##__VA_ARGS__)
