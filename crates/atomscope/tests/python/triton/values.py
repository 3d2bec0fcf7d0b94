"""Correct kernels, in which Triton's lowering has threads share elements. Each result is compared with NumPy's."""

import re

import numpy as np
import triton
import triton.language as tl
from buffers import Buffer, zeros

random = np.random.default_rng(1)


@triton.jit
def in_place(values, counts, steps, SIZE: tl.constexpr):
    places = values + tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    for _ in range(steps):
        row = tl.load(places)
        tl.store(places, tl.cumsum(row, 0) - tl.max(row))
    count = counts + tl.program_id(0)
    if tl.load(count) < 5:
        tl.store(count, tl.load(count) + 1)


# With 64 elements, two warps hold replicas that go into the sums, so a second step would need a barrier.
for size, steps in ((16, 2), (64, 1), (512, 2)):
    rows, counts = random.integers(-9, 9, (3, size), np.int32), np.array([3, 7, 4], np.int32)
    given = Buffer(rows), Buffer(counts)
    in_place[(3,)](*given, steps, size)
    for _ in range(steps):
        rows = rows.cumsum(1) - rows.max(1, keepdims=True)
    np.testing.assert_array_equal(given[0].fetch(), rows)
    np.testing.assert_array_equal(given[1].fetch(), [4, 7, 5])


@triton.jit
def sum_into_row(row):
    tl.store(row + 5, tl.sum(tl.load(row + tl.arange(0, 16))))


row = Buffer(np.arange(16, dtype=np.int32))
sum_into_row[(1,)](row)
assert row.fetch()[5] == 120


@triton.jit
def softmax_by_table(table, result):
    # The address of each row is itself loaded, by more threads than need it.
    source = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    powers = tl.exp(tl.load(source + tl.arange(0, 32)))
    tl.store(result + tl.program_id(0) * 32 + tl.arange(0, 32), powers / tl.sum(powers))


rows = random.standard_normal((2, 32), np.float32)
apart, result = [Buffer(each) for each in rows], zeros((2, 32), np.float32)
softmax_by_table[(2,)](Buffer(np.array([each.data_ptr() for each in apart])), result)
np.testing.assert_allclose(result.fetch(), np.exp(rows) / np.exp(rows).sum(1, keepdims=True), rtol=1e-5)


@triton.autotune([triton.Config({"STEP": step}) for step in (16, 32)], key=[])
@triton.jit
def product(a, b, c, STEP: tl.constexpr):
    side, tile = tl.arange(0, 64), tl.zeros((64, 64), tl.float32)
    for start in range(0, 64, STEP):
        k = start + tl.arange(0, STEP)
        tile += tl.dot(tl.load(a + side[:, None] * 64 + k), tl.load(b + k[:, None] * 64 + side))
    tl.store(c + side[:, None] * 64 + side, tile)


a, b = random.integers(-3, 4, (2, 64, 64)).astype(np.float16)
c = zeros((64, 64), np.float32)
product[(1,)](Buffer(a), Buffer(b), c)
np.testing.assert_array_equal(c.fetch(), a.astype(np.float32) @ b.astype(np.float32))

# The same as older versions of Triton compile it. The stages make it another kernel, which has not been loaded.
arguments = Buffer(a), Buffer(b), c, 16
older = product.fn.warmup(*arguments, grid=(1,), num_stages=2)
assert "cp.async.wait_group" in older.asm["ptx"] and "fence.proxy.async" in older.asm["ptx"]
older.asm["ptx"] = re.sub(r"fence\.proxy\.async.*;", "", older.asm["ptx"])
product.fn[(1,)](*arguments, num_stages=2)


@triton.jit
def add_halves(total, addends):
    places = tl.arange(0, 1024)
    tl.atomic_add(total + places, tl.load(addends + tl.program_id(0) * 1024 + places))


addends, total = random.integers(-9, 9, (3, 1024)).astype(np.float16), zeros(1024, np.float16)
add_halves[(3,)](total, Buffer(addends))
np.testing.assert_array_equal(total.fetch(), addends.sum(0))


@triton.jit
def store_on_both_sides(cell):
    value = tl.load(cell)
    if tl.program_id(0) == 0:
        value += 1
        tl.store(cell, value)
    tl.store(cell, value)


cell = zeros(1)
store_on_both_sides[(1,)](cell)
assert cell.fetch()[0] == 1
