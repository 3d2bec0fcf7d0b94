"""Device memory for Triton's kernels, straight from the driver API, so that these tests need no PyTorch."""

import ctypes

import numpy as np

driver = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    assert driver[name](*arguments) == 0, name


class Buffer:
    def __init__(self, values):
        self.values = np.ascontiguousarray(values)
        self.dtype, self.address = str(self.values.dtype), ctypes.c_void_p()
        call("cuMemAlloc_v2", ctypes.byref(self.address), self.size())
        call("cuMemcpyHtoD_v2", self.address, self.values.ctypes, self.size())

    def size(self):
        return ctypes.c_size_t(self.values.nbytes)

    def data_ptr(self):
        return self.address.value

    def fetch(self):
        fetched = np.empty_like(self.values)
        call("cuMemcpyDtoH_v2", fetched.ctypes, self.address, self.size())
        return fetched


def zeros(count, dtype=np.int32):
    return Buffer(np.zeros(count, dtype))
