"""Gives PyTorch a GPU that is really its CPU, and whose tensors atomscope's kernels can reach."""

from __future__ import annotations

import os
from types import ModuleType


def adapt(torch: ModuleType) -> None:
    from . import callbacks, cuda, device_names, mode

    # Its kernels would be made for the CPU. Run eagerly, the program still launches the kernels that it has itself.
    os.environ["TORCH_COMPILE_DISABLE"] = "1"
    cuda.install()
    device_names.install()
    callbacks.install()
    mode.Pretence().__enter__()
