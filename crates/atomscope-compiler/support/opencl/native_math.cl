// libclc leaves these to LLVM intrinsics that NVIDIA's back end lacks. The precise ones serve.
#include "common.h"

#define UNARY(T, name) BUILTIN T native_##name(T x) { return name(x); }
#define NATIVES(T)                                                      \
    UNARY(T, cos) UNARY(T, sin) UNARY(T, tan) UNARY(T, exp) UNARY(T, exp2) UNARY(T, exp10) \
    UNARY(T, log) UNARY(T, log2) UNARY(T, log10)                        \
    BUILTIN T native_powr(T x, T y) { return powr(x, y); }
FOR_WIDTHS(NATIVES, float)
