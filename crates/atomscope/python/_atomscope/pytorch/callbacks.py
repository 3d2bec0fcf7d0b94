"""Switches the mode on again where PyTorch calls the program back, and in new threads, which start with none."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any

import torch

from . import cuda, storages
from .mode import Pretence, tensors_in


def pretending(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if any(isinstance(mode, Pretence) for mode in torch.overrides._get_current_function_mode_stack()):
            return function(*arguments, **keywords)
        with Pretence():
            return function(*arguments, **keywords)

    return call


def install() -> None:
    threading.Thread._bootstrap_inner = pretending(threading.Thread._bootstrap_inner)  # type: ignore[attr-defined]
    adapt_autograd()
    keep_streams_for_backward()
    adapt_custom_operators()


def adapt_autograd() -> None:
    run_backward = pretending(torch.autograd._engine_run_backward)

    def run_with_gradients_on_gpu(*arguments: Any, **keywords: Any) -> Any:
        with storages.made_on(cuda.device_in_use()):
            return run_backward(*arguments, **keywords)

    torch.autograd._engine_run_backward = run_with_gradients_on_gpu
    hooks = torch.autograd.graph.saved_tensors_hooks
    start = hooks.__init__
    hooks.__init__ = lambda own, pack_hook, unpack_hook: start(own, pretending(pack_hook), unpack_hook)


def keep_streams_for_backward() -> None:
    """On a GPU, a function's backward pass runs in the stream of its forward pass."""
    function, node = torch.autograd.Function, torch.autograd.function.BackwardCFunction
    run_forward, run_backward = function.apply.__func__, node.apply

    def forward(kind: Any, *arguments: Any, **keywords: Any) -> Any:
        result = run_forward(kind, *arguments, **keywords)
        for tensor in tensors_in(result):
            if isinstance(tensor.grad_fn, node) and tensor.is_cuda:
                vars(tensor.grad_fn).setdefault("atomscope_stream", cuda.current_stream(tensor.device))
        return result

    def backward(context: Any, *gradients: Any) -> Any:
        stream = getattr(context, "atomscope_stream", None)
        if stream is None or stream == (callers := cuda.current_stream(stream.device)):
            return run_backward(context, *gradients)
        stream.wait_stream(callers)
        with stream:
            result = run_backward(context, *gradients)
        callers.wait_stream(stream)
        return result

    function.apply, node.apply = classmethod(forward), backward


def adapt_custom_operators() -> None:
    """PyTorch would choose an operator's kernel for the CPU, since that is where its arguments really are."""
    register = torch.library.Library.impl

    @functools.wraps(register)
    def register_for_cpu(
        library: Any, name: Any, kernel: Any, dispatch_key: str = "", **keywords: Any
    ) -> Any:
        key = dispatch_key or library.dispatch_key
        if library.ns in ("aten", "prims") or kernel is torch.library.fallthrough_kernel:
            return register(library, name, kernel, dispatch_key, **keywords)
        if key not in ("CPU", "CUDA"):
            is_for_any_device = key == "" or key.startswith("Composite")
            return register(
                library, name, pretending(kernel) if is_for_any_device else kernel, key, **keywords
            )
        kernels = vars(library).setdefault("atomscope_kernels", {}).setdefault(name, {})
        is_first, kernels[key] = not kernels, kernel

        def choose(*arguments: Any, **named: Any) -> Any:
            devices = map(storages.device_of, tensors_in([arguments, list(named.values())]))
            wanted = "CUDA" if any(device is not None for device in devices) else "CPU"
            return (kernels.get(wanted) or kernel)(*arguments, **named)

        return register(library, name, pretending(choose), "CPU", **keywords) if is_first else None

    torch.library.Library.impl = register_for_cpu
