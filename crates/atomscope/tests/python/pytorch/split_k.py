# Four programs each multiply a quarter of k, and add into one tile.
import os

import torch
import triton
import triton.language as tl


@triton.jit
def multiply(a, b, c, SCOPE: tl.constexpr):
    side = tl.arange(0, 64)
    tile = tl.zeros((64, 64), tl.float32)
    for start in range(tl.program_id(0) * 64, tl.program_id(0) * 64 + 64, 32):
        k = start + tl.arange(0, 32)
        tile += tl.dot(tl.load(a + side[:, None] * 256 + k), tl.load(b + k[:, None] * 64 + side))
    places = c + side[:, None] * 64 + side
    tl.atomic_add(places, tile, sem="relaxed", scope=SCOPE)  # <- narrow-scope argument `c`


device = triton.runtime.driver.active.get_active_torch_device()
a, b = (torch.randint(-3, 4, shape, device=device).half() for shape in ((64, 256), (256, 64)))
c = torch.zeros(64, 64, device=device)
multiply[(4,)](a, b, c, "gpu" if "FIXED" in os.environ else "cta")
raise SystemExit(not torch.equal(c, a.float() @ b.float()))
