"""The parts of PyTorch that take a device by name where the mode does not see it: generators, autocast and files."""

from __future__ import annotations

import contextlib
from typing import Any

import torch

from . import storages
from .cuda import ordinal_of


def install() -> None:
    adapt_generators()
    adapt_autocast()
    adapt_files()


def adapt_generators() -> None:
    real = torch.Generator

    class StandsIn(type(real)):  # type: ignore[misc]
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real)

        def __call__(cls, device: Any = "cpu") -> Any:
            return real(device if ordinal_of(device) is None else "cpu")

    torch.Generator = StandsIn("Generator", (real,), {"__module__": "torch"})


def adapt_autocast() -> None:
    """The CPU's autocast does the work. CUDA's is switched too, since programs ask for its state."""
    enter, leave = torch.autocast.__enter__, torch.autocast.__exit__

    def enter_both(context: Any) -> Any:
        on_cpu = contextlib.ExitStack()
        if context.device == "cuda":
            is_narrow = context.fast_dtype in (torch.float16, torch.bfloat16)
            on_cpu.enter_context(torch.autocast("cpu", context.fast_dtype, context._enabled and is_narrow))
        vars(context).setdefault("atomscope_entered", []).append(on_cpu)
        return enter(context)

    def leave_both(context: Any, *exception: Any) -> Any:
        with context.atomscope_entered.pop():
            return leave(context, *exception)

    torch.autocast.__enter__, torch.autocast.__exit__ = enter_both, leave_both


def adapt_files() -> None:
    """`torch.save` and `pickle` note each storage's device, and `torch.load` puts it back there."""

    def location_of(storage: Any) -> str | None:
        device = getattr(storage, "atomscope_home", storages.Home(None)).device
        return None if device is None else f"cuda:{device}"

    def restore(storage: Any, location: str) -> Any:
        if not location.startswith("cuda"):
            return None
        storages.place(storage, ordinal_of(location), even_if_placed=True)
        return storage

    # Those of the lowest priority are asked first, and PyTorch's own start at 10.
    torch.serialization.register_package(1, location_of, restore)
