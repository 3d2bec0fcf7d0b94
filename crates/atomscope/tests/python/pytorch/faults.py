"""Faults that depend on what PyTorch does with a tensor. Each is on its marked line, unless FIXED is set."""

import os

import torch
import triton
import triton.language as tl

FIXED = "FIXED" in os.environ


@triton.jit
def add_up(total):
    tl.atomic_add(total + tl.arange(0, 32), 1.0)  # <- uninitialized-read `torch.zeros`


@triton.jit
def store_rows(rows, stride):
    tl.store(rows + tl.program_id(0) * stride + tl.arange(0, 32), 1.0)  # <- out-of-bounds argument `rows`


@triton.jit
def fill(values, value):
    tl.store(values + tl.arange(0, 32), value)  # <- data-race `Stream.wait_stream`


@triton.jit
def store_slot(cache, slots):
    tl.store(cache + tl.load(slots) * 16, 1)  # <- out-of-bounds argument `cache`


# A 64-bit index that leads from one layer's cache into another's.
layers = [torch.zeros(1024, dtype=torch.uint8, device="cuda") for _ in range(2)]
with torch._C.DisableTorchFunction():
    stray_slot = (layers[1].data_ptr() - layers[0].data_ptr()) // 16
store_slot[(1,)](layers[1], torch.tensor([0], device="cuda"))
store_slot[(1,)](layers[0], torch.tensor([0 if FIXED else stray_slot], device="cuda"))

total = torch.empty(32, device="cuda")
total[: 32 if FIXED else 16] = 0
add_up[(2,)](total)

store_rows[(4,)](torch.zeros(4, 32).cuda(), 32 if FIXED else 64)

values, side = torch.zeros(32, device="cuda"), torch.cuda.Stream()
fill[(1,)](values, 2.0)
values.to("cpu", non_blocking=True)
torch.empty(32, pin_memory=True).copy_(values, non_blocking=True)
if FIXED:
    side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    fill[(1,)](values, 3.0)
