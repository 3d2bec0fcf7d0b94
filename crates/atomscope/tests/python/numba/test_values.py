"""Correct kernels, under pytest, and one whose fault shows only in its second test."""

import math
import os

import numpy as np
import pytest
from numba import cuda, float32

random = np.random.default_rng(1)


def test_functions_of_libdevice_and_a_local_array():
    @cuda.jit
    def compute(values, results):
        index, own = cuda.grid(1), cuda.local.array(3, float32)
        own[0], own[1], own[2] = math.exp(values[index]), math.sin(values[index]), values[index] ** 3
        results[index] = own[index % 3]

    values, results = random.standard_normal(96, np.float32), cuda.device_array(96, np.float32)
    compute[3, 32](cuda.to_device(values), results)
    expected = np.choose(np.arange(96) % 3, [np.exp(values), np.sin(values), values**3])
    np.testing.assert_allclose(results.copy_to_host(), expected, rtol=1e-5)


def test_float_extremes_which_numba_makes_from_a_volatile_read_and_a_loop():
    @cuda.jit
    def extremes(values, results):
        cuda.atomic.max(results, 0, values[cuda.grid(1)])
        cuda.atomic.nanmin(results, 1, values[cuda.grid(1)])

    values, results = random.standard_normal(64), cuda.to_device(np.zeros(2))
    extremes[2, 32](cuda.to_device(values), results)
    assert results.copy_to_host().tolist() == [values.max(), values.min()]


def test_a_loop_that_nvvm_cannot_optimise_with_line_numbers():
    @cuda.jit
    def insert(keys, table, counts):
        key = keys[cuda.grid(1)]
        slot = key % 16
        while True:
            old = table[slot]
            if old == -1:
                table[slot] = key
            if old == -1 or old == key:
                break
            slot = (slot + 1) % 16
        cuda.atomic.add(counts, slot, 1)

    counts = np.zeros(16, np.int32)
    insert[1, 1](np.full(1, 3, np.int32), np.full(16, -1, np.int32), counts)
    assert counts.nonzero()[0].tolist() == [3]


def test_a_grid_synchronises():
    @cuda.jit
    def reverse(values):
        index, grid = cuda.grid(1), cuda.cg.this_grid()
        mirrored = values[values.size - 1 - index]
        grid.sync()
        values[index] = mirrored

    values = cuda.to_device(np.arange(64))
    reverse[2, 32](values)
    np.testing.assert_array_equal(values.copy_to_host(), np.arange(64)[::-1])


@cuda.jit
def mark(places, marks):
    marks[places[cuda.grid(1)]] = cuda.grid(1)  # <- data-race test_marks[16]


@pytest.mark.parametrize("distinct", [32, 32 if "FIXED" in os.environ else 16])
def test_marks(distinct):
    marks = cuda.to_device(np.zeros(32, np.int64))
    mark[1, 32](cuda.to_device(np.arange(32) % distinct), marks)
    assert (marks.copy_to_host()[:distinct] % distinct == np.arange(distinct)).all()
