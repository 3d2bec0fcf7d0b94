// Kernels often include this without using it. Using it is a compile error that says why.
#pragma once

#include <kernel_operator.h>

namespace matmul {
template <class...> struct __attribute__((unavailable("atomscope does not support the matrix unit"))) Matmul;
template <AscendC::TPosition, auto...>
struct __attribute__((unavailable("atomscope does not support the matrix unit"))) MatmulType;
} // namespace matmul
namespace AscendC {
using namespace matmul;
}
