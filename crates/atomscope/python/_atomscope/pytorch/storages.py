"""Which device each storage is said to be on, and which storages the runtime has been given."""

from __future__ import annotations

import ctypes
import sys
import threading
from typing import Any

import torch

from .. import runtime


class Ambient(threading.local):
    # Autograd makes its gradients unseen. While it runs, a storage that is new to us is taken to be on this device.
    device: int | None = None


ambient = Ambient()


class Home:
    """Hangs on a storage, and so ends with it."""

    def __init__(self, device: int | None) -> None:
        self.device = device
        self.was_empty = False
        self.offered: tuple[int, int] | None = None

    def withdraw(self) -> None:
        if self.offered is not None:
            runtime.call("withdraw_tensor", ctypes.c_void_p(self.offered[0]))
            self.offered = None

    def __del__(self, is_finalizing: Any = sys.is_finalizing) -> None:
        if not is_finalizing():
            self.withdraw()


def storage_of(tensor: Any) -> Any:
    """None for the tensors that have no memory of their own, such as sparse and fake ones."""
    with torch._C.DisableTorchFunction():
        has_storage = torch._C._has_storage(tensor) and tensor.layout == torch.strided and tensor.is_cpu
        return tensor.untyped_storage() if has_storage else None


def home_of(storage: Any, device: int | None) -> Home:
    """Puts the storage on this device if it has no home yet."""
    home: Home | None = getattr(storage, "atomscope_home", None)
    if home is None:
        home = storage.atomscope_home = Home(device)
    elif home.offered not in (None, extent(storage)):
        # It has been resized, and its old memory may soon be another's.
        home.withdraw()
    return home


def extent(storage: Any) -> tuple[int, int]:
    return storage.data_ptr(), storage.nbytes()


def device_of(tensor: Any) -> int | None:
    """The ordinal of its GPU, or None for the CPU."""
    storage = storage_of(tensor)
    return None if storage is None else home_of(storage, ambient.device).device


def place(tensor: Any, device: int | None, *, even_if_placed: bool = False) -> None:
    storage = storage_of(tensor)
    if storage is not None:
        home = home_of(storage, device)
        home.device = device if even_if_placed else home.device


def mark_empty(tensor: Any) -> None:
    storage = storage_of(tensor)
    if storage is not None and storage.nbytes() > 0:
        address, length = extent(storage)
        runtime.call("mark_empty", ctypes.c_void_p(address), ctypes.c_size_t(length))
        home_of(storage, None).was_empty = True


def offer(tensor: Any) -> None:
    """Lets kernels reach the whole of a tensor's storage."""
    storage = storage_of(tensor)
    home = home_of(storage, None)
    if home.offered is None and storage.nbytes() > 0:
        address, length = home.offered = extent(storage)
        runtime.note_use_of("torch")
        runtime.call("offer_tensor", ctypes.c_void_p(address), ctypes.c_size_t(length), home.was_empty)
