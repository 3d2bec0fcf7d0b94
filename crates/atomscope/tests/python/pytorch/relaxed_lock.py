# Programs add into one row under a lock whose atomics order nothing.
import os

import torch
import triton
import triton.language as tl


@triton.jit
def accumulate(total, lock, TAKE: tl.constexpr, GIVE: tl.constexpr):
    places = total + tl.arange(0, 128)
    while tl.atomic_cas(lock, 0, 1, sem=TAKE) == 1:
        pass
    tl.store(places, tl.load(places) + 1)  # <- missing-release `sem="acquire"`
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0, sem=GIVE)


total = torch.zeros(128, dtype=torch.int32, device="cuda")
lock = torch.zeros(1, dtype=torch.int32, device="cuda")
accumulate[(8,)](total, lock, *(("acquire", "release") if "FIXED" in os.environ else ("relaxed", "relaxed")))
raise SystemExit(total.tolist() != [8] * 128)
