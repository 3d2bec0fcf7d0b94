"""Prepared calls in two streams, of kernels that are read from a file."""

import os
from pathlib import Path

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda import gpuarray
from pycuda.compiler import SourceModule

module = SourceModule((Path(__file__).parent / "stages.cu").read_text())
produce, consume = (module.get_function(name).prepare("P") for name in ("produce", "consume"))
first, second, data = cuda.Stream(), cuda.Stream(), gpuarray.zeros(64, np.int32)
produce.prepared_async_call((1, 1), (32, 1, 1), first, data.gpudata)
if "FIXED" in os.environ:
    second.wait_for_event(cuda.Event().record(first))
consume.prepared_async_call((1, 1), (32, 1, 1), second, data.gpudata)
cuda.Context.synchronize()
