"""A fault in a source of each origin."""

import os
from string import Template

import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import gpuarray
from pycuda.compiler import SourceModule
from pycuda.elementwise import ElementwiseKernel

FIXED = int("FIXED" in os.environ)

PLAIN = """
__global__ void count(int *total) {
#if FIXED
    atomicAdd(total, 1);
#else
    atomicAdd_block(total, 1);  // # <- narrow-scope device scope
#endif
}
"""

PERCENT = """
__global__ void reverse(%(kind)s *values) {
    __shared__ %(kind)s tile[%(size)d];
    tile[threadIdx.x] = values[threadIdx.x %% %(size)d];
    if (%(fixed)d) __syncthreads();
    values[threadIdx.x] = tile[%(size)d - 1 - threadIdx.x];  // # <- data-race __syncthreads
}
"""

FORMAT = """
__global__ void fill({kind} *values) {{
    /* The grid is larger
       than the array. */
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < {limit}) {{
        values[index] = index;  // # <- out-of-bounds `values`
    }}
}}
"""

TEMPLATE = Template("""
#define BIN(value) \\
    ((value) % $bins)
__global__ void histogram(int *bins) {
    bins[BIN(threadIdx.x)] += ${step};  // # <- data-race `bins`
}
""")


def launch(source, name, size, blocks=1, options=()):
    kernel = SourceModule(source, options=list(options)).get_function(name)
    kernel(gpuarray.zeros(size, np.int32), block=(64, 1, 1), grid=(blocks, 1))


launch(PLAIN, "count", 1, blocks=4, options=[f"-DFIXED={FIXED}"])
launch(PERCENT % {"kind": "int", "size": 64, "fixed": FIXED}, "reverse", 64)
launch(TEMPLATE.substitute(bins=64 if FIXED else 4, step=1), "histogram", 64)

scatter = ElementwiseKernel(
    "int *out, int *keys",
    "out[keys[i]] = i * 2 + 1",  # <- data-race `out`
)
keys = np.arange(100, dtype=np.int32)
scatter(gpuarray.zeros(100, np.int32), gpuarray.to_gpu(keys if FIXED else keys // 2))

launch(FORMAT.format(kind="int", limit=100 if FIXED else 101), "fill", 100, blocks=2)
