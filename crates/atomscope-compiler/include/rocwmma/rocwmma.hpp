// Matrix cores: see atomscope/refusals.h.
#ifndef ROCWMMA_API_HPP
#define ROCWMMA_API_HPP

#include <atomscope/refusals.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

namespace rocwmma {
#include <atomscope/lacking/matrices.inc>

typedef _Float16 float16_t;
typedef __half hfloat16_t;
typedef hip_bfloat16 bfloat16_t;
typedef float float32_t;
typedef double float64_t;

template <class Number, class Divisor> __AS_BOTH constexpr Number ceilDiv(Number x, Divisor y) { return (x + y - 1) / y; }
__AS_REFUSED(void, synchronize_workgroup, "matrix instructions")
} // namespace rocwmma

#endif
