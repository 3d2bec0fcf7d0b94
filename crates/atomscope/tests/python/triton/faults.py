"""Each kernel is faulty on its marked line, unless FIXED is set."""

import os

import triton
import triton.language as tl
from buffers import Buffer, zeros

FIXED = tl.constexpr("FIXED" in os.environ)
SCOPE = tl.constexpr("gpu" if FIXED else "cta")


@triton.jit
def narrow(total):
    tl.atomic_add(total + tl.arange(0, 128), 1, scope=SCOPE)  # <- narrow-scope `scope="gpu"`


@triton.jit
def unlock(lock):
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0, sem="release" if FIXED else "relaxed")


@triton.jit
def locked(total, lock):
    places = total + tl.arange(0, 128)
    while tl.atomic_cas(lock, 0, 1, sem="acquire") == 1:
        pass
    tl.store(places, tl.load(places) + 1)  # <- missing-release `sem="release"`
    unlock(lock)


@triton.jit
def plain_sum(total):
    if FIXED:
        tl.atomic_add(total, 1)
    else:
        tl.store(total, tl.load(total) + 1)  # <- data-race `tl.atomic_add`


@triton.jit
def reverse(values):
    places = tl.arange(0, 256)
    mirrored = tl.load(values + 255 - places)
    if FIXED:
        tl.debug_barrier()
    tl.store(values + places, mirrored)  # <- data-race `tl.debug_barrier()`


@triton.jit
def ticket(counter, tickets):
    # Every thread loads the counter for itself, and all of them use what they read.
    drawn = tl.load(counter)
    if FIXED:
        tl.debug_barrier()
    tl.store(counter, drawn + 1)  # <- data-race `tl.debug_barrier()`
    tl.store(tickets + tl.arange(0, 128), drawn)


@triton.jit
def unmasked(source, copy, count):
    places = tl.arange(0, 128)
    limit = count if FIXED else 128
    values = tl.load(source + places, mask=places < limit)  # <- out-of-bounds argument `source`
    tl.store(copy + places, values, mask=places < count)


@triton.jit
def unused_tail(source, copy):
    # No thread uses the values past the end, but they are read all the same.
    places = tl.arange(0, 64)
    values = tl.load(source + (places % 32 if FIXED else places))  # <- out-of-bounds `mask=`
    tl.store(copy + places, values, mask=places < 32)


@triton.jit
def plain_unlock(lock):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    if FIXED:
        tl.atomic_xchg(lock, 0)
    else:
        tl.store(lock, 0)  # <- data-race only with atomics (`tl.atomic_xchg`


@triton.jit
def product(left, right, result, depth):
    # The loop is pipelined, so an asynchronous copy makes the bad read.
    rows, steps = tl.arange(0, 64), tl.arange(0, 32)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, depth, 32):
        inner, limit = start + steps, depth if FIXED else 128
        one = tl.load(left + rows[:, None] * depth + inner, inner[None, :] < depth, 0)
        places = right + inner[:, None] * 64 + rows
        other = tl.load(places, inner[:, None] < limit, 0)  # <- out-of-bounds `right`
        total = tl.dot(one, other, total)
    tl.store(result + rows[:, None] * 64 + rows, total)


@triton.jit
def add_rows(ids, totals):
    # Each thread has a part of every row, so the repeated row is no race between threads.
    places = totals + tl.load(ids + tl.arange(0, 4)[:, None]) * 512 + tl.arange(0, 512)
    tl.store(places, tl.load(places) + 1)  # <- data-race two elements of one store


narrow[(4,)](zeros(128))
locked[(4,)](zeros(128), zeros(1))
plain_sum[(4,)](zeros(1))
reverse[(1,)](zeros(256))
ticket[(1,)](zeros(1), zeros(128))
unmasked[(1,)](zeros(100), zeros(100), 100)
unused_tail[(1,)](zeros(32), zeros(32))
plain_unlock[(4,)](zeros(1))
product[(1,)](zeros(64 * 80, "float16"), zeros(80 * 64, "float16"), zeros(64 * 64, "float32"), 80)
add_rows[(1,)](Buffer([0, 1, 3 if FIXED else 1, 2]), zeros(2048))
