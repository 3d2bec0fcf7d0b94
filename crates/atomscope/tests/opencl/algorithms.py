"""pyopencl's reduction, scan and radix sort, against numpy."""

import logging

import numpy
import pyopencl
import pyopencl.array
from pyopencl.algorithm import RadixSort
from pyopencl.scan import InclusiveScanKernel

logging.basicConfig()
logging.getLogger("pyopencl.cache").setLevel(logging.DEBUG)

context = pyopencl.create_some_context(interactive=False)
queue = pyopencl.CommandQueue(context)
values = numpy.random.default_rng(1).integers(0, 256, 20_000, dtype=numpy.int32)
on_device = pyopencl.array.to_device(queue, values)

assert pyopencl.array.sum(on_device).get() == values.sum()

sums = InclusiveScanKernel(context, numpy.int32, "a + b", "0")(on_device.copy())
assert (sums.get() == values.cumsum()).all()

sort = RadixSort(context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
(keys,), _ = sort(on_device, key_bits=8)
assert (keys.get() == numpy.sort(values)).all()
