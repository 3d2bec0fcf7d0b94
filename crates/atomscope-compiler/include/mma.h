// Tensor cores: see atomscope/refusals.h.
#ifndef __CUDA_MMA_H__
#define __CUDA_MMA_H__

#include <atomscope/refusals.h>
#include <cuda_bf16.h>

namespace nvcuda {
namespace wmma {
#include <atomscope/lacking/matrices.inc>

namespace precision {
struct tf32 { typedef float __storage; };
} // namespace precision
__AS_REFUSED(float, __float_to_tf32, "matrix instructions")
} // namespace wmma
} // namespace nvcuda

#endif
