"""Each kernel is faulty on its marked line, unless FIXED is set."""

import os

import numpy as np
from numba import cuda, int32

FIXED = "FIXED" in os.environ


@cuda.jit
def rotate(values):
    tile = cuda.shared.array(64, int32)
    tile[cuda.threadIdx.x] = values[cuda.threadIdx.x]
    if FIXED:
        cuda.syncthreads()
    values[cuda.threadIdx.x] = tile[(cuda.threadIdx.x + 32) % 64]  # <- data-race `cuda.syncthreads()`


@cuda.jit(device=True)
def count_one(counts, index):
    if FIXED:
        cuda.atomic.add(counts, index, 1)
    else:
        counts[index] += 1  # <- data-race `cuda.atomic.add`


@cuda.jit
def count(counts):
    count_one(counts, cuda.threadIdx.x)


@cuda.jit
def publish(data, flag, copy):
    if cuda.blockIdx.x == 0:
        data[0] = 7
        if FIXED:
            cuda.threadfence()
        cuda.atomic.exch(flag, 0, 1)
    else:
        while cuda.atomic.add(flag, 0, 0) == 0:
            pass
        cuda.threadfence()
        copy[0] = data[0]  # <- missing-release `cuda.threadfence()`


@cuda.jit
def unguarded(first, second):
    index = cuda.grid(1)
    if index < first.size or not FIXED:
        second[index] = 1  # <- out-of-bounds argument `second`


@cuda.jit
def past_the_tile(values):
    tile = cuda.shared.array(32, int32)
    tile[cuda.threadIdx.x + (0 if FIXED else 1)] = 1  # <- out-of-bounds shared variable `tile`
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        values[0] = tile[values[1] + 1]


@cuda.jit
def fill(values, value):
    values[cuda.grid(1)] = value + cuda.grid(1)  # <- data-race `Event.wait`


@cuda.jit
def tiles(values):
    tile, total = cuda.shared.array(64, int32), 0
    for step in range(2):
        tile[cuda.threadIdx.x] = step + cuda.threadIdx.x
        cuda.syncthreads()
        total += tile[63 - cuda.threadIdx.x]  # <- data-race before the next iteration
        if FIXED:
            cuda.syncthreads()
    values[cuda.threadIdx.x] = total


def zeros(length):
    return cuda.to_device(np.zeros(length, np.int32))


rotate[1, 64](zeros(64))
count[4, 32](zeros(32))
publish[2, 1](zeros(1), zeros(1), zeros(1))
unguarded[2, 64](zeros(100), zeros(100))
past_the_tile[1, 32](zeros(2))
tiles[1, 64](zeros(64))

shared, streams = zeros(32), [cuda.stream(), cuda.stream()]
cuda.synchronize()
fill[1, 32, streams[0]](shared, 1)
if FIXED:
    done = cuda.event()
    done.record(streams[0])
    done.wait(streams[1])
fill[1, 32, streams[1]](shared, 2)
cuda.synchronize()
cuda.close()
