"""Which device each storage is said to be on, and which storages the runtime has been given."""

from __future__ import annotations

import contextlib
import ctypes
import sys
import threading
from collections.abc import Iterator
from typing import Any

import torch

from .. import runtime


class Ambient(threading.local):
    # PyTorch shows the program gradients and saved results that we have not seen. They are taken to be on this device.
    device: int | None = None


ambient = Ambient()


@contextlib.contextmanager
def made_on(device: int | None) -> Iterator[None]:
    outer, ambient.device = ambient.device, device
    try:
        yield
    finally:
        ambient.device = outer


class Home:
    """Hangs on a storage, and so ends with it."""

    def __init__(self, device: int | None) -> None:
        self.device = device
        self.is_pinned = False
        self.is_marked_empty = False
        self.extent = 0, 0
        self.number: int | None = None

    def follow(self, storage: Any) -> None:
        """Keeps the storage within the kernels' reach while it is on a GPU or pinned, also after it has been resized."""
        is_reached = self.device is not None or self.is_pinned
        extent = (storage.data_ptr(), storage.nbytes()) if is_reached else (0, 0)
        if extent != self.extent:
            self.withdraw()
            self.extent = extent
            if all(extent):
                runtime.note_use_of("torch")
                self.number = self.call("offer_tensor")

    def call(self, name: str) -> Any:
        return runtime.call(name, ctypes.c_void_p(self.extent[0]), ctypes.c_size_t(self.extent[1]))

    def withdraw(self) -> None:
        if self.number is not None:
            runtime.call("withdraw_tensor", ctypes.c_void_p(self.extent[0]), ctypes.c_void_p(self.number))
            self.number = None

    def __del__(self, is_finalizing: Any = sys.is_finalizing) -> None:
        if not is_finalizing():
            self.withdraw()


def storage_of(tensor: Any) -> Any:
    """None for the tensors that have no memory of their own, such as sparse and fake ones."""
    with torch._C.DisableTorchFunction():
        while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            tensor = torch._C._functorch.get_unwrapped(tensor)
        has_storage = torch._C._has_storage(tensor) and tensor.layout == torch.strided and tensor.is_cpu
        return tensor.untyped_storage() if has_storage else None


def home_of(tensor: Any, device: int | None, *, even_if_placed: bool = False) -> Home:
    """Puts the tensor's storage on this device if it has no home yet."""
    storage = storage_of(tensor)
    return Home(None) if storage is None else place(storage, device, even_if_placed)


def place(storage: Any, device: int | None, even_if_placed: bool = False) -> Home:
    home: Home | None = getattr(storage, "atomscope_home", None)
    if home is None:
        home = storage.atomscope_home = Home(device)
    elif even_if_placed:
        home.device = device
    home.follow(storage)
    return home


def device_of(tensor: Any) -> int | None:
    """The ordinal of its GPU, or None for the CPU."""
    return home_of(tensor, ambient.device).device


def pin(tensor: Any) -> Any:
    home_of(tensor, None).is_pinned = True
    home_of(tensor, None)
    return tensor


def is_pinned(tensor: Any) -> bool:
    return home_of(tensor, ambient.device).is_pinned


def mark_empty(tensor: Any) -> None:
    home = home_of(tensor, None)
    if home.number is not None:
        home.call("mark_empty")
        home.is_marked_empty = True


def reveal_address(tensor: Any) -> None:
    home = home_of(tensor, None)
    if home.number is not None:
        home.call("declare_address_known")


def hand_over(tensor: Any) -> None:
    """For when a kernel is about to get the tensor."""
    home = home_of(tensor, None)
    if home.is_marked_empty and home.number is not None:
        home.call("declare_unwritten")
        home.is_marked_empty = False
