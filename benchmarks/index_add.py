#!/usr/bin/env python3
"""Times PyTorch's deterministic `index_add_` on the sizes of sums.cu's scatter.

Its usage and output are the workloads'. Without PyTorch or a GPU it says so, and prints no time.
"""

import importlib
import statistics
import sys

CELLS = 1 << 20


def main(log2_items: int, repeats: int) -> int:
    try:
        # By name, so that mypy needs no PyTorch.
        torch = importlib.import_module("torch")
    except ImportError:
        print(f"{sys.executable} has no PyTorch", file=sys.stderr)
        return 0
    if not torch.cuda.is_available():
        print("PyTorch finds no GPU", file=sys.stderr)
        return 0

    items = 1 << log2_items
    # They have 64 bits, or it would first convert them.
    indices = torch.randint(CELLS, (items,), device="cuda")
    addends, cells = torch.randn(items, device="cuda"), torch.zeros(CELLS, device="cuda")
    expected = cells.double().index_add_(0, indices, addends.double())

    torch.use_deterministic_algorithms(True)
    # That mode would also fill each new tensor, which is no part of the sum.
    torch.utils.deterministic.fill_uninitialized_memory = False
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times: list[float] = []
    for _ in range(1 + repeats):
        cells.zero_()
        start.record()
        cells.index_add_(0, indices, addends)
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop))

    is_right = torch.allclose(cells.double(), expected, rtol=1e-5, atol=1e-4)
    # The first call loads kernels and allocates.
    print(f"scatter {items} {statistics.median_low(times[1:]):.4f} {'ok' if is_right else 'WRONG'}")
    return int(not is_right)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))
