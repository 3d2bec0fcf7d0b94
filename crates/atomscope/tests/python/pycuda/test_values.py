"""PyCUDA's own kernels give the right values and no finding, and its errors are raised as it raises them."""

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
import pytest
from pycuda import cumath, gpuarray
from pycuda.compiler import SourceModule
from pycuda.reduction import ReductionKernel
from pycuda.scan import ExclusiveScanKernel, InclusiveScanKernel

NUMBERS = np.random.default_rng(1).integers(-50, 50, 5000).astype(np.int32)


def test_arithmetic():
    host = NUMBERS.astype(np.float32)
    device = gpuarray.to_gpu(host)
    np.testing.assert_allclose(cumath.sqrt(device * device + 1).get(), np.sqrt(host * host + 1), rtol=1e-6)


def test_complex_numbers():
    host = (NUMBERS + 2j).astype(np.complex64)
    assert gpuarray.sum(gpuarray.to_gpu(host).conj()).get() == host.conj().sum()


def test_reductions():
    device = gpuarray.to_gpu(NUMBERS)
    assert gpuarray.max(device).get() == NUMBERS.max()
    squares = ReductionKernel(np.int64, "0", "a + b", "x[i] * x[i]", "const int *x")
    assert squares(device).get() == (NUMBERS * NUMBERS).sum()


@pytest.mark.parametrize("count", [1, 8, 32, 33, 300])
def test_short_reductions(count):
    assert gpuarray.sum(gpuarray.to_gpu(NUMBERS[:count])).get() == NUMBERS[:count].sum()
    assert gpuarray.max(gpuarray.arange(count, dtype=np.int32)).get() == count - 1


def test_scans():
    inclusive = InclusiveScanKernel(np.int32, "a + b")(gpuarray.to_gpu(NUMBERS))
    np.testing.assert_array_equal(inclusive.get(), NUMBERS.cumsum())
    exclusive = ExclusiveScanKernel(np.int32, "a + b", "0")(gpuarray.to_gpu(NUMBERS))
    np.testing.assert_array_equal(exclusive.get(), NUMBERS.cumsum() - NUMBERS)


def test_options_variables_and_host_arrays(tmp_path):
    (tmp_path / "step.h").write_text("#define STEP (BASE + 1)")
    source = """
        #include "step.h"
        __constant__ int factor;
        __global__ void scale(int *values) { values[threadIdx.x] = values[threadIdx.x] * factor + STEP; }
    """
    options = ["-D", "BASE=4", "--use_fast_math", "-maxrregcount=32"]
    cache = tmp_path / "cache"
    cache.mkdir()
    module = SourceModule(source, options=options, include_dirs=[str(tmp_path)], cache_dir=str(cache))
    cuda.memcpy_htod(module.get_global("factor")[0], np.int32(3))
    values = NUMBERS[:32].copy()
    module.get_function("scale")(cuda.InOut(values), block=(32, 1, 1))
    np.testing.assert_array_equal(values, NUMBERS[:32] * 3 + 5)
    assert not list(cache.iterdir())


def test_what_only_nvcc_takes():
    source = """
        struct Cell { int value; __device__ Cell() : value(1) {} };
        __global__ void set(int *out) { __shared__ Cell cell; cell.value = 7; *out = cell.value; }
    """
    out = np.zeros(1, np.int32)
    SourceModule(source).get_function("set")(cuda.Out(out), block=(1, 1, 1))
    assert out[0] == 7


def test_an_error_has_its_line():
    line = test_an_error_has_its_line.__code__.co_firstlineno + 4
    with pytest.raises(cuda.CompileError, match=f"test_values.py:{line}:.*undeclared identifier 'missing'"):
        SourceModule("""__global__ void broken(int *out) {
            *out = missing;
        }""")


@pytest.mark.parametrize("option", ["--frobnicate", "-rdc=true", "other.cu"])
def test_an_unknown_option_is_named(option):
    with pytest.raises(cuda.CompileError) as raised:
        SourceModule("__global__ void empty() {}", options=[option])
    assert option in raised.value.stderr
