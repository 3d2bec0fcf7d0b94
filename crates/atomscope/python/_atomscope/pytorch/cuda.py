"""`torch.cuda`'s queries, streams and events, on atomscope's devices."""

from __future__ import annotations

import abc
import collections
import contextlib
import ctypes
import functools
import sys
import threading
import types
from collections.abc import Iterator
from ctypes import c_float, c_int, c_size_t, c_void_p
from typing import Any, NoReturn

import torch

from .. import runtime
from ..runtime import ask, driver

NON_BLOCKING = 1
DISABLE_TIMING = 2
# For a PyTorch that was built without CUDA. Libraries take a version for the sign of a GPU.
CUDA_VERSION = "12.9"
ALSO_OF_ACCELERATOR = "is_available device_count current_stream set_stream synchronize memory_stats".split()

# The fields of `get_device_properties`, with their numbers in `CUdevice_attribute`.
ATTRIBUTES = {
    "max_threads_per_block": 1,
    "shared_memory_per_block": 8,
    "warp_size": 10,
    "clock_rate": 13,
    "multi_processor_count": 16,
    "is_integrated": 18,
    "L2_cache_size": 38,
    "max_threads_per_multi_processor": 39,
    "major": 75,
    "minor": 76,
    "shared_memory_per_multiprocessor": 81,
    "regs_per_multiprocessor": 82,
    "is_multi_gpu_board": 84,
    "shared_memory_per_block_optin": 97,
}


class Current(threading.local):
    def __init__(self) -> None:
        self.device = 0
        self.streams: dict[int, Stream] = {}


current = Current()


@functools.cache
def device_count() -> int:
    return int(ask("cuDeviceGetCount", c_int))


def device_in_use() -> int | None:
    """None if the program has not asked for a GPU."""
    return current.device if device_count.cache_info().currsize else None


def ordinal_of(device: Any) -> int | None:
    """None for a device that is no GPU."""
    if not isinstance(device, int):
        device = torch.device(device)
        if device.type != "cuda":
            return None
        device = current.device if device.index is None else device.index
    if not 0 <= device < device_count():
        raise RuntimeError("CUDA error: invalid device ordinal")
    return int(device)


def gpu(device: Any) -> int:
    ordinal = ordinal_of("cuda" if device is None else device)
    if ordinal is None:
        raise ValueError(f"Expected a cuda device, but got: {device}")
    return ordinal


def set_device(device: Any) -> None:
    current.device = gpu(device)
    driver("cuCtxSetCurrent", c_void_p(ask("cuDevicePrimaryCtxRetain", c_void_p, current.device)))


def exchange_device(ordinal: int) -> int:
    """What `torch.cuda.device` calls on the way in and out. A negative ordinal changes nothing."""
    previous = current.device
    if ordinal >= 0:
        set_device(ordinal)
    return previous


@contextlib.contextmanager
def on(device: Any) -> Iterator[None]:
    previous = exchange_device(gpu(device))
    try:
        yield
    finally:
        set_device(previous)


def synchronize(device: Any = None) -> None:
    with on(device):
        driver("cuCtxSynchronize")


def mem_get_info(device: Any = None) -> tuple[int, int]:
    free, total = c_size_t(), c_size_t()
    with on(device):
        driver("cuMemGetInfo", ctypes.byref(free), ctypes.byref(total))
    return free.value, total.value


def attribute(field: str, device: Any) -> int:
    return int(ask("cuDeviceGetAttribute", c_int, ATTRIBUTES[field], gpu(device)))


def get_device_name(device: Any = None) -> str:
    name = ctypes.create_string_buffer(256)
    driver("cuDeviceGetName", name, len(name), gpu(device))
    return name.value.decode()


def get_device_properties(device: Any = None) -> types.SimpleNamespace:
    name, total = get_device_name(device), ask("cuDeviceTotalMem", c_size_t, gpu(device))
    fields = {field: attribute(field, device) for field in ATTRIBUTES}
    return types.SimpleNamespace(name=name, gcnArchName=name, total_memory=total, **fields)


class Event:
    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess:
            runtime.refuse("an interprocess `torch.cuda.Event` is not supported")
        self.cuda_event = ask("cuEventCreate", c_void_p, 0 if enable_timing else DISABLE_TIMING)
        self._as_parameter_ = c_void_p(self.cuda_event)

    def record(self, stream: Stream | None = None) -> None:
        driver("cuEventRecord", self, stream or current_stream())

    def wait(self, stream: Stream | None = None) -> None:
        driver("cuStreamWaitEvent", stream or current_stream(), self, 0)

    def query(self) -> bool:
        return driver("cuEventQuery", self)

    def synchronize(self) -> None:
        driver("cuEventSynchronize", self)

    def elapsed_time(self, end: Event) -> float:
        return float(ask("cuEventElapsedTime", c_float, self, end))


class Stream:
    def __init__(self, device: Any = None, priority: int = 0, *, handle: int | None = None) -> None:
        self.device_index, self.priority = gpu(device), priority
        self.device = torch.device("cuda", self.device_index)
        if handle is None:
            with on(device):
                handle = ask("cuStreamCreate", c_void_p, NON_BLOCKING)
        self.cuda_stream = self.stream_id = handle
        self._as_parameter_ = c_void_p(handle)
        self.covered: list[tuple[int, Stream]] = []

    def wait_event(self, event: Event) -> None:
        event.wait(self)

    def wait_stream(self, other: Stream) -> None:
        self.wait_event(other.record_event())

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def query(self) -> bool:
        with on(self.device):
            return driver("cuStreamQuery", self)

    def synchronize(self) -> None:
        with on(self.device):
            driver("cuStreamSynchronize", self)

    def is_capturing(self) -> bool:
        return False

    def __cuda_stream__(self) -> tuple[int, int | None]:
        return 0, self.cuda_stream

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and (self.device, self.cuda_stream) == (
            other.device,
            other.cuda_stream,
        )

    def __hash__(self) -> int:
        return hash(self.cuda_stream)

    def __enter__(self) -> Stream:
        self.covered.append((current.device, current_stream(self.device)))
        set_stream(self)
        return self

    def __exit__(self, *_: object) -> None:
        device, stream = self.covered.pop()
        set_stream(stream)
        set_device(device)


def external_stream(stream_ptr: int, device: Any = None) -> Stream:
    return Stream(device, handle=stream_ptr)


def current_stream(device: Any = None) -> Stream:
    return current.streams.get(gpu(device)) or external_stream(0, device)


def set_stream(stream: Stream) -> None:
    set_device(stream.device)
    current.streams[stream.device_index] = stream


def refuse_graphs(*_: object, **__: object) -> NoReturn:
    runtime.refuse("PyTorch's CUDA graphs are not supported: its own operations run at once, on the CPU")


def nothing(*_: object, **__: object) -> None:
    """For the calls that only tend PyTorch's cache of GPU memory, pass time, or annotate a profile."""


def install() -> None:
    generator = torch.default_generator
    replacements = {
        "is_available": lambda: True,
        "is_bf16_supported": lambda including_emulation=True: attribute("major", None) >= 8,
        "is_current_stream_capturing": lambda: False,
        "init": nothing,
        "device_count": device_count,
        "current_device": lambda: current.device,
        "set_device": set_device,
        "_exchange_device": exchange_device,
        "_maybe_exchange_device": exchange_device,
        "get_device_name": get_device_name,
        "get_device_capability": lambda device=None: (attribute("major", device), attribute("minor", device)),
        "get_device_properties": get_device_properties,
        "mem_get_info": mem_get_info,
        "memory_stats": lambda device=None: collections.defaultdict(int),
        "reset_peak_memory_stats": nothing,
        "_sleep": nothing,
        "synchronize": synchronize,
        "Event": Event,
        "Stream": Stream,
        "ExternalStream": external_stream,
        "current_stream": current_stream,
        "default_stream": lambda device=None: external_stream(0, device),
        "set_stream": set_stream,
        "stream": lambda stream: stream or contextlib.nullcontext(),
        "manual_seed": generator.manual_seed,
        "manual_seed_all": generator.manual_seed,
        "get_rng_state": lambda device=None: generator.get_state(),
        "set_rng_state": lambda state, device=None: generator.set_state(state),
    }
    vars(torch.cuda).update(replacements)
    # PyTorch 2.5's compiler checks the classes of streams and events as it is imported.
    bases = sys.modules.get("torch._streambase")
    for name, own in (("_StreamBase", Stream), ("_EventBase", Event)):
        if isinstance(base := getattr(bases, name, None), abc.ABCMeta):
            base.register(own)
    torch.cuda.CUDAGraph.__new__ = refuse_graphs
    vars(torch.cuda.nvtx).update(range_push=nothing, range_pop=nothing, mark=nothing)
    torch._C._cuda_getCurrentRawStream = lambda device: current_stream(device).cuda_stream
    # It keeps memory from being used again too soon, and here every command is complete at once.
    torch.Tensor.record_stream = nothing
    torch.version.cuda = torch.version.cuda or CUDA_VERSION
    if hasattr(torch, "accelerator"):
        vars(torch.accelerator).update(
            {name: vars(torch.cuda)[name] for name in ALSO_OF_ACCELERATOR},
            current_accelerator=lambda check_available=False: torch.device("cuda"),
            current_device_index=torch.cuda.current_device,
            set_device_index=set_device,
            device_index=torch.cuda.device,
            get_memory_info=mem_get_info,
        )
